package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// bringer copies entries from the checkout into the tree, side by side.
type bringer struct {
	// stopped says why the work should end, if it should.
	stopped func() error
	area    disk.Area
	source  Source
	tree    string
	copier  copier
	group   *errgroup.Group
	// seeds is false where the tree's times are too coarse to keep a build's order.
	seeds bool

	report
}

// versions are what is known of one path: how it is in the checkout, how it was there
// when it was last brought in, and what was made of it then. The last two may be nil.
type versions struct{ now, was, copy *scan.Node }

func (v versions) child(i int) versions {
	now := &v.now.Children[i]
	return versions{now: now, was: v.was.Child(now.Name), copy: v.copy.Child(now.Name)}
}

func newBringer(ctx context.Context, area disk.Area, tree string, source Source) *bringer {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.NumCPU())
	return &bringer{
		stopped: func() error { return context.Cause(ctx) }, area: area,
		source: source, tree: tree, group: group, seeds: !IsCoarse(tree),
		copier: copier{swap: source.swapFor(tree), root: source.Root},
		report: report{progress: source.Progress, shown: time.Now()},
	}
}

func (b *bringer) wait() error { return b.group.Wait() }

// fork does the work beside others if there is room, and else at once.
func (b *bringer) fork(work func() error) error {
	if b.group.TryGo(work) {
		return nil
	}
	return work()
}

// admit counts what must be copied of an entry, and warns if that is too much. It
// returns how to copy it.
func (b *bringer) admit(rel string, now, was *scan.Node) (c copier, admitted bool) {
	c = b.copier
	files, size := weigh(now, was)
	if size > b.source.Limit {
		c.clones = b.clones(rel, now)
		if !c.clones {
			b.tooLarge(rel, size, b.source.Limit)
			return c, false
		}
	}
	b.total.Add(int64(files))
	return c, true
}

// clones tries on one file whether a copy takes no room.
func (b *bringer) clones(rel string, entry *scan.Node) bool {
	sample := rel
	entry.Walk(rel, func(dir string, n *scan.Node) {
		if sample == rel && n.IsRegular() && n.Size > 0 {
			sample = scan.Join(dir, n.Name)
		}
	})
	return disk.Clones(filepath.Join(b.source.Root, sample), filepath.Dir(b.tree))
}

// bringEntry starts to make a topmost entry the user's, and to describe it in made.
func (b *bringer) bringEntry(v versions, made *scan.Node, c copier) {
	rel := v.now.Name
	b.group.Go(func() error {
		if link, found := disk.SymlinkOnWay(b.tree, filepath.Dir(rel)); found {
			return fmt.Errorf("cannot mirror %s, since %s is a link", rel, link)
		}
		if err := os.MkdirAll(filepath.Dir(b.tree+"/"+rel), 0o777); err != nil {
			return err
		}
		return b.bring(rel, v, scan.Lstat(b.tree+"/"+rel), made, c)
	})
}

// bring makes one path the user's. Present is what the tree has there.
func (b *bringer) bring(rel string, v versions, present scan.Stat, made *scan.Node, c copier) error {
	if err := b.stopped(); err != nil {
		return err
	}
	*made = scan.Node{Name: v.now.Name}
	switch {
	case staysOut(v.now):
		return nil
	case isBuild(v.now):
		made.Stat = v.now.Stat
		return b.seed(rel, v, present)
	case v.now.IsDir():
		return b.bringFolder(rel, v, present, made, c)
	case same(v.now, v.was) && v.copy != nil && v.copy.Stat == present && present.Mode != 0:
		made.Stat = present
		return nil
	}
	to := b.tree + "/" + rel
	if present.Mode != 0 {
		if err := b.area.Remove(to); err != nil {
			return err
		}
	}
	err := c.copy(b.source.Root+"/"+rel, to, v.now.Stat)
	b.advance()
	switch {
	case errors.Is(err, fs.ErrPermission):
		b.unreadable(err)
	case errors.Is(err, errHoldsPath):
		if !c.seeding { // a build folder's tool makes it again unasked
			b.leftOut(rel)
		}
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ELOOP): // the user has just removed or replaced it
	case err != nil:
		return err
	case !c.seeding:
		made.Stat = scan.Lstat(to)
	}
	return nil
}

