package mirror

import (
	"slices"
	"strings"

	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// foldMaker makes the stored form of wanted and had. It folds each directory of installed packages in which a Sync
// would do nothing for as long as neither the checkout nor the tree changes there.
type foldMaker struct {
	classifier
	store *foldStore
	// followed are the links whose targets were copied. No journal watches those.
	followed map[string]string
	// aboveLayers are the directories that every Sync would unfold again.
	aboveLayers scan.Set
}

// foldBelow folds what it can in two versions of a directory, whose lists of children it replaces by copies. It
// reports whether all in them is settled.
func (f *foldMaker) foldBelow(dir location, wanted, had *scan.Node) bool {
	f.store.unfold(wanted, had)
	wanted.Children, had.Children = slices.Clone(wanted.Children), slices.Clone(had.Children)
	isSettled := true
	eachPair(wanted, had, func(name string, wanted, had *scan.Node) {
		if hasChildren(wanted) || statOf(had).IsDir() {
			isSettled = f.foldDirectory(dir.child(name), wanted, had) && isSettled
		} else if isSettled && dir.in.inPackages {
			isSettled = isSettledFile(dir, wanted, had)
		}
	})
	return isSettled
}

func isSettledFile(dir location, wanted, had *scan.Node) bool {
	// Outside node_modules, where a link leads decides whether it is followed.
	mayBeFollowed := isFile(wanted) && !wanted.IsRegular() && !strings.Contains(dir.path, "node_modules")
	return !mayBeFollowed && !IsStub(statOf(had)) && (dir.in.build.IsCache || isFile(wanted) && isFile(had))
}

// foldDirectory folds a directory, or else what it can below. It reports whether its parent may be folded.
func (f *foldMaker) foldDirectory(at location, wanted, had *scan.Node) (isSettled bool) {
	if isFolded(wanted) && isFolded(had) {
		return true
	}
	f.store.unfold(wanted, had)
	outer := at.in
	at.in = f.enter(outer, at.path, wanted, had)
	if at.in.kind == Built {
		// A fold has one digest, so a cache in it must be one with and without the config.
		isCache := at.in.inPackages && at.in.build.IsCache &&
			(wanted == nil || classifier{root: f.root}.enter(outer, at.path, wanted).build.IsCache)
		return isCache && statOf(had).IsDir() && (wanted == nil || wanted.IsDir()) && f.isSettledCache(at, wanted, had)
	}
	if !hasChildren(wanted) || !hasChildren(had) || f.followed[at.path] != "" {
		return false
	}
	isSettled = f.foldBelow(at, wanted, had) && at.in.kind == Installed && wanted.IsDir() && wanted.Mode == had.Mode &&
		!f.aboveLayers[at.path]
	// A virtualenv is only known by the names in it.
	if isSettled && len(wanted.Children) > 0 && len(had.Children) > 0 &&
		(outer.inPackages || f.enter(outer, at.path, &scan.Node{Stat: wanted.Stat}).kind == Installed) {
		ours, theirs := summarize(had), summarize(wanted)
		ours.newest = 0
		theirs.digest = (&fingerprinter{classifier: f.classifier}).digest(at, wanted)
		wanted.Children, had.Children = f.store.add(theirs, wanted.Children), f.store.add(ours, had.Children)
	}
	return isSettled
}

func (f *foldMaker) isSettledCache(dir location, wanted, had *scan.Node) bool {
	isSettled := true
	eachPair(wanted, had, func(name string, wanted, had *scan.Node) {
		if hasChildren(wanted) || statOf(had).IsDir() {
			isSettled = isSettled && statOf(had).IsDir() && (wanted == nil || wanted.IsDir()) &&
				f.isSettledCache(dir.child(name), wanted, had)
		} else {
			isSettled = isSettled && isSettledFile(dir, wanted, had)
		}
	})
	return isSettled
}

// summarize describes what is in a directory, without a digest or an offset.
func summarize(dir *scan.Node) fold {
	if isFolded(dir) {
		return foldOf(dir)
	}
	// The zero Stat is that of a file which was not copied.
	if isMissing := func(n scan.Node) bool { return n.Mode == 0 }; slices.ContainsFunc(dir.Children, isMissing) {
		dir = &scan.Node{Stat: dir.Stat, Children: slices.DeleteFunc(slices.Clone(dir.Children), isMissing)}
	}
	f := fold{sum: dir.OwnSum()}
	for i := range dir.Children {
		child := &dir.Children[i]
		f.newest = max(f.newest, child.MTime)
		switch {
		case child.IsDir():
			below := summarize(child)
			f.sum = f.sum.With(child.Name, below.sum)
			f.newest, f.holds = max(f.newest, below.newest), f.holds|below.holds
		case !child.IsRegular():
			f.holds |= aLink
		case deps.IsDotenv(child.Name):
			f.holds |= aSecret
		}
		if deps.IsBuildState(child.Name) {
			f.holds |= aBuildState
		}
	}
	return f
}

// folded returns wanted and had with their packages folded. The manifests in memory stay as they are.
func (m *Mirror) folded() (wanted, had *scan.Node, err error) {
	var layered []string
	for rel := range m.synced.layered {
		layered = append(layered, rel)
	}
	f := foldMaker{
		classifier: m.classifier, store: m.folds, followed: m.listing.followed, aboveLayers: scan.Parents(layered),
	}
	wanted, had = new(*m.wanted), new(*m.had)
	f.foldBelow(location{path: "."}, wanted, had)
	isFirst := m.folds.size == 0
	err = m.folds.flush()
	if m.meta.Folds = scan.Lstat(m.folds.path); isFirst {
		m.meta.FirstFoldsSize = m.folds.size
	}
	return wanted, had, err
}
