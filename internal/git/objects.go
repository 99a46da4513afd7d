package git

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Objects is the directory of the repository's objects.
func (r Repo) Objects() string { return filepath.Join(r.Common, "objects") }

// TakeObjects moves into the repository the objects that WritingObjectsTo kept in dir.
func (r Repo) TakeObjects(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		from, to := filepath.Join(dir, entry.Name()), filepath.Join(r.Objects(), entry.Name())
		if !entry.IsDir() {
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
	if errors.Is(err, fs.ErrNotExist) && len(entries) == 0 {
		return nil
	}
	return err
}

// PinnedBytes is the size on disk of the objects that only these commits keep,
// and no branch, tag or remote-tracking ref.
func (r Repo) PinnedBytes(ctx context.Context, commits []Commit) (int64, error) {
	lines, err := r.query(ctx, revisions(commits), "rev-list", "--objects", "--disk-usage", "--missing=allow-any",
		"--ignore-missing", "--stdin", "--not", "--branches", "--tags", "--remotes")
	if err != nil || len(lines) == 0 {
		return 0, err
	}
	return strconv.ParseInt(lines[0], 10, 64)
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
	return r.query(ctx, names, "cat-file", "--buffer", "--batch-check=%(objectname)")
}

// Present returns those of some objects that the repository has.
func (r Repo) Present(ctx context.Context, objects []string) ([]string, error) {
	lines, err := r.withEnv("GIT_NO_LAZY_FETCH=1").lookUp(ctx, objects)
	return slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, " ") }), err
}

// Commits finds the commit that each of some objects is, or is a tag of. It leaves out the others.
func (r Repo) Commits(ctx context.Context, objects []string) (map[string]Commit, error) {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object + "^{commit}"
	}
	answers, err := r.withEnv("GIT_NO_LAZY_FETCH=1").lookUp(ctx, names)
	commits := map[string]Commit{}
	for i, answer := range answers[:min(len(answers), len(objects))] {
		if Commit(answer).IsID() {
			commits[objects[i]] = Commit(answer)
		}
	}
	return commits, err
}

// CollectGarbage runs `git gc --auto`. It is only for repositories that devtask made.
func (r Repo) CollectGarbage(ctx context.Context) error {
	return r.With("gc.auto=6700", "gc.autoDetach=false").do(ctx, "gc", "--auto", "-q")
}

// PruneNow deletes every object that no ref keeps. It is only for repositories that devtask made, while
// nobody writes to them.
func (r Repo) PruneNow(ctx context.Context) error { return r.do(ctx, "gc", "--prune=now", "-q") }

// Roots are the commits whose parents a shallow clone lacks.
func (r Repo) Roots() []Commit {
	listed, _ := os.ReadFile(filepath.Join(r.Common, "shallow")) // a whole clone has none
	return asCommits(splitLines(string(listed)))
}

// IsBlobOf reports whether data are the bytes of a blob.
func IsBlobOf(data []byte, object string) bool {
	sum := hashLike(object)
	_, _ = fmt.Fprintf(sum, "blob %d\x00", len(data))
	_, _ = sum.Write(data)
	return hex.EncodeToString(sum.Sum(nil)) == object
}

// IsBlob reports whether a plain file has exactly the bytes of a blob.
func IsBlob(file, object string) bool {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return false
	}
	sum := hashLike(object)
	_, _ = fmt.Fprintf(sum, "blob %d\x00", info.Size())
	_, err = io.CopyN(sum, f, info.Size())
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == object
}