func (b *bringer) bringFolder(rel string, v versions, present scan.Stat, made *scan.Node, c copier) error {
	to := b.tree + "/" + rel
	has, err := b.makeFolder(to, v.now, present)
	if err != nil {
		return err
	}
	made.Children = make([]scan.Node, len(v.now.Children))
	// Its files come first, and its folders are made, so that its time can be set.
	var folders []int
	for i := range v.now.Children {
		child := v.child(i)
		if child.now.IsDir() {
			folders = append(folders, i)
			continue
		}
		err = b.bring(rel+"/"+child.now.Name, child, statOf(has.Child(child.now.Name)), &made.Children[i], c)
		if err != nil {
			return err
		}
	}
	for _, i := range folders {
		child := v.child(i)
		inside, stat := rel+"/"+child.now.Name, statOf(has.Child(child.now.Name))
		if stat.Mode == 0 && !staysOut(child.now) && !isBuild(child.now) {
			if err = os.Mkdir(b.tree+"/"+inside, folderMode(child.now)); err != nil {
				return err
			}
			stat = justMade
		}
		work := func() error { return b.bring(inside, child, stat, &made.Children[i], c) }
		if stat.IsDir() && !isBuild(child.now) {
			err = b.fork(work)
		} else {
			err = work()
		}
		if err != nil {
			return err
		}
	}
	when := v.now.MTime
	if v.was != nil && v.copy != nil && v.was.MTime == when {
		when = v.copy.MTime
	}
	made.Stat = scan.Stat{Mode: v.now.Mode, MTime: when}
	return disk.SetTime(to, when)
}

// folderMode is that of the user's folder, with the rights to fill it.
func folderMode(folder *scan.Node) fs.FileMode { return fs.FileMode(folder.Mode&0o777 | 0o700) }

// justMade stands for a folder that is known to be empty.
var justMade = scan.Stat{Mode: unix.S_IFDIR}

// makeFolder sees to it that there is a folder with no name in it that want lacks, and
// returns what is in it.
func (b *bringer) makeFolder(path string, want *scan.Node, present scan.Stat) (*scan.Node, error) {
	has := &scan.Node{}
	switch mode := folderMode(want); {
	case present == justMade:
		return has, nil
	case !present.IsDir():
		return has, errors.Join(b.area.Remove(path), os.Mkdir(path, mode))
	case fs.FileMode(present.Mode&0o777) != mode:
		if err := os.Chmod(path, mode); err != nil {
			return has, err
		}
	}
	top, err := scan.Outline(filepath.Dir(path), []string{filepath.Base(path)},
		func(string, *scan.Node) bool { return false })
	if err != nil || len(top.Children) == 0 {
		return has, err
	}
	has = &top.Children[0]
	for _, child := range has.Children {
		if want.Child(child.Name) == nil {
			err = errors.Join(err, b.area.Remove(path+"/"+child.Name))
		}
	}
	return has, err
}

// seed copies a build folder, unless the tree has one that it may keep.
func (b *bringer) seed(rel string, v versions, present scan.Stat) error {
	hasSettings := len(v.now.Children) > 0
	if same(v.now, v.was) || present.IsDir() && !hasSettings && (v.was == nil || isBuild(v.was)) {
		return nil
	}
	if err := b.area.Remove(b.tree + "/" + rel); err != nil {
		return err
	}
	if !b.seeds {
		return nil
	}
	top, _ := scan.Outline(b.source.Root, []string{rel}, func(dir string, folder *scan.Node) bool {
		return prune(b.source.Root+"/"+dir, dir, folder, b.source.Excludes)
	})
	whole := top.Child(rel) // what cannot be read is built again
	if whole == nil {
		return nil
	}
	c, admitted := b.admit(rel, whole, nil)
	if !admitted {
		return nil
	}
	c.seeding = true
	return b.bring(rel, versions{now: whole}, scan.Stat{}, &scan.Node{}, c)
}

func statOf(n *scan.Node) scan.Stat {
	if n == nil {
		return scan.Stat{}
	}
	return n.Stat
}
