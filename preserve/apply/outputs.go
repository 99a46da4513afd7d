package apply

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/mirror"
)

// In a run's folder.
const (
	outputsListName   = "outputs.list"
	outputsCopiesName = "outputs"
)

// StaysBehind explains a run that has no outputs to apply.
const StaysBehind = "Build folders stay behind unless the task's `outputs` names them; " +
	"to build in your checkout, use -i"

// Output is a file, link or directory that a run made, changed or deleted.
type Output = mirror.Output

// Outputs are the ignored files that a run wrote. They are stored under these field names.
type Outputs struct {
	// Tree is where the worktree was, which its files may name.
	Tree string
	// Parked is where a mirror waits between runs. It has the files of build directories, and Packages
	// the installed ones. Those that the run's folder has are read from there.
	Parked, Packages string
	// Files are sorted by path.
	Files []Output
	// Gone are folders that went with the deleted files, in a list of the first format.
	Gone []string
	// BuiltOn are the runs whose outputs this one had, and that are not among its Files.
	BuiltOn []mirror.Earlier
	// Unnamed is set when the task has no `outputs`.
	Unnamed bool
}

// IsBrought reports whether an apply writes or deletes an output.
func IsBrought(o Output) bool { return !o.KeptOnly && o.Differs() }

// CopiesIn is where a run's folder has the copies of its outputs.
func CopiesIn(folder string) string { return filepath.Join(folder, outputsCopiesName) }

// Store writes the list into a run's folder.
func (o Outputs) Store(folder string) error {
	return disk.Replace(filepath.Join(folder, outputsListName), func(w io.Writer) error {
		return gob.NewEncoder(w).Encode(o)
	})
}

// LoadOutputs reads the list in a run's folder.
func LoadOutputs(folder string) (Outputs, error) {
	var o Outputs
	data, err := os.ReadFile(filepath.Join(folder, outputsListName))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&o)
	}
	if err != nil {
		return Outputs{}, fmt.Errorf("their list cannot be read: %w", err)
	}
	return o, nil
}

// Lost lists the outputs of the run in folder that can no longer be had.
func (o Outputs) Lost(folder string) []string {
	var lost []string
	for _, file := range o.Files {
		if _, found := o.Source(folder, file); !found && file.NeedsCopy() && !file.KeptOnly {
			lost = append(lost, file.Path)
		}
	}
	return lost
}

// Source is the path from which an output can be read. That may be in the mirror, parked or in use by a
// later run, if it still has this very file: no write leaves a file's identity intact.
func (o Outputs) Source(folder string, file Output) (path string, found bool) {
	for _, root := range []string{CopiesIn(folder), o.Packages} {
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
