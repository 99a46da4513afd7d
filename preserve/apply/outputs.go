package apply

import (
	"fmt"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/mirror"
)

// These are in a run's directory.
const (
	outputsListName   = "outputs.list"
	outputsCopiesName = "outputs"
)

// NoOutputsHint explains why a run has no outputs to apply.
const NoOutputsHint = "Build folders stay behind unless the task's `outputs` names them; " +
	"to build in your checkout, use -i"

// Output is a file, link or directory that a run made, changed or deleted.
type Output = mirror.Output

// Outputs are the ignored files that a run wrote. They are stored with gob, so the fields keep their names.
type Outputs struct {
	// Tree is the path that the worktree had, which its files may contain.
	Tree string
	// Parked is where the mirror is cached between runs, with the build directories. Packages has the
	// installed packages. A copy in the run's directory is preferred to both.
	Parked, Packages string
	// Files are sorted by path.
	Files []Output
	// Gone are the directories that were deleted with their files. Only the first format of the list has them.
	Gone []string
	// BuiltOn are the runs whose outputs this one started with, and that are not among its Files.
	BuiltOn []mirror.Earlier
	// Unnamed is set when the task has no `outputs`.
	Unnamed bool
}

// ShouldApply reports whether an apply writes or deletes an output.
func ShouldApply(o Output) bool { return !o.KeptOnly && o.Differs() }

// CopiesIn is where a run's directory has the copies of its outputs.
func CopiesIn(dir string) string { return filepath.Join(dir, outputsCopiesName) }

// Store writes the list into a run's directory.
func (o Outputs) Store(dir string) error {
	return disk.WriteGob(filepath.Join(dir, outputsListName), o)
}

// LoadOutputs reads the list in a run's directory.
func LoadOutputs(dir string) (Outputs, error) {
	var o Outputs
	if err := disk.ReadGob(filepath.Join(dir, outputsListName), &o); err != nil {
		return Outputs{}, fmt.Errorf("their list cannot be read: %w", err)
	}
	return o, nil
}

// Lost lists the outputs of the run in dir that can no longer be read.
func (o Outputs) Lost(dir string) []string {
	var lost []string
	for _, file := range o.Files {
		if _, found := o.Source(dir, file); !found && file.NeedsCopy() && !file.KeptOnly {
			lost = append(lost, file.Path)
		}
	}
	return lost
}

// Source is the path from which an output can be read. That may be in the mirror, whether cached or in use by
// a later run, if the file's stat data is unchanged: every write changes it.
func (o Outputs) Source(dir string, file Output) (path string, found bool) {
	for _, root := range []string{CopiesIn(dir), o.Packages} {
		if path = root + "/" + file.Path; root != "" && scan.Lstat(path).Storable() {
			return path, true
		}
	}
	for _, root := range []string{o.Parked, o.Tree} {
		if path = root + "/" + file.Path; o.Parked != "" && scan.Lstat(path) == file.Now {
			return path, true
		}
	}
	return "", false
}
