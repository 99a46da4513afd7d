package worktree

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"devtask/internal/disk"
	"devtask/worktree/deps"
)

// toolDirName, in the state folder, holds what the ecosystems keep for a tree.
const toolDirName = "own"

// ToolDir is a folder outside the tree that survives as long as the tree does. What a jailed
// task writes must not reach another run, so its folder is temporary. It is an area by
// itself, since nothing is deleted through the slot's while that is under a hold.
func (t *Tree) ToolDir() (_ disk.Area, err error) {
	parent := t.State
	if t.Jail {
		if parent, err = t.Temp(); err != nil {
			return "", err
		}
	}
	return disk.MakeArea(filepath.Join(parent, toolDirName))
}

// WriteToolFiles writes files into folders of Own. A folder is made anew only when its files
// differ from last time, so that what a setup command has added there stays.
func (t *Tree) WriteToolFiles(files []deps.File) error {
	if len(files) == 0 {
		return nil
	}
	area, err := t.ToolDir()
	if err != nil {
		return err
	}
	folders := map[string][]deps.File{}
	for _, file := range files {
		top, _, _ := strings.Cut(strings.TrimPrefix(file.Path, string(area)+"/"), "/")
		folders[top] = append(folders[top], file)
	}
	for top, wanted := range folders {
		stamp := area.Path(top, fmt.Sprintf(".made-%x", sha256.Sum256(fmt.Appendf(nil, "%q", wanted))))
		if disk.Exists(stamp) {
			continue
		}
		if err = area.Remove(area.Path(top)); err != nil {
			return err
		}
		for _, file := range append(wanted, deps.File{Path: stamp}) {
			if err = makeFile(file); err != nil {
				return err
			}
		}
	}
	return nil
}

func makeFile(file deps.File) error {
	if err := os.MkdirAll(filepath.Dir(file.Path), 0o777); err != nil {
		return err
	}
	if file.Target != "" {
		return os.Symlink(file.Target, file.Path)
	}
	return os.WriteFile(file.Path, []byte(file.Text), 0o755) // some are scripts
}
