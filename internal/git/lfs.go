package git

import (
	"context"
	"regexp"
	"slices"
)

// UnpushedLFS returns the hashes of the Git LFS content that no remote is known to have: that of the index, and of
// the commits of tip, the branches and the tags. It runs no git-lfs, which would write to the repository.
func (r Repo) UnpushedLFS(ctx context.Context, tip Commit) (hashes []string, _ error) {
	// A pointer is smaller than 1 KiB, by its specification.
	listSmallBlobs := []string{
		"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--filter-provided-objects",
		"--filter=combine:object:type=blob+blob:limit=1024",
	}
	var blobs []string
	for _, among := range [][]string{
		{string(tip), "--branches", "--tags", "--not", "--remotes", "--"},
		{"--single-worktree", "--indexed-objects", "--not", "HEAD^{tree}", "--"},
	} {
		out, err := r.run(ctx, call{args: slices.Concat(listSmallBlobs, among)})
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, splitLines(out)...)
	}
	lines, err := r.query(ctx, blobs, "cat-file", "--buffer", "--batch")
	hashLine := regexp.MustCompile(`^oid sha256:([0-9a-f]{64})$`)
	for _, line := range lines {
		if match := hashLine.FindStringSubmatch(line); match != nil {
			hashes = append(hashes, match[1])
		}
	}
	return hashes, err
}
