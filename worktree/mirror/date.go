package mirror

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// These are in the state folder. Each has a node for every file that was dated: the
// tracked ones, and those of workspace.copy.
const (
	timesName     = "dates"
	copyTimesName = "copy-dates"
)

// fileTimes is what was known of a file when it was dated. It is stored in a manifest's node.
type fileTimes struct {
	size int64
	// original is its time in the checkout, and given the one that it got.
	original, given int64
	// changed is its change time in the checkout. Only a copy has one.
	changed int64
}

func datesIn(note *scan.Node) fileTimes {
	return fileTimes{size: note.Size, original: note.MTime, given: note.CTime, changed: int64(note.Inode)}
}

func (d fileTimes) stat() scan.Stat {
	return scan.Stat{Size: d.size, MTime: d.original, CTime: d.given, Inode: uint64(d.changed)}
}

// Timeline gives the files of a tree the order in time that they have in the checkout,
// and makes whatever was brought in newer than whatever was built in the tree before.
//
// The present time would do for an edited source, but it would make a stale generated
// file look current. So every file that is not older than the oldest one brought in
// gets a new time, in the checkout's order. The files of layers move with the rest, and
// those of build directories only when they are brought in.
type Timeline struct {
	Tree, State string
	// Tracked is the tree's manifest, which is kept up to date. Originals is the same
	// files in the checkout.
	Tracked, Originals *scan.Node
	// Copies are the other files that came from the checkout for this run. Was is each one's original.
	Copies []scan.Entry
	// BuiltUntil is when the last run in the tree ended, and zero if it is new.
	BuiltUntil int64
}

// moment is a file's place in the order of times.
type moment struct {
	order int64
	// ofLayer puts a file before the checkout's of the same order, and time orders it in its layer.
	ofLayer bool
	// time is the one that it has where it comes from.
	time int64
}

func ofCheckout(time int64) moment { return moment{order: time, time: time} }

func momentOf(file Output) moment {
	ofLayer := file.Order != file.Now.MTime || file.Order == file.Began
	return moment{order: file.Order, ofLayer: ofLayer, time: file.Now.MTime}
}

func (a moment) compare(b moment) int {
	if a.order == b.order && a.ofLayer != b.ofLayer {
		if a.ofLayer {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.time, b.time))
}

// timedFile is a file or directory, with its moment.
type timedFile struct {
	path string
	at   moment
	// node describes it in a manifest, and note in the list of dates. Note may be nil.
	node, note *scan.Node
}

// Retiming is a dating that has looked at the tracked files and the copies.
type Retiming struct {
	Timeline
	// Backdated are the files that have changed in the checkout, and have an older time than that.
	Backdated []scan.Entry

	// oldest is the earliest moment of what was brought in.
	oldest             moment
	floor              int64
	files              []timedFile
	notes, notesOfCopy *scan.Node
}

// Begin finds which files are new to the tree.
func (d Timeline) Begin() (_ *Retiming, err error) {
	r := &Retiming{Timeline: d, oldest: ofCheckout(math.MaxInt64), floor: d.BuiltUntil + widestStep, notes: &scan.Node{}}
	before, _ := scan.Load(filepath.Join(d.State, timesName)) // without it, everything is new
	r.files = make([]timedFile, 0, d.Tracked.Count()+len(d.Copies))
	r.addTracked(".", d.Tracked, d.Originals, before, r.notes)
	r.notesOfCopy, err = r.addCopies()
	return r, err
}

