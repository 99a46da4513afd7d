package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
)

// absentName, in the state directory, lists the files of the base that a mirror of a sparse checkout lacks.
const absentName = "absent"

func (t *Tree) sparseAbsent() []string {
	if !t.IsMirror {
		return nil
	}
	return t.spec.Work.Absent
}

func (t *Tree) checkOutSparsely(ctx context.Context, view git.Repo, absent []string) error {
	if err := view.ReadTree(ctx, t.Base.Tree()); err != nil {
		return err
	}
	entries, err := view.Entries(ctx)
	if err != nil {
		return err
	}
	isAbsent := scan.SetOf(absent)
	var paths []string
	for _, entry := range entries {
		if !isAbsent[entry.Path] {
			paths = append(paths, entry.Path)
		}
	}
	return errors.Join(view.CheckOutPaths(ctx, paths), t.saveAbsent())
}

func (t *Tree) saveAbsent() error {
	return disk.Write(filepath.Join(t.State, absentName), []byte(strings.Join(t.sparseAbsent(), "\x00")))
}

// checkSparse refuses a cached tree that lacks other files than the checkout does, apart from those that
// the new base has moved.
func (t *Tree) checkSparse(moved []git.Change) error {
	list, _ := os.ReadFile(filepath.Join(t.State, absentName)) // a whole tree has none
	if string(list) == strings.Join(t.sparseAbsent(), "\x00") {
		return nil
	}
	was, now := scan.SetOf(strings.Split(string(list), "\x00")), scan.SetOf(t.sparseAbsent())
	for _, path := range append(git.ChangedPaths(moved), "") {
		delete(was, path)
		delete(now, path)
	}
	if !maps.Equal(was, now) {
		return errNotReusable
	}
	return t.saveAbsent()
}
