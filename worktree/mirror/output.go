package mirror

import (
	"path"
	"slices"
	"strings"

	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// Output is an ignored file, link or directory that a run made, changed or deleted. It is
// stored under these field names.
type Output struct {
	Path string
	// Now is its identity in the worktree, and zero if it was deleted.
	Now scan.Stat
	// Was is what the checkout had when the run began, and zero for nothing. It is only known
	// if the run was Mirrored.
	Was      scan.Stat
	Mirrored bool
	Kind     Kind
	// Began is when the run that wrote it took its snapshot. Order is its place among the times of the checkout's
	// files: Began, unless the run set its time explicitly.
	Began, Order int64
	// Same is set when the checkout has these bytes, so that only the time is new.
	Same bool
	// KeptOnly is set when it is never applied.
	KeptOnly bool
	// Inherited is set when an earlier run of the same task wrote it.
	Inherited bool

	// Root is its package directory or build directory, or else the nearest directory above it that the checkout
	// had. Seen is the fingerprint of the checkout's files that go with it.
	Root string
	Seen uint64
}

// IsDeleted reports whether the worktree no longer has the file.
func (o Output) IsDeleted() bool { return o.Now == scan.Stat{} }

// Differs reports whether applying it would add, change or delete a file or link of the checkout.
func (o Output) Differs() bool {
	return o.Now.Storable() && !o.Same || !o.Now.Storable() && o.Was.Storable()
}

// NeedsCopy reports whether its content is in the worktree alone.
func (o Output) NeedsCopy() bool { return o.Now.Storable() && !o.Same }

func byPath(a, b Output) int { return strings.Compare(a.Path, b.Path) }

// SortOutputs sorts by path, and keeps the first of each.
func SortOutputs(outputs []Output) []Output {
	slices.SortStableFunc(outputs, byPath)
	return slices.CompactFunc(outputs, func(a, b Output) bool { return a.Path == b.Path })
}

// Changes is what a run did to the ignored files of its worktree.
type Changes struct {
	// Outputs are sorted by path.
	Outputs []Output
	// builds has what it wrote in build directories, by their paths.
	builds map[string]*build
	// state has what it wrote in shared caches that may be build state.
	state []difference
}

// HasBuilds reports whether the run wrote to a build directory.
func (c Changes) HasBuilds() bool { return len(c.builds) > 0 }

// Changes compares the tree with what Sync left. Made are the ignored paths that are new
// beside the entries. Began is the time of the run's snapshot.
func (m *Mirror) Changes(made []string, began int64) (Changes, error) {
	m.restoreProgramTimes()
	m.meta.Entries = topmost(slices.Concat(m.meta.Entries, made))
	now, err := listTree(m.tree, m.meta.Entries, m.prior(), nil)
	if err != nil {
		return Changes{}, err
	}
	m.last = now
	found := m.differences(now, began)
	if m.folds.failure() != nil && len(m.had.Children) > 0 {
		m.had = &scan.Node{} // what the tree had is lost, so every file counts as written
		return m.Changes(nil, began)
	}
	changes := Changes{builds: map[string]*build{}}
	for _, d := range found {
		switch {
		case d.Kind != Built:
			changes.Outputs = append(changes.Outputs, d.Output)
		case d.in.mayBeBuildState(d.Path):
			changes.state = append(changes.state, d)
		case !d.in.build.IsCache && (!d.Now.IsDir() || m.had.Find(d.Path) == nil):
			if changes.builds[d.Root] == nil {
				changes.builds[d.Root] = &build{Folder: d.in.build}
			}
			changes.builds[d.Root].Files = append(changes.builds[d.Root].Files, d.Output)
		}
	}
	changes.Outputs = SortOutputs(changes.Outputs)
	return changes, nil
}

// NewFiles lists what a clean worktree has at some ignored paths, apart from installed
// packages, build directories and caches.
func NewFiles(tree, checkout string, made []string, began int64) ([]Output, error) {
	m := New(tree, "", nil)
	now, err := listTree(tree, made, scan.Prior{}, func(rel string, dir *scan.Node) bool {
		if m.enter(scope{}, rel, dir).kind != Plain {
			dir.Stat, dir.Children = scan.Stat{}, nil
		}
		return true
	})
	var outputs []Output
	for _, d := range m.differences(now, began) {
		if d.Kind != Built && d.Now.Storable() {
			d.Mirrored = false
			d.Same = checkout != "" && FromWorktree(tree, checkout).Same(tree+"/"+d.Path, checkout+"/"+d.Path)
			outputs = append(outputs, d.Output)
		}
	}
	return SortOutputs(outputs), err
}

type difference struct {
	Output
	in scope
}

func (m *Mirror) differences(now *scan.Node, began int64) (found []difference) {
	ended := now.LastChange()
	var compare func(at location, now, had *scan.Node)
	compare = func(dir location, now, had *scan.Node) {
		eachPair(now, had, func(name string, now, had *scan.Node) {
			isDir := hasChildren(now) || hasChildren(had)
			if !isDir && statOf(now) == statOf(had) || isFolded(now) && foldOf(now) == foldOf(had) {
				return
			}
			m.folds.unfold(now, had)
			at := dir.child(name)
			if isDir {
				at.in = m.enter(at.in, at.path, now, had)
			} else {
				at.in = m.ofFile(at.in, at.path)
			}
			// A repository that the task cloned is a dependency like any other.
			isUsers := name != ".git" || m.inCheckout(at.path) != nil
			if deps.IsVersionControl(name) && isUsers && at.in.kind != Built {
				at.in = scope{kind: Metadata}
			}
			if hasChanged(now, had) {
				found = append(found, difference{m.outputAt(at, statOf(now), began, ended), at.in})
			}
			if isDir {
				compare(at, now, had)
			}
		})
	}
	compare(location{path: "."}, now, m.had)
	return found
}

func (m *Mirror) inCheckout(rel string) *scan.Node {
	m.folds.unfoldPath(path.Dir(rel), m.checkout)
	return m.checkout.Find(rel)
}

// hasChanged compares two nodes, without their children.
func hasChanged(now, had *scan.Node) bool {
	a, b := statOf(now), statOf(had)
	switch {
	case isParentOnly(now) || a.Mode != 0 && !a.Storable() && !a.IsDir() && b.Mode == 0: // a socket, say
		return false
	case a.IsDir() && b.IsDir():
		return a.Mode != b.Mode || a.MTime != b.MTime
	default:
		return a != b
	}
}

// outputAt describes a path of the tree. A time that is not between began and ended was set explicitly.
func (m *Mirror) outputAt(at location, now scan.Stat, began, ended int64) Output {
	if !now.Storable() && !now.IsDir() {
		now = scan.Stat{}
	}
	o := Output{
		Path: at.path, Now: now, Was: statOf(m.inCheckout(at.path)), Mirrored: true, Kind: at.in.kind,
		Began: began, Order: began, Root: at.in.root, KeptOnly: at.in.kind == Metadata,
	}
	if !o.IsDeleted() && (now.MTime < began || now.MTime > ended) {
		o.Order = now.MTime
	}
	if o.Kind == Plain {
		for o.Root = path.Dir(o.Path); o.Root != "." && !statOf(m.checkout.Find(o.Root)).IsDir(); {
			o.Root = path.Dir(o.Root)
		}
	}
	return o
}

// CompareWithCheckout sets Same in the outputs whose bytes the checkout has.
func (m *Mirror) CompareWithCheckout(outputs []Output, checkout string) {
	relocation := FromWorktree(m.tree, checkout)
	for i := range outputs {
		o := &outputs[i]
		// The user may have written it since.
		theirs := checkout + "/" + o.Path
		o.Same = o.Was.Storable() && relocation.Same(m.tree+"/"+o.Path, theirs) && scan.Lstat(theirs) == o.Was
	}
}

// Describe is the output that a file of the tree would be, if the run had just written it.
func (m *Mirror) Describe(file scan.Entry, began int64) Output {
	m.unfoldPath(file.Path)
	at := location{path: file.Path, in: m.scopeOf(path.Dir(file.Path), m.last)}
	o := m.outputAt(at, file.Now, began, began)
	o.Order, o.Mirrored = began, o.Kind != Built
	return o
}
