package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/ecosystem"
)

// ownName, in the state folder, holds what the ecosystems keep for a tree.
const ownName = "own"

// Own is a folder outside the tree that survives as long as the tree does. What a jailed
// task writes must not reach another run, so its folder is temporary. It is an area by
// itself, since nothing is deleted through the slot's while that is under a hold.
func (t *Tree) Own() (_ disk.Area, err error) {
	parent := t.State
	if t.Jail {
		if parent, err = t.Temp(); err != nil {
			return "", err
		}
	}
	return disk.MakeArea(filepath.Join(parent, ownName))
}

// MakeOwn writes files into the folders of Own, in place of all that those folders had.
func (t *Tree) MakeOwn(files []ecosystem.File) error {
	if len(files) == 0 {
		return nil
	}
	area, err := t.Own()
	if err != nil {
		return err
	}
	emptied := map[string]bool{}
	for _, file := range files {
		top, _, _ := strings.Cut(strings.TrimPrefix(file.Path, string(area)+"/"), "/")
		if !emptied[top] {
			emptied[top] = true
			err = errors.Join(err, area.Remove(area.Path(top)))
		}
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(file.Path), 0o777)); err != nil {
			return err
		}
		if file.Target != "" {
			err = os.Symlink(file.Target, file.Path)
		} else {
			err = os.WriteFile(file.Path, []byte(file.Text), 0o755) // some are scripts
		}
	}
	return err
}

// Beside says what became of the paths by which a project leaves its checkout. They are
// relative to the top.
type Beside struct{ Linked, Unreachable []string }

// LinkBeside makes the neighbours of the checkout that hold these paths neighbours of the
// tree too. The links go when the slot is cleared, which follows none.
func (t *Tree) LinkBeside(checkout string, paths []string) (Beside, error) {
	var beside Beside
	around := filepath.Dir(checkout)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		shown, _ := filepath.Rel(checkout, path)
		rel, _ := filepath.Rel(around, path)
		name, _, _ := strings.Cut(rel, "/")
		link, target := filepath.Join(filepath.Dir(t.Dir), name), filepath.Join(around, name)
		isCheckout := target == checkout
		if isCheckout && link == t.Dir {
			continue
		}
		if isCheckout {
			target = t.Dir
		}
		// The names that start with a dot are the slot's own.
		if strings.HasPrefix(name, ".") || link == t.Dir {
			beside.Unreachable = append(beside.Unreachable, shown)
			continue
		}
		if err := os.Symlink(target, link); err != nil && !errors.Is(err, fs.ErrExist) {
			return beside, err
		}
		if !isCheckout {
			beside.Linked = append(beside.Linked, shown)
		}
	}
	return beside, nil
}
