package git

import "context"

// PatchedPaths lists the Path of each of the FilePatches. It counts no lines, which would read every file.
func (r Repo) PatchedPaths(ctx context.Context, from, to Tree) ([]string, error) {
	out, err := r.line(ctx, patchArgs(from, to, "--name-only", "-z")...)
	return splitNul(out), err
}
