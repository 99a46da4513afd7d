package preserve

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/mirror"
)

// OutputCopies says how the outputs in a worktree are kept.
type OutputCopies struct {
	Tree string
	// Dir gets the copies. Packages gets those of installed packages, as a best effort and up to PackageLimit;
	// it is empty if they are not wanted.
	Dir, Packages string
	PackageLimit  int64
	// Inheritances are the earlier runs that have copies of inherited files. The copies of a run that this one
	// replaces are moved here.
	Inheritances []mirror.Inheritance
	// IsWanted reports whether a file is copied.
	IsWanted func(mirror.Output) bool
	// IsSpare reports whether the worktree will not need a file again, so that a hard link will do.
	IsSpare func(path string) bool
}

// Keep copies the files, and checks the copies. After an error the worktree must be kept.
func (c OutputCopies) Keep(ctx context.Context, files []mirror.Output) error {
	for _, earlier := range c.Inheritances {
		if earlier.IsReplaced && earlier.Copies != "" { // what cannot be moved is linked or copied
			_ = disk.Rename(earlier.Copies, c.Dir)
			_ = disk.Rename(earlier.Packages, c.Packages)
		}
	}
	if len(c.Inheritances) > 0 {
		c.removeReplaced(files)
	}
	var kept, packages []mirror.Output
	var packageSize int64
	for _, file := range files {
		switch {
		case !c.IsWanted(file):
		case file.Kind != mirror.Installed:
			kept = append(kept, file)
		case c.Packages != "":
			packages = append(packages, file)
			packageSize += file.Now.Size
		}
	}
	if err := c.copyAll(ctx, kept); err != nil {
		return fmt.Errorf("its ignored files could not be kept: %w", err)
	}
	if len(packages) > 0 && packageSize <= min(c.PackageLimit, disk.Room(c.Tree)) {
		_ = c.copyAll(ctx, packages) // the mirror has them, and any other installs its own
	}
	return nil
}

// removeReplaced deletes the earlier run's versions of the files that this one changed. A file or
// symlink where a directory now is goes first, so that no later step follows it.
func (c OutputCopies) removeReplaced(files []mirror.Output) {
	cleared := scan.Set{}
	var clearParents func(dir mirror.Output)
	clearParents = func(dir mirror.Output) {
		dir.Path = path.Dir(dir.Path)
		if place := c.destination(dir); dir.Path != "." && !cleared[place] {
			cleared[place] = true
			if clearParents(dir); !scan.Lstat(place).IsDir() {
				_ = os.Remove(place) // usually there is nothing
			}
		}
	}
	for _, file := range slices.Backward(files) {
		if !file.Inherited && !file.Now.IsDir() {
			clearParents(file)
			_ = os.Remove(c.destination(file)) // likewise
		}
	}
}

func (c OutputCopies) destination(file mirror.Output) string {
	if file.Kind == mirror.Installed && c.Packages != "" {
		return c.Packages + "/" + file.Path
	}
	return c.Dir + "/" + file.Path
}

func (c OutputCopies) copyAll(ctx context.Context, files []mirror.Output) error {
	var group errgroup.Group
	workers := 2 * runtime.NumCPU()
	for part := range slices.Chunk(files, len(files)/workers+1) {
		group.Go(func() error {
			made := ""
			for _, file := range part {
				to := c.destination(file)
				if file.Inherited && scan.Lstat(to).Storable() {
					continue
				}
				if dir := filepath.Dir(to); dir != made {
					if err := os.MkdirAll(dir, 0o777); err != nil {
						return err
					}
					made = dir
				}
				if err := c.copy(ctx, file, to); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (c OutputCopies) copy(ctx context.Context, file mirror.Output, to string) error {
	from := c.Tree + "/" + file.Path
	// A link shares a copy that nothing writes to. On macOS, one to a symlink would follow that.
	isLinked := func(from string) bool { return file.Now.IsRegular() && os.Link(from, to) == nil }
	for _, earlier := range c.Inheritances {
		theirs := OutputCopies{Dir: earlier.Copies, Packages: earlier.Packages}
		_, isTheirs := slices.BinarySearchFunc(earlier.Files, file.Path, func(o mirror.Output, path string) int {
			return strings.Compare(o.Path, path)
		})
		if file.Inherited && isTheirs && earlier.Copies != "" && isLinked(theirs.destination(file)) {
			return nil
		}
	}
	now := scan.Lstat(from)
	if now.IsRegular() && now.Mode&0o400 == 0 {
		_ = os.Chmod(from, fs.FileMode(now.Mode&0o777|0o400)) // if that fails, so does the copy
	}
	if c.IsSpare(file.Path) && isLinked(from) {
		return nil
	}
	// A repeated save finds a file there, and one that moved an earlier run's copies may find a directory.
	if err := os.Remove(to); err != nil && disk.Exists(to) {
		_ = os.Rename(to, to+".before-"+rand.Text())
	}
	err := cmp.Or(context.Cause(ctx), mirror.Relocation{}.CopyFile(from, to, to))
	if err == nil && scan.Lstat(to).Size != now.Size {
		err = fmt.Errorf("%s changed while it was being copied", file.Path)
	}
	return err
}
