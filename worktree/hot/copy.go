package hot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// Copier copies saves from the user's checkout into a mirror.
type Copier struct {
	saves         Saves
	checkout, dir string
	// limit bounds each file that is copied, and keptSize, the size of all in overwritten. Zero is no limit.
	limit, keptSize int64
	// started is later than all that was written to the tree before its task began.
	started scan.Moment
	// overwritten is where the task's own versions are kept, in one numbered directory for each Copy that
	// replaced any. Round is that number, and hasKept is set once it is in use.
	overwritten string
	round       int
	hasKept     bool
	// stale are the pending files of the last Copy. They stay until the next, since a live diff may be reading them.
	stale []Version
}

// NewCopier must be called before the tree's first command.
func NewCopier(c *checkout.Checkout, overwritten string, limit int64) (*Copier, error) {
	if err := os.MkdirAll(Dir(c), 0o700); err != nil {
		return nil, err
	}
	started, err := scan.Now(Dir(c))
	return &Copier{
		saves: newSaves(c), checkout: c.Origin, dir: Dir(c), limit: limit, started: started,
		overwritten: overwritten, round: 1,
	}, err
}

// Copy gives the tree what the checkout now has at some paths. It returns those that failed, with the first error.
func (c *Copier) Copy(ctx context.Context, saves []Save) (failed []Save, first error) {
	fail := func(save Save, err error) {
		failed, first = append(failed, save), cmp.Or(first, fmt.Errorf("%s: %w", text.Safe(save.Path), err))
	}
	for _, v := range c.stale {
		_ = removeFile(v.Root, v.Path, "") // store replaces what stays
	}
	c.stale = nil
	var pending []Version
	for _, save := range saves {
		if now := versionIn(c.checkout, save); ctx.Err() == nil && c.isNew(now) {
			stored, err := c.store(ctx, now)
			if err != nil {
				fail(save, err)
				continue
			}
			pending = append(pending, stored)
		}
	}
	if len(pending) == 0 {
		return failed, first
	}
	// Deletions come first, since a file may take the place of a directory, or the other way round.
	slices.SortStableFunc(pending, func(a, b Version) int { return cmp.Compare(a.Stat.Mode>>12, b.Stat.Mode>>12) })
	listErr := c.writeList(pending)
	for _, v := range pending {
		err := listErr
		if err == nil {
			err = c.copyIntoTree(ctx, v)
		}
		if err != nil {
			fail(v.Save, err)
		}
	}
	if c.hasKept {
		c.round, c.hasKept = c.round+1, false
	}
	if err := c.writeList(nil); err != nil {
		return saves, cmp.Or(first, err) // the stored list still needs the pending files
	}
	c.stale = pending
	return failed, first
}

// isNew reports whether a file of the checkout differs from the version that the tree was last given.
func (c *Copier) isNew(now Version) bool {
	if last, found := c.saves.Find(now.Path); found {
		return !now.equals(last)
	}
	return !c.saves.matches(now) || c.isWrittenByTask(now.Path)
}

// isWrittenByTask reports whether the task has written what the tree has at a path.
func (c *Copier) isWrittenByTask(rel string) bool {
	stat := fileAt(c.saves.tree, rel)
	return stat.Storable() && scan.Moment(stat.CTime) >= c.started && !c.saves.HasUsersVersion(rel)
}

// store copies a file of the checkout beside the tree, where the user's next save cannot change it.
func (c *Copier) store(ctx context.Context, now Version) (Version, error) {
	if c.limit > 0 && now.Stat.Size > c.limit {
		return now, fmt.Errorf("it is larger than mirror_limit (%s)", text.Bytes(c.limit))
	}
	return now.copyTo(ctx, filepath.Join(c.dir, pendingName))
}

// copyTo makes a version's copy in another of the directories beside the list.
func (v Version) copyTo(ctx context.Context, root string) (Version, error) {
	to, scratch := filepath.Join(root, v.Path), root+".new"
	var err error
	if v.IsDeletion() {
		err = removeFile(root, v.Path, "")
	} else {
		_ = os.Remove(scratch) // left by a copy that failed
		err = mirror.Relocation{}.CopyFileContext(ctx, v.file(), scratch, to)
		if err == nil {
			err = moveInto(scratch, root, v.Path)
		}
	}
	return versionIn(root, v.Save), err
}

