package mirror

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// These files are in the state directory.
const (
	// timesName is a manifest of the tracked files, which for 60,000 files loads in a third of a gob's time. Each
	// node has the file's size, its time in the checkout as MTime, and the time that it was given in the tree as
	// CTime.
	timesName = "dates"
	// copyTimesName has the fileTimes of the copied files, by path.
	copyTimesName = "copy-dates"
)

// fileTimes describes a file when its time was last set. It is stored under these field names.
type fileTimes struct {
	Size int64
	// Original is its modification time in the checkout, and Given the one that it got in the tree.
	Original, Given int64
	// Changed is its change time in the checkout. Only a copied file has one.
	Changed int64
}

// Timeline gives the files of a tree the order in time that they have in the checkout, and makes every file that
// was copied in newer than all that was built in the tree before.
//
// The present time would do for an edited source, but it would make a stale generated file look current. So every
// file that is not older than the oldest new one gets a new time, in the checkout's order. The files of layers
// move with the rest, and those of build directories only when they are copied in.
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
	// node describes it in a manifest.
	node *scan.Node
	// given is where its new time is recorded. It is nil for an ignored file.
	given *int64
}

// Retiming is a Timeline whose tracked files and copies have been compared with the last run's.
type Retiming struct {
	Timeline
	// Backdated are the files that have changed in the checkout, and have an older time than that.
	Backdated []scan.Entry

	// oldest is the earliest moment of what was copied in.
	oldest moment
	floor  int64
	files  []timedFile
	// firstSave is the earliest time in the checkout of a source that is new to the tree.
	firstSave int64
	// firstSameSize is the same for a source that has kept its size, so that only its time shows the edit.
	firstSameSize int64
	// trackedTimes and copyTimes are what Finish stores.
	trackedTimes *scan.Node
	copyTimes    map[string]*fileTimes
}

// Begin finds which files are new to the tree.
func (t Timeline) Begin() (*Retiming, error) {
	r := &Retiming{
		Timeline: t, oldest: ofCheckout(math.MaxInt64), floor: t.BuiltUntil + widestStep,
		firstSave: math.MaxInt64, firstSameSize: math.MaxInt64,
		trackedTimes: &scan.Node{}, copyTimes: map[string]*fileTimes{},
	}
	before, _ := scan.Load(filepath.Join(t.State, timesName)) // without it, everything is new
	r.compareTracked(".", t.Tracked, t.Originals, before, r.trackedTimes)
	return r, r.addCopies()
}

// Finish sets the times, including those of a mirror that has just been synced, which may be nil. It returns the
// tracked paths and the copies whose times may have changed.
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
	r.addTracked(".", r.Tracked, r.trackedTimes)
	for _, file := range r.files {
		changed = append(changed, file.path)
	}
	if movesIgnored {
		r.files = append(r.files, builds...)
		if m.folds.size > 0 {
			m.unfoldSince(r.oldest.order, location{path: "."}, m.wanted, m.had)
		}
		if err = m.folds.failure(); err != nil {
			return nil, err
		}
		r.addIgnored(".", m.wanted, m.had, m.synced)
		r.raiseFloorAboveBuilds(m.had)
		r.raiseFloorToNextSecond(m)
		m.isUnsaved = m.isUnsaved || len(r.files) > len(changed)
	}
	err = r.setTimes(coarse)
	if len(r.Copies) > 0 {
		err = errors.Join(err, disk.WriteGob(filepath.Join(r.State, copyTimesName), r.copyTimes))
	}
	return changed, errors.Join(err, r.trackedTimes.Write(filepath.Join(r.State, timesName)))
}

