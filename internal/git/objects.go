package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Objects is the folder of the repository's objects.
func (r Repo) Objects() string { return filepath.Join(r.Common, "objects") }

// TakeObjects moves in the objects that WritingObjectsTo kept in dir.
func (r Repo) TakeObjects(dir string) error {
	folders, err := os.ReadDir(dir)
	for _, folder := range folders {
		from, to := filepath.Join(dir, folder.Name()), filepath.Join(r.Objects(), folder.Name())
		if !folder.IsDir() {
			continue
		}
		if renameErr := os.Rename(from, to); renameErr == nil {
			continue
		}
		// Git finds a pack by its .idx, which in this order comes after the .pack.
		files, _ := os.ReadDir(from)
		for _, file := range slices.Backward(files) {
			err = errors.Join(err, os.Rename(filepath.Join(from, file.Name()), filepath.Join(to, file.Name())))
		}
	}
	if errors.Is(err, fs.ErrNotExist) && len(folders) == 0 {
		return nil
	}
	return err
}

// PinnedBytes is the size on disk of the objects that only these commits keep,
// and no branch, tag or remote-tracking ref.
func (r Repo) PinnedBytes(ctx context.Context, commits []Commit) (int64, error) {
	if len(commits) == 0 {
		return 0, nil
	}
	out, err := r.run(ctx, call{
		args: []string{
			"rev-list", "--objects", "--disk-usage", "--missing=allow-any", "--ignore-missing", "--stdin",
			"--not", "--branches", "--tags", "--remotes",
		},
		input: asInput(commits),
	})
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(out), 10, 64)
}

// FetchMissing has a partial clone fetch, in one go, the files in which two trees
// differ. Checking them out one by one would connect once for each.
func (r Repo) FetchMissing(ctx context.Context, from, to Tree) error {
	// A diff asks for all that it lacks at once, and does not compare files that are "big".
	return r.With("core.bigFileThreshold=1").do(ctx, "diff-tree", "-r", "--shortstat", "--no-renames", "--no-textconv",
		"--no-ext-diff", string(from), string(to), "--")
}

func (r Repo) readBlob(ctx context.Context, object string) (string, error) {
	return r.run(ctx, call{args: []string{"cat-file", "blob", object}})
}

func (r Repo) writeBlob(ctx context.Context, content string) (string, error) {
	args := []string{"hash-object", "-w", "--no-filters", "--stdin"}
	out, err := r.run(ctx, call{args: args, stdin: strings.NewReader(content)})
	return strings.TrimSpace(out), err
}

// lookUp answers each name with its object's id, or with "NAME missing".
func (r Repo) lookUp(ctx context.Context, names []string) ([]string, error) {
	return r.eachLine(ctx, names, "cat-file", "--buffer", "--batch-check=%(objectname)")
}