func (c *Copier) writeList(pending []Version) error {
	stored := list{Copied: map[string]Save{}, Pending: map[string]Save{}}
	for rel, v := range c.saves.versions {
		stored.Copied[rel] = v.Save
	}
	for _, v := range pending {
		stored.Pending[v.Path] = v.Save
	}
	return disk.WriteGob(filepath.Join(c.dir, listName), stored)
}

// copyIntoTree writes a stored version into the tree, and makes it the last one copied.
func (c *Copier) copyIntoTree(ctx context.Context, v Version) (err error) {
	ctx = context.WithoutCancel(ctx) // once begun, a rename gets both its halves
	switch {
	case c.saves.matches(v):
	case v.IsDeletion():
		if err = c.keepTasksVersion(ctx, v.Path); err == nil {
			err = removeFile(c.saves.tree, v.Path, c.checkout)
		}
	default:
		err = c.write(ctx, v)
	}
	if err != nil {
		return err
	}
	if v, err = v.copyTo(ctx, filepath.Join(c.dir, copiedName)); err == nil {
		c.saves.versions[v.Path] = v
	}
	return err
}

// write renames a whole file into place, so that a tool which watches the tree sees one event and no partial file.
func (c *Copier) write(ctx context.Context, v Version) error {
	relocation, scratch := c.saves.relocation, filepath.Join(c.dir, "file.new")
	if v.IsTracked {
		relocation = mirror.Relocation{}
	}
	_ = os.Remove(scratch) // left by a copy that failed
	if err := relocation.CopyFileContext(ctx, v.file(), scratch, filepath.Join(c.saves.tree, v.Path)); err != nil {
		return err
	}
	if err := errors.Join(disk.Touch(scratch), c.makeRoom(ctx, v.Path)); err != nil {
		return err
	}
	return moveInto(scratch, c.saves.tree, v.Path)
}

// makeRoom takes away what a rename to a path cannot replace: a file or link in place of a directory above it, or a
// directory in its own place. It keeps a copy of whatever the task wrote there.
func (c *Copier) makeRoom(ctx context.Context, rel string) error {
	tree, above := c.saves.tree, "."
	for name := range strings.SplitSeq(path.Dir(rel), "/") {
		if above = path.Join(above, name); fileAt(tree, above).Storable() {
			if err := c.keepTasksVersion(ctx, above); err != nil {
				return err
			}
			return removeFile(tree, above, c.checkout)
		}
	}
	full := filepath.Join(tree, rel)
	if !disk.IsDir(full) {
		return c.keepTasksVersion(ctx, rel)
	}
	if os.Remove(full) == nil {
		return nil
	}
	if err := c.keep(ctx, rel); err != nil {
		return err
	}
	trash, err := os.MkdirTemp(c.dir, "trash")
	if err != nil {
		return err
	}
	return os.Rename(full, filepath.Join(trash, "dir")) // nothing under a hold can be deleted as a tree
}

func (c *Copier) keepTasksVersion(ctx context.Context, rel string) error {
	if !c.isWrittenByTask(rel) {
		return nil
	}
	return c.keep(ctx, rel)
}

// keep copies a path of the tree into the run's directory, and waits until the disk has it.
func (c *Copier) keep(ctx context.Context, rel string) error {
	size := disk.Size(filepath.Join(c.saves.tree, rel))
	switch {
	case c.limit > 0 && c.keptSize+size > c.limit:
		return fmt.Errorf("the task's own versions would take more than mirror_limit (%s); start the task again",
			text.Bytes(c.limit))
	case size > disk.Room(filepath.Dir(c.overwritten)):
		return errors.New("the disk has no room for the task's own version")
	}
	c.hasKept, c.keptSize = true, c.keptSize+size
	to := filepath.Join(c.overwritten, strconv.Itoa(c.round), rel)
	if err := mirror.CopyTree(ctx, filepath.Join(c.saves.tree, rel), to); err != nil {
		return fmt.Errorf("the task's own version cannot be kept: %w", err)
	}
	return filepath.WalkDir(to, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return disk.SyncPath(file)
	})
}

// Overwritten lists the paths of which a Copier has kept the task's version in dir.
func Overwritten(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, rel, _ := strings.Cut(strings.TrimPrefix(file, dir+"/"), "/")
			paths = append(paths, rel)
		}
		return nil
	})
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}
