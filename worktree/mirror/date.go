package mirror

import (
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/internal/scan"
)

// These are in the state folder. Each has a node for every file that was dated: the
// tracked ones, and those of workspace.copy.
const (
	datesName     = "dates"
	copyDatesName = "copy-dates"
)

// dates is what was known of a file when it was dated. It is stored in a manifest's node.
type dates struct {
	size int64
	// original is its time in the checkout, and given the one that it got.
	original, given int64
	// changed is its change time in the checkout. Only a copy has one.
	changed int64
}

func datesIn(note *scan.Node) dates {
	return dates{size: note.Size, original: note.MTime, given: note.CTime, changed: int64(note.Inode)}
}

func (d dates) stat() scan.Stat {
	return scan.Stat{Size: d.size, MTime: d.original, CTime: d.given, Inode: uint64(d.changed)}
}

// Dating gives the files of a tree the order in time that they have in the checkout,
// and makes whatever was brought in newer than whatever was built in the tree before.
//
// The present time would do for an edited source, but it would make a stale generated
// file look current. So every file that is not older than the oldest one brought in
// gets a new time, in the checkout's order.
type Dating struct {
	Tree, State string
	// Tracked is the tree's manifest, which is kept up to date. Originals is the same
	// files in the checkout.
	Tracked, Originals *scan.Node
	// Copies are the other files that came from the checkout for this run, with its times.
	Copies []scan.Entry
	// Mirror is nil for a clean tree.
	Mirror *Mirror
	// BuiltUntil is when the last run in the tree ended, and zero if it is new.
	BuiltUntil int64
}

// dated is a file or folder, with its time in the checkout.
type dated struct {
	path     string
	original int64
	// node describes it in a manifest, and note in the list of dates. Note may be nil.
	node, note *scan.Node
}

type dater struct {
	Dating
	// oldest is the earliest time in the checkout of what was brought in.
	oldest int64
	floor  int64
	files  []dated
	// brought are the ignored files that Sync has just written. Moved are the others that
	// get a new time, apart from installed packages.
	brought map[*scan.Node]bool
	moved   []dated
}

// Date lists the tracked files and folders, and the copies, whose identity may have changed.
func (d Dating) Date() (changed []string, err error) {
	r := dater{Dating: d, oldest: math.MaxInt64, floor: d.BuiltUntil + widestStep, brought: map[*scan.Node]bool{}}
	before, _ := scan.Load(filepath.Join(d.State, datesName)) // without it, everything is new
	notes := &scan.Node{}
	r.files = make([]dated, 0, d.Tracked.Count()+len(d.Copies))
	r.noteTracked(".", d.Tracked, d.Originals, before, notes)
	copyDates, err := r.noteCopies()
	if m := d.Mirror; m != nil && m.before != nil {
		r.noteBrought(m.source, m.copies, m.before)
		m.before = nil
	}
	if err != nil || r.oldest == math.MaxInt64 {
		return nil, err
	}
	r.files = slices.DeleteFunc(r.files, func(f dated) bool { return f.original < r.oldest })
	for _, file := range r.files {
		changed = append(changed, file.path)
	}
	coarse := IsCoarse(d.State)
	if m := d.Mirror; m != nil && (d.BuiltUntil > 0 || coarse) {
		r.addMirrored(".", m.source, m.copies, false)
		m.unsaved = m.unsaved || len(r.files) > len(changed)
	}
	err = r.setTimes(coarse)
	if d.Mirror != nil {
		err = errors.Join(err, d.Mirror.noteDoubts(r.moved))
	}
	if len(d.Copies) > 0 {
		err = errors.Join(err, copyDates.Write(filepath.Join(d.State, copyDatesName)))
	}
	return changed, errors.Join(err, notes.Write(filepath.Join(d.State, datesName)))
}

// noteTracked finds the tracked files that are not as they were last dated.
func (r *dater) noteTracked(dir string, tree, originals, before, notes *scan.Node) {
	notes.Children = make([]scan.Node, len(tree.Children))
	for i := range tree.Children {
		node, note := &tree.Children[i], &notes.Children[i]
		note.Name = node.Name
		original, was := originals.ChildNear(i, node.Name), before.ChildNear(i, node.Name)
		if original == nil || original.IsDir() != node.IsDir() {
			continue
		}
		note.Stat = dates{size: node.Size, original: original.MTime, given: node.MTime}.stat()
		// A run changes a folder's time as it would have in the checkout.
		if was == nil || datesIn(was).original != original.MTime || datesIn(was).given != node.MTime && !node.IsDir() {
			r.bring(original.MTime, node.Stat, was)
		}
		path := scan.Join(dir, node.Name)
		r.files = append(r.files, dated{path: path, original: original.MTime, node: node, note: note})
		if node.IsDir() {
			r.noteTracked(path, node, original, was, note)
		}
	}
}