// Finish sets the times, also of a mirror that has just been synced, which may be nil. It lists the
// tracked files and directories, and the copies, whose identity may have changed.
func (r *Retiming) Finish(m *Mirror) (changed []string, err error) {
	coarse := IsCoarse(r.State)
	// In a new tree with the checkout's files alone, the ignored ones have their times.
	movesIgnored := m != nil && (r.BuiltUntil > 0 || coarse || len(m.layers)+len(m.synced.imported) > 0)
	var builds []timedFile
	if movesIgnored {
		builds = r.addSynced(m)
	}
	if m != nil && len(m.synced.builds) > 0 {
		m.meta.LastBegan = m.run.Began
	}
	if r.oldest.order == math.MaxInt64 {
		return nil, nil
	}
	r.files = slices.DeleteFunc(r.files, func(f timedFile) bool { return f.at.compare(r.oldest) < 0 })
	for _, file := range r.files {
		changed = append(changed, file.path)
	}
	if movesIgnored {
		r.files = append(r.files, builds...)
		r.addIgnored(".", m.wanted, m.had, m.synced)
		m.isUnsaved = m.isUnsaved || len(r.files) > len(changed)
	}
	err = r.setTimes(coarse)
	if len(r.Copies) > 0 {
		err = errors.Join(err, r.notesOfCopy.Write(filepath.Join(r.State, copyTimesName)))
	}
	return changed, errors.Join(err, r.notes.Write(filepath.Join(r.State, timesName)))
}

