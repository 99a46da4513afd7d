package git

import (
	"context"
	"strings"
)

// UntrackedMatching lists the files and folders of the user's checkout that are not
// tracked, and that a file in the syntax of .gitignore matches.
func (r Repo) UntrackedMatching(ctx context.Context, patterns string) ([]string, error) {
	out, err := r.line(ctx, "-C", r.Root, "ls-files", "-z", "--others", "--ignored", "--directory",
		"--exclude-from="+patterns)
	paths := splitNul(out)
	for i := range paths {
		paths[i] = strings.TrimSuffix(paths[i], "/")
	}
	return paths, err
}
