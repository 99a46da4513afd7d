package apply

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// In a run's folder.
const (
	outputsListName   = "outputs.list"
	outputsCopiesName = "outputs"
)

// StaysBehind explains a mirror that has nothing to bring home.
const StaysBehind = "Build folders stay behind unless the task's `outputs` names them; " +
	"to build in your checkout, use -i"

// Outputs are the ignored files in which a run's worktree differs from the checkout.
type Outputs struct {
	// Tree is where the worktree was, which its text files and links may name.
	Tree string
	// Parked is where a mirror waits between runs. It is empty if the files were copied
	// into the run's folder.
	Parked string
	// Files are sorted by path.
	Files []Output
	// Gone are the folders that went with the deleted files.
	Gone []string
}

// Output is a file or a link that a run made, changed or deleted.
type Output struct {
	Path string
	// Now is its identity in the worktree, and zero if it was deleted.
	Now scan.Stat
	// Was is what the checkout had when the file was Mirrored, and zero for nothing.
	Was      scan.Stat
	Mirrored bool
	// Fresh is set when its time is from this run, and not from an earlier one or an archive.
	Fresh bool
}

// IsDeleted reports whether the worktree no longer has the file.
func (o Output) IsDeleted() bool { return o.Now == scan.Stat{} }

// CopiesIn is where a run's folder has the outputs that no mirror holds.
func CopiesIn(folder string) string { return filepath.Join(folder, outputsCopiesName) }

// Store writes the list into a run's folder. A mirror that holds an install gives each
// run the same long list, so one that equals that in the folder earlier is a link to it.
func (o Outputs) Store(folder, earlier string) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(o); err != nil {
		return err
	}
	list := filepath.Join(folder, outputsListName)
	if earlier != "" {
		other := filepath.Join(earlier, outputsListName)
		stored, _ := disk.ReadRegular(other, int64(data.Len())) // one that cannot be read differs
		if bytes.Equal(stored, data.Bytes()) && os.Link(other, list) == nil {
			return nil
		}
	}
	return disk.Write(list, data.Bytes())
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

// mirrorWith finds the mirror, parked or in use by a later run, if it still has this very
// file. No write leaves a file's identity intact, so reading it needs no claim on the slot.
func (o Outputs) mirrorWith(file Output) (root string, found bool) {
	for _, root = range []string{o.Parked, o.Tree} {
		if scan.Lstat(filepath.Join(root, file.Path)) == file.Now {
			return root, true
		}
	}
	return "", false
}

// Lost lists the outputs of the run in folder that can no longer be had.
func (o Outputs) Lost(folder string) []string {
	var lost []string
	for _, file := range o.Files {
		if _, found := o.source(folder, file); !found && !file.IsDeleted() {
			lost = append(lost, file.Path)
		}
	}
	return lost
}

// source is the path from which an output can be read.
func (o Outputs) source(folder string, file Output) (path string, found bool) {
	if o.Parked == "" {
		path = filepath.Join(CopiesIn(folder), file.Path)
		return path, scan.Lstat(path).Storable()
	}
	root, found := o.mirrorWith(file)
	return filepath.Join(root, file.Path), found
}