// ForgetCopies makes the next dating in a state directory take every copy for new.
func ForgetCopies(state string) error {
	if err := os.Remove(filepath.Join(state, copyTimesName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// addTracked finds the tracked files that are not as they were last dated.
func (r *Retiming) addTracked(dir string, tree, originals, before, notes *scan.Node) {
	notes.Children = make([]scan.Node, len(tree.Children))
	for i := range tree.Children {
		node, note := &tree.Children[i], &notes.Children[i]
		note.Name = node.Name
		original, was := originals.ChildNear(i, node.Name), before.ChildNear(i, node.Name)
		if original == nil || original.IsDir() != node.IsDir() {
			continue
		}
		note.Stat = fileTimes{size: node.Size, original: original.MTime, given: node.MTime}.stat()
		// A run changes a folder's time as it would have in the checkout.
		if was == nil || datesIn(was).original != original.MTime || datesIn(was).given != node.MTime && !node.IsDir() {
			r.markNew(original.MTime, node.Stat, was)
			if (was != nil || r.BuiltUntil == 0) && original.IsRegular() && original.MTime < original.CTime {
				r.Backdated = append(r.Backdated, scan.Entry{Path: scan.Join(dir, node.Name), Now: original.Stat})
			}
		}
		path := scan.Join(dir, node.Name)
		r.files = append(r.files, timedFile{path: path, at: ofCheckout(original.MTime), node: node, note: note})
		if node.IsDir() {
			r.addTracked(path, node, original, was, note)
		}
	}
}

func (r *Retiming) extendTo(at moment) {
	if at.compare(r.oldest) < 0 {
		r.oldest = at
	}
}

// markNew notes a file that is new to the tree. Was is its last date, or nil.
func (r *Retiming) markNew(original int64, now scan.Stat, was *scan.Node) {
	r.extendTo(ofCheckout(original))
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

// addCopies gives each copy that is as it was the time that it had.
func (r *Retiming) addCopies() (*scan.Node, error) {
	notes := &scan.Node{Children: make([]scan.Node, len(r.Copies))}
	if len(r.Copies) == 0 {
		return notes, nil
	}
	before, _ := scan.Load(filepath.Join(r.State, copyTimesName)) // without it, every copy is new
	for i, file := range r.Copies {
		now := fileTimes{size: file.Now.Size, original: file.Was.MTime, changed: file.Was.CTime}
		was := before.Child(file.Path)
		if was == nil || datesIn(was).original != now.original || datesIn(was).changed != now.changed {
			r.markNew(now.original, file.Now, was)
		} else {
			now.given = datesIn(was).given
			if err := disk.SetTime(filepath.Join(r.Tree, file.Path), now.given); err != nil {
				return nil, err
			}
		}
		note := &notes.Children[i]
		*note = scan.Node{Name: file.Path, Stat: now.stat()}
		r.files = append(r.files, timedFile{path: file.Path, at: ofCheckout(now.original), node: &scan.Node{}, note: note})
	}
	return notes, nil
}

func (b *syncResult) momentOf(rel string, want scan.Stat) moment {
	if file, isLayered := b.layered[rel]; isLayered {
		return momentOf(*file.Output)
	}
	return ofCheckout(want.MTime)
}

// addSynced finds the ignored files that Sync has written, and returns those of build directories.
func (r *Retiming) addSynced(m *Mirror) (builds []timedFile) {
	b := m.synced
	for _, step := range b.files {
		at := b.momentOf(step.path, step.want)
		switch {
		case step.earlierTime != 0 || !step.result.Storable() || step.result.MTime == stubTime:
		case step.in.kind != Built:
			r.extendTo(at)
		// An old file in a build directory was unpacked there, and no source need move for it.
		case !step.in.build.IsCache && at.order >= m.meta.LastBegan:
			builds = append(builds, timedFile{path: step.path, at: at, node: step.result})
		}
	}
	for _, step := range b.directories {
		if step.isNew && step.in.kind != Built {
			r.extendTo(b.momentOf(step.path, step.result.Stat))
		}
	}
	for rel, file := range b.imported {
		if node := m.had.Find(rel); isFile(node) && !IsStub(node.Stat) && file.Order == file.Began {
			builds = append(builds, timedFile{path: rel, at: momentOf(file.Output), node: node})
		}
	}
	for _, file := range builds {
		r.extendTo(file.at)
	}
	return builds
}

// addIgnored adds the ignored files outside build directories that are not older than the oldest.
func (r *Retiming) addIgnored(dir string, want, had *scan.Node, b *syncResult) {
	for i := range want.Children {
		original := &want.Children[i]
		node := had.ChildNear(i, original.Name)
		// A layer's file is never later in the order than its own time says.
		if node == nil || !hasChildren(original) && (original.MTime < r.oldest.order || node.MTime == stubTime) {
			continue
		}
		rel := scan.Join(dir, original.Name)
		if b.builds[rel] {
			continue
		}
		if at := b.momentOf(rel, original.Stat); node.Mode != 0 && original.Mode != 0 && at.compare(r.oldest) >= 0 {
			r.files = append(r.files, timedFile{path: rel, at: at, node: node})
		}
		r.addIgnored(rel, original, node, b)
	}
}

// setTimes returns once the clock has passed the times that it made up.
func (r *Retiming) setTimes(coarse bool) error {
	moments := make([]moment, len(r.files))
	for i, file := range r.files {
		moments[i] = file.at
	}
	slices.SortFunc(moments, moment.compare)
	moments = slices.Compact(moments)
	times := make([]int64, len(moments))
	for i, at := range moments {
		times[i] = at.time
	}
	floor := r.floor
	if r.BuiltUntil == 0 {
		floor = math.MinInt64 / 2
	}
	given := pushForward(times, floor, time.Now().UnixNano())
	if coarse {
		given = pushBack(given)
	}
	var group errgroup.Group
	for part := range slices.Chunk(r.files, max(256, len(r.files)/runtime.NumCPU()+1)) {
		group.Go(func() (err error) {
			for _, file := range part {
				rank, _ := slices.BinarySearchFunc(moments, file.at, moment.compare)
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

func (r *Retiming) setTime(file timedFile, when int64) error {
	path := r.Tree + "/" + file.path
	if file.note != nil {
		noted := datesIn(file.note)
		noted.given = when
		file.note.Stat = noted.stat()
	}
	node := file.node
	// A manifest trusts the names in a folder whose identity it has.
	wasCurrent := !node.IsDir() || scan.Lstat(path) == node.Stat
	if wasCurrent && node.MTime == when || file.note == nil && isHardLinked(path) {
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

// isHardLinked is true of what pnpm and uv install. Such a file's time is also that of the user's own.
func isHardLinked(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Nlink > 1
}