// bring notes a file that is new to the tree. Was is its last date, or nil.
func (r *dater) bring(original int64, now scan.Stat, was *scan.Node) {
	r.oldest = min(r.oldest, original)
	if was == nil || !now.IsRegular() {
		return
	}
	// Python knows a source by its size and its second, and we may have moved that second.
	last := datesIn(was)
	getsSameSecond := last.given/second == max(original, r.floor)/second
	if last.size == now.Size && last.original/second != original/second && getsSameSecond {
		r.floor = max(r.floor, (last.given/second+1)*second)
	}
}

// noteCopies gives each copy that is as it was the time that it had.
func (r *dater) noteCopies() (*scan.Node, error) {
	notes := &scan.Node{Children: make([]scan.Node, len(r.Copies))}
	if len(r.Copies) == 0 {
		return notes, nil
	}
	before, _ := scan.Load(filepath.Join(r.State, copyDatesName)) // without it, every copy is new
	for i, file := range r.Copies {
		now := dates{size: file.Now.Size, original: file.Now.MTime, changed: file.Was.CTime}
		was := before.Child(file.Path)
		if was == nil || datesIn(was).original != now.original || datesIn(was).changed != now.changed {
			r.bring(now.original, file.Now, was)
		} else {
			now.given = datesIn(was).given
			if err := disk.SetTime(filepath.Join(r.Tree, file.Path), now.given); err != nil {
				return nil, err
			}
		}
		note := &notes.Children[i]
		*note = scan.Node{Name: file.Path, Stat: now.stat()}
		r.files = append(r.files, dated{path: file.Path, original: now.original, node: &scan.Node{}, note: note})
	}
	return notes, nil
}

// noteBrought finds the ignored files that Sync has written.
func (r *dater) noteBrought(source, copies, before *scan.Node) {
	for i := range min(len(source.Children), len(copies.Children)) {
		original, node := &source.Children[i], &copies.Children[i]
		if node.Mode == 0 || isBuild(node) {
			continue
		}
		was := before.Child(node.Name)
		if was == nil || was.Stat != node.Stat {
			r.oldest = min(r.oldest, original.MTime)
			if r.BuiltUntil > 0 {
				r.brought[node] = true
			}
		}
		r.noteBrought(original, node, was)
	}
}

// addMirrored adds the ignored files that are still as they were brought in.
func (r *dater) addMirrored(dir string, source, copies *scan.Node, installed bool) {
	for i := range min(len(source.Children), len(copies.Children)) {
		original, node := &source.Children[i], &copies.Children[i]
		if node.Mode == 0 || isBuild(node) || original.MTime < r.oldest && !node.IsDir() {
			continue
		}
		path := scan.Join(dir, node.Name)
		if original.MTime >= r.oldest {
			now := scan.Lstat(r.Tree + "/" + path)
			if now == node.Stat || now.IsDir() && node.IsDir() && now.MTime == node.MTime {
				file := dated{path: path, original: original.MTime, node: node}
				r.files = append(r.files, file)
				if r.BuiltUntil > 0 && node.IsRegular() && !installed && !r.brought[node] {
					r.moved = append(r.moved, file)
				}
			}
		}
		if node.IsDir() {
			r.addMirrored(path, original, node, installed || ecosystem.IsInstalled(r.Tree+"/"+path))
		}
	}
}

// setTimes returns once the clock has passed the times that it made up.
func (r *dater) setTimes(coarse bool) error {
	times := make([]int64, len(r.files))
	for i, file := range r.files {
		times[i] = file.original
	}
	times = distinct(times)
	given := times
	switch {
	case coarse:
		given = pushBack(times)
	case r.BuiltUntil > 0:
		given = pushForward(times, r.floor, time.Now().UnixNano())
	}
	var group errgroup.Group
	for part := range slices.Chunk(r.files, max(256, len(r.files)/runtime.NumCPU()+1)) {
		group.Go(func() (err error) {
			for _, file := range part {
				rank, _ := slices.BinarySearch(times, file.original)
				err = errors.Join(err, r.setTime(file, given[rank]))
			}
			return err
		})
	}
	err := group.Wait()
	for i, when := range slices.Backward(given) {
		if when > times[i] {
			_, clockErr := scan.After(r.State, scan.Moment(when))
			return errors.Join(err, clockErr)
		}
	}
	return err
}

func (r *dater) setTime(file dated, when int64) error {
	path := r.Tree + "/" + file.path
	if file.note != nil {
		noted := datesIn(file.note)
		noted.given = when
		file.note.Stat = noted.stat()
	}
	node := file.node
	// A manifest trusts the names in a folder whose identity it has.
	wasCurrent := !node.IsDir() || scan.Lstat(path) == node.Stat
	if wasCurrent && node.MTime == when {
		return nil
	}
	if err := disk.SetTime(path, when); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if wasCurrent {
		node.Stat = scan.Lstat(path)
	} else {
		node.MTime, node.CTime = when, 0
	}
	return nil
}