// ForgetCopies makes the next Timeline with this state directory treat every copy as new.
func ForgetCopies(state string) error {
	if err := os.Remove(filepath.Join(state, copyTimesName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// compareTracked finds the tracked files that have changed since their times were last set, and fills in records.
// That of a file which the checkout lacks has the zero Stat.
func (r *Retiming) compareTracked(dir string, tree, originals, before, records *scan.Node) {
	// Each old record is read before it is overwritten, so a directory with the same names needs no new ones.
	hasName := func(a, b scan.Node) bool { return a.Name == b.Name }
	if before != nil && slices.EqualFunc(before.Children, tree.Children, hasName) {
		records.Children = before.Children
	} else {
		records.Children = make([]scan.Node, len(tree.Children))
	}
	for i := range tree.Children {
		node, record := &tree.Children[i], &records.Children[i]
		var was scan.Node
		var last *fileTimes
		if found := before.ChildNear(i, node.Name); found != nil {
			was = *found
			last = &fileTimes{Size: was.Size, Original: was.MTime, Given: was.CTime}
		}
		*record = scan.Node{Name: node.Name}
		original := originals.ChildNear(i, node.Name)
		if original == nil || original.IsDir() != node.IsDir() {
			continue
		}
		record.Stat = scan.Stat{Mode: node.Mode, Size: node.Size, MTime: original.MTime, CTime: node.MTime}
		// A run changes a directory's time as it would have in the checkout.
		if last == nil || last.Original != original.MTime || last.Given != node.MTime && !node.IsDir() {
			r.markNew(original.MTime, node.Stat, last)
			if (last != nil || r.BuiltUntil == 0) && original.IsRegular() && original.MTime < original.CTime {
				r.Backdated = append(r.Backdated, scan.Entry{Path: scan.Join(dir, node.Name), Now: original.Stat})
			}
		}
		if node.IsDir() {
			r.compareTracked(scan.Join(dir, node.Name), node, original, &was, record)
		}
	}
}

// addTracked adds the tracked files that are not older than the oldest.
func (r *Retiming) addTracked(dir string, tree, records *scan.Node) {
	for i := range records.Children {
		node, record := &tree.Children[i], &records.Children[i]
		if at := ofCheckout(record.MTime); record.Mode != 0 && at.compare(r.oldest) >= 0 {
			r.files = append(r.files,
				timedFile{path: scan.Join(dir, node.Name), at: at, node: node, given: &record.CTime})
		}
		if len(record.Children) > 0 {
			r.addTracked(scan.Join(dir, node.Name), node, record)
		}
	}
}

func (r *Retiming) extendTo(at moment) {
	if at.compare(r.oldest) < 0 {
		r.oldest = at
	}
}

// markNew records a file that is new to the tree. Last is nil if the tree has never had it.
func (r *Retiming) markNew(original int64, now scan.Stat, last *fileTimes) {
	r.extendTo(ofCheckout(original))
	if !now.IsRegular() {
		return
	}
	if r.firstSave = min(r.firstSave, original); last == nil {
		return
	}
	if last.Size == now.Size && last.Original != original {
		r.firstSameSize = min(r.firstSameSize, original)
	}
	// Python recognises a source by its size and its time in seconds, and we may have moved that second.
	getsSameSecond := last.Given/second == max(original, r.floor)/second
	if last.Size == now.Size && last.Original/second != original/second && getsSameSecond {
		r.floor = max(r.floor, (last.Given/second+1)*second)
	}
}

// raiseFloorAboveBuilds makes a source clearly newer than what was built without it after it was saved.
func (r *Retiming) raiseFloorAboveBuilds(ignored *scan.Node) {
	if r.firstSave >= r.BuiltUntil {
		return
	}
	// A file that gets a new time takes its place in the order wherever the floor is.
	moves := scan.Set{}
	for _, file := range r.files {
		moves[file.path] = true
	}
	ignored.Walk(".", func(dir string, file *scan.Node) {
		// A tool may set an earlier modification time. A file that changed later has just been copied in.
		if file.IsRegular() && r.firstSave < file.CTime && file.CTime <= r.BuiltUntil &&
			!moves[scan.Join(dir, file.Name)] {
			r.floor = max(r.floor, file.CTime+clearlyNewer)
		}
	})
}

// raiseFloorToNextSecond keeps an edit of the same size out of the second in which a run last wrote to a build
// directory. A tool that compares whole seconds would miss it, though the checkout's own build is older.
func (r *Retiming) raiseFloorToNextSecond(m *Mirror) {
	last := r.BuiltUntil / second
	if r.firstSameSize/second > last {
		return
	}
	for dir := range m.synced.builds {
		if build := m.had.Find(dir); build != nil && !m.scopeOf(dir, m.had).build.IsPrecise {
			build.Walk(dir, func(_ string, file *scan.Node) {
				if file.IsRegular() && file.CTime/second == last && file.CTime <= r.BuiltUntil {
					r.floor = max(r.floor, (last+1)*second)
				}
			})
		}
	}
}

// addCopies lists the copied files, and gives each unchanged one the time that it had in the last run.
func (r *Retiming) addCopies() error {
	if len(r.Copies) == 0 {
		return nil
	}
	var before map[string]*fileTimes
	// If the file is missing, or in the format of an earlier release, every copy is new.
	_ = disk.ReadGob(filepath.Join(r.State, copyTimesName), &before)
	for _, file := range r.Copies {
		now := &fileTimes{Size: file.Now.Size, Original: file.Was.MTime, Changed: file.Was.CTime}
		if last := before[file.Path]; last == nil || last.Original != now.Original || last.Changed != now.Changed {
			r.markNew(now.Original, file.Now, last)
		} else {
			now.Given = last.Given
			if err := disk.SetTime(filepath.Join(r.Tree, file.Path), now.Given); err != nil {
				return err
			}
		}
		r.copyTimes[file.Path] = now
		r.files = append(r.files,
			timedFile{path: file.Path, at: ofCheckout(now.Original), node: &scan.Node{}, given: &now.Given})
	}
	return nil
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
