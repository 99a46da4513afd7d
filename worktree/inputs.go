package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"devtask/internal/disk"
)

// Input is a file that a task was promised, pinned by its hash.
type Input struct{ Path, SHA256 string }

// InputFault is the kind of an InputError, and its code in a run's record.
type InputFault string

// What can be wrong with an input.
const (
	InputAbsent       InputFault = "input-absent"
	InputUnreadable   InputFault = "input-unreadable"
	InputHashMismatch InputFault = "input-hash-mismatch"
	InputPathEscape   InputFault = "input-path-escape"
	InputIntegrity    InputFault = "input-integrity"
)

// InputError is an input that cannot be delivered as promised.
type InputError struct {
	Fault   InputFault
	message string
}

func (e *InputError) Error() string { return e.message }

func (in Input) fail(fault InputFault, format string, args ...any) error {
	return &InputError{fault, fmt.Sprintf("the input %s ", in.Path) + fmt.Sprintf(format, args...)}
}

// CheckInputs checks the declarations, and the files in the directory from.
func CheckInputs(ctx context.Context, from string, inputs []Input) error {
	seen := map[string]bool{}
	for _, in := range inputs {
		parts := strings.Split(strings.ToLower(in.Path), "/")
		if !filepath.IsLocal(in.Path) || slices.Contains(parts, "..") || slices.Contains(parts, ".git") {
			return in.fail(InputPathEscape, "leaves the project; write a relative path without .. or .git")
		}
		if seen[path.Clean(in.Path)] {
			return in.fail(InputIntegrity, "is pinned twice; keep one entry")
		}
		seen[path.Clean(in.Path)] = true
	}
	for _, in := range inputs {
		if err := in.check(ctx, filepath.Join(from, in.Path)); err != nil {
			return err
		}
	}
	return nil
}

func (in Input) check(ctx context.Context, file string) error {
	actual, err := disk.DigestContext(ctx, file)
	pinned, hexErr := hex.DecodeString(strings.TrimSpace(in.SHA256))
	switch {
	case err != nil && ctx.Err() != nil:
		return err
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return in.fail(InputAbsent, "does not exist; restore it, or remove it from inputs")
	case errors.Is(err, disk.ErrNotRegular) || errors.Is(err, syscall.ENXIO):
		return in.fail(InputIntegrity, "is not a regular file; pin each file by itself")
	case err != nil:
		return in.fail(InputUnreadable, "cannot be read (%v); check its permissions", err)
	case hexErr != nil || len(pinned) != sha256.Size:
		return in.fail(InputIntegrity, "needs a sha256 of 64 hex digits. Its present one is %s", actual)
	case hex.EncodeToString(pinned) != actual:
		return in.fail(InputHashMismatch,
			"is not the file that was pinned. If the change is meant, pin its present sha256: %s", actual)
	}
	return nil
}

// AddInputs copies checked inputs into the tree's directory dir, and checks the copies.
func (t *Tree) AddInputs(ctx context.Context, from, dir string, inputs []Input) error {
	for _, in := range inputs {
		if link, found := disk.SymlinkOnWay(t.Dir, path.Join(dir, in.Path)); found {
			return in.fail(InputPathEscape, "would be written through the symlink %s; pin it under another path", link)
		}
	}
	for _, in := range inputs {
		rel := path.Join(dir, in.Path)
		to := filepath.Join(t.Dir, rel)
		t.Copied = append(t.Copied, rel)
		err := os.MkdirAll(filepath.Dir(to), 0o777)
		if err == nil {
			err = disk.CopyFileContext(ctx, filepath.Join(from, in.Path), to)
		}
		if err != nil {
			return in.fail(InputIntegrity,
				"cannot be copied to that path in the worktree (%v); pin it under another path", err)
		}
		if err := in.check(ctx, to); err != nil {
			return err
		}
	}
	return nil
}

// ChangedInputs lists the inputs below root that are no longer what was pinned.
func ChangedInputs(root string, inputs []Input) []string {
	var changed []string
	for _, in := range inputs {
		_, linked := disk.SymlinkOnWay(root, in.Path)
		if linked || in.check(context.Background(), filepath.Join(root, in.Path)) != nil {
			changed = append(changed, in.Path)
		}
	}
	return changed
}
