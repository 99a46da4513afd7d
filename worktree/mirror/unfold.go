package mirror

import (
	"context"

	"devtask/internal/scan"
)

// IsWatched reports whether the source's journal knows anything of it.
func (s Source) IsWatched() bool {
	return s.Journal != nil && len(s.Journal.Sums(s.Root, ".", scan.WithHardLinks)) > 0
}

// foldRules is never empty.
func (s Source) foldRules() string { return "rules " + s.Rules }

// Lister returns a [Source.List] that does not read the packages which the journal knows to be unchanged. It may
// run until Sync has its result, beside no other method.
func (m *Mirror) Lister(source Source) func(context.Context) (*Listing, error) {
	const slack = 1 << 20
	hasDoubled := m.folds.size > 2*m.meta.FirstFoldsSize+slack
	if m.meta.FoldRules != source.foldRules() || hasDoubled || source.Journal == nil {
		return source.List
	}
	m.journal = source.Journal
	return func(ctx context.Context) (*Listing, error) {
		return source.list(ctx, m.unchanged(source.Root, m.wanted))
	}
}

// unchanged returns the children of those folded directories of a manifest that root still has as they were, by
// their paths. It unfolds the others.
func (m *Mirror) unchanged(root string, manifest *scan.Node) map[string][]scan.Node {
	if m.journal == nil {
		return nil
	}
	known := map[string][]scan.Node{}
	var visit func(dir string, n *scan.Node, isWatched bool)
	visit = func(dir string, n *scan.Node, isWatched bool) {
		var sums scan.Sums
		for i := range n.Children {
			child := &n.Children[i]
			if len(child.Children) == 0 {
				continue
			}
			if isFolded(child) && isWatched && sums == nil {
				sums = m.journal.Sums(root, dir, scan.WithHardLinks)
				isWatched = len(sums) > 0
			}
			sum, isListed := sums[child.Name]
			if rel := scan.Join(dir, child.Name); sum != scan.UnknownSum && sum == foldOf(child).sum {
				known[rel] = child.Children
			} else {
				m.folds.unfold(child)
				visit(rel, child, isWatched && (sums == nil || isListed))
			}
		}
	}
	visit(".", manifest, true)
	return known
}

// align leaves a directory folded only if it is so in all four manifests, has changed on neither side, and still
// holds installed packages by the marker files of each.
func (m *Mirror) align(want, have *scan.Node) {
	if m.folds.size > 0 {
		m.alignBelow(location{path: "."}, versions{want: want, have: have, wanted: m.wanted, had: m.had})
	}
}

func (m *Mirror) alignBelow(dir location, v versions) {
	unfoldAll := func(dirs ...*scan.Node) {
		for _, n := range dirs {
			m.folds.unfoldWhere(n, func(fold) bool { return true })
		}
	}
	for _, before := range []*scan.Node{v.wanted, v.had} {
		for i := range childrenOf(before) {
			child := &before.Children[i]
			if len(child.Children) > 0 && v.want.ChildNear(i, child.Name) == nil {
				unfoldAll(child)
			}
		}
	}
	eachPair(v.want, v.have, func(name string, want, have *scan.Node) {
		c := versions{want: want, have: have, wanted: v.wanted.Child(name), had: v.had.Child(name)}
		if !hasChildren(want) || !hasChildren(have) {
			unfoldAll(c.want, c.have, c.wanted, c.had)
			return
		}
		at := dir.child(name)
		isUnchanged := isFolded(want) && isFolded(have) &&
			foldOf(want) == foldOf(c.wanted) && foldOf(have) == foldOf(c.had)
		if isUnchanged && (at.in.kind == Installed || m.enter(at.in, at.path, want).kind == Installed) {
			return
		}
		m.folds.unfold(c.want, c.have, c.wanted, c.had)
		at.in = m.enter(dir.in, at.path, want)
		if at.in.kind == Built || at.in.kind != m.enter(dir.in, at.path, have).kind {
			unfoldAll(c.want, c.have, c.wanted, c.had)
		} else {
			m.alignBelow(at, c)
		}
	})
}

// unfoldPath makes a path visible to Find in the mirror's manifests, and in some more.
func (m *Mirror) unfoldPath(rel string, more ...*scan.Node) {
	if m.folds.size > 0 {
		m.folds.unfoldPath(rel, m.checkout, m.wanted, m.had, m.last)
		m.folds.unfoldPath(rel, more...)
	}
}

// unfoldSince unfolds what has a file that is not older than a time, and adds the caches there to the plan's builds.
func (m *Mirror) unfoldSince(time int64, dir location, wanted, had *scan.Node) {
	for i := range wanted.Children {
		child := &wanted.Children[i]
		if !hasChildren(child) || isFolded(child) && foldOf(child).newest < time {
			continue
		}
		at, copied := dir.child(child.Name), had.ChildNear(i, child.Name)
		m.folds.unfold(child, copied)
		if at.in = m.enter(at.in, at.path, child, copied); at.in.kind == Built {
			m.synced.builds[at.path] = true
		} else {
			m.unfoldSince(time, at, child, copied)
		}
	}
}

// linksBelow lists the symlinks of a manifest. It unfolds nothing, since the next scan would have to read that.
func (m *Mirror) linksBelow(dir string, n *scan.Node) (links []string) {
	if isFolded(n) && foldOf(n).holds&aLink == 0 {
		return nil
	}
	children := m.folds.childrenOf(n)
	for i := range children {
		if child := &children[i]; len(child.Children) > 0 {
			links = append(links, m.linksBelow(scan.Join(dir, child.Name), child)...)
		} else if child.Storable() && !child.IsRegular() {
			links = append(links, scan.Join(dir, child.Name))
		}
	}
	return links
}

// watchPackages has the journal watch the installed packages on both sides, and decides whether Save folds them.
func (m *Mirror) watchPackages() {
	source := m.listing.Source
	if m.journal == nil {
		m.folds.size = 0 // all is unfolded
	}
	var roots []string
	if source.Journal != nil {
		roots = m.packagesBelow(location{path: "."}, m.wanted)
	}
	if len(roots) > 0 {
		packages, parents := scan.SetOf(roots), scan.Parents(roots)
		isWanted := func(dir string, _ *scan.Node) bool {
			return m.listing.followed[dir] == "" && (parents[dir] || packages.Covers(dir))
		}
		// A folded manifest has few nodes, but it stays folded only while a watcher runs, so none has to be started.
		scan.Watch(source.Journal, source.Root, m.checkout, isWanted)
		scan.Watch(source.Journal, m.tree, m.had, isWanted)
	}
	if m.folds.size > 0 || len(roots) > 0 && source.IsWatched() {
		m.foldRules = source.foldRules()
	}
	m.isUnsaved = m.isUnsaved || m.foldRules != m.meta.FoldRules || m.foldRules != "" && m.journal == nil
}

// packagesBelow lists the topmost directories of installed packages.
func (m *Mirror) packagesBelow(dir location, n *scan.Node) (roots []string) {
	for i := range n.Children {
		if child := &n.Children[i]; len(child.Children) > 0 {
			at := dir.child(child.Name)
			if at.in = m.enter(at.in, at.path, child); at.in.kind == Installed {
				roots = append(roots, at.path)
			} else if at.in.kind == Plain {
				roots = append(roots, m.packagesBelow(at, child)...)
			}
		}
	}
	return roots
}
