package mirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// Update holds the inputs of [Mirror.Sync].
type Update struct {
	Run Run
	// Listing waits for the scan of the checkout.
	Listing func() (*Listing, error)
	// Tracked is the manifest of the tree's other files. Backdated are those of them that have
	// changed, as the checkout has them.
	Tracked   *scan.Node
	Backdated []scan.Entry
	// Area is where the tree is.
	Area disk.Area
}

// syncResult is what [Retiming.Finish] needs to know about a Sync.
type syncResult struct {
	plan
	layered  map[string]layerFile
	imported map[string]importedFile
}

type layerFile struct {
	*Output
	layer *Layer
}

// Sync makes the tree's ignored files equal to the checkout's, overlaid with the layers that count. It returns
// notices for the user. After an [OlderCopyError] nothing has changed. [Retiming.Finish] must follow.
func (m *Mirror) Sync(ctx context.Context, u Update) (notices []string, err error) {
	isTracked := func(entry string) bool { return !isUntrackedPath(u.Tracked, entry) }
	m.meta.Entries = slices.DeleteFunc(m.meta.Entries, isTracked)
	have, err := m.listEntries(ctx, m.meta.Entries)
	if err != nil {
		return nil, err
	}
	if m.listing, err = u.Listing(); err != nil {
		return nil, err
	}
	m.run, m.area, m.checkout = u.Run, u.Area, m.listing.top
	m.align(m.checkout, have)
	if err = cmp.Or(m.folds.failure(), m.checkReadable()); err != nil {
		return nil, err
	}
	// While the lock is held, no run that ends deletes the files of a layer that it has inherited.
	unlock := func() {}
	if m.run.Use != Off {
		if unlock, err = m.run.Cache.lock(ctx); err != nil {
			return nil, err
		}
		unlock = sync.OnceFunc(unlock)
		defer unlock()
		if notices, err = m.loadLayers(ctx, u, have); err != nil {
			return nil, err
		}
	}
	done := &syncResult{}
	if m.hasAllLayers {
		done.imported, err = m.importBuilds(ctx, newFingerprinter(m.listing), u.Tracked, have)
	}
	if err == nil && len(done.imported) > 0 {
		have, err = m.listEntries(ctx, m.meta.Entries)
	}
	if err != nil {
		m.isHalfDone = true
		return nil, err
	}
	var want *scan.Node
	want, done.layered = m.overlay(u.Tracked)
	m.align(want, have)
	if err = m.folds.failure(); err != nil {
		return nil, err
	}
	rules := planner{
		classifier: m.classifier, withheld: scan.SetOf(m.meta.Withheld), imported: done.imported,
		restoresBuilds: len(notices) > 0 || m.run.Use == Bypass, began: m.run.Began,
		dropped: scan.SetOf(m.meta.Dropped),
	}
	done.plan, err = m.update(ctx, rules, want, have, done.layered, unlock)
	if m.synced = done; err == nil {
		m.watchPackages()
	}
	return notices, err
}

func (m *Mirror) checkReadable() error {
	for _, dir := range slices.Sorted(maps.Keys(m.listing.unreadable)) {
		if m.scopeOf(dir, m.checkout).kind != Built {
			return unreadable(dir)
		}
	}
	return nil
}

// overlay is the checkout's manifest with the layers, and without what would replace a tracked file.
func (m *Mirror) overlay(tracked *scan.Node) (want *scan.Node, layered map[string]layerFile) {
	e := edit(m.checkout)
	for _, entry := range entriesOf(".", m.checkout) {
		if !isUntrackedPath(tracked, entry) {
			e.remove(entry)
		}
	}
	layered = map[string]layerFile{}
	var deleted []*Output
	for _, layer := range m.layers {
		for i := range layer.Files {
			file := &layer.Files[i]
			present := statOf(e.top.Find(file.Path))
			switch {
			case !isUntrackedPath(tracked, file.Path) || m.listing.shared.Covers(file.Path):
			case file.IsDeleted():
				deleted = append(deleted, file)
			case !file.Now.IsDir():
				*e.node(file.Path) = scan.Node{Name: path.Base(file.Path), Stat: file.Now}
				layered[file.Path] = layerFile{file, layer}
			case !present.IsDir() || present.MTime < file.Began:
				e.directory(file.Path).Stat = file.Now
				layered[file.Path] = layerFile{file, layer}
			}
		}
	}
	// A directory stays if anything in it does.
	slices.SortFunc(deleted, func(a, b *Output) int { return byPath(*b, *a) })
	for _, file := range deleted {
		if len(childrenOf(e.top.Find(file.Path))) == 0 {
			e.remove(file.Path)
		}
	}
	return &e.top, layered
}

// update changes the tree from have to want. It calls release once it no longer needs the layers' files.
func (m *Mirror) update(
	ctx context.Context, rules planner, want, have *scan.Node, layered map[string]layerFile, release func(),
) (plan, error) {
	fromCheckout := m.listing.relocationFor(m.tree)
	originOf := func(rel string) origin {
		if file, isLayered := layered[rel]; isLayered && !file.Same {
			content := m.run.Cache.contentOf(file.layer, *file.Output)
			return origin{path: content, Relocation: FromWorktree(file.layer.Tree, m.tree)}
		}
		return origin{path: m.listing.pathOf(rel), Relocation: fromCheckout(rel), isShared: m.listing.shared[rel]}
	}
	var t *transfer
	var result *scan.Node
	for isPlanned := false; !isPlanned; {
		p := rules
		p.builds, result = scan.Set{}, &scan.Node{}
		p.walk(location{path: "."}, versions{want: want, have: have, wanted: m.wanted, had: m.had}, result)
		t = m.newTransfer(p.plan, originOf)
		leftOut, err := t.reserveSpace()
		if err != nil {
			return plan{}, err
		}
		want, isPlanned = m.without(want, leftOut), len(leftOut) == 0
	}
	var ofLayers, ofCheckout []fileStep
	var lastChange int64
	for _, step := range t.files {
		if _, isLayered := layered[step.path]; isLayered {
			ofLayers = append(ofLayers, step)
		} else {
			ofCheckout, lastChange = append(ofCheckout, step), max(lastChange, step.want.CTime)
		}
	}
	m.isHalfDone = true
	err := t.prepare(ctx)
	if err == nil {
		err = t.copyFiles(ctx, ofLayers)
	}
	release()
	if err == nil && len(ofCheckout) > 0 {
		waitForClock(lastChange)
		err = t.copyFiles(ctx, ofCheckout)
	}
	if err = cmp.Or(err, t.finish()); err != nil {
		return plan{}, err
	}
	m.isUnsaved = m.isUnsaved || !isEqual(want, m.wanted) || !isEqual(result, m.had)
	m.wanted, m.had, m.isHalfDone = want, result, false
	m.meta.Entries, m.meta.Withheld, m.meta.Dropped = entriesOf(".", result), nil, nil
	return t.plan, nil
}

// without takes the checkout's version of some build directories out of a manifest.
func (m *Mirror) without(want *scan.Node, builds scan.Set) *scan.Node {
	e := edit(want)
	for dir := range builds {
		e.remove(dir)
		wanted := edit(m.wanted) // or it would seem that the user has deleted it
		wanted.remove(dir)
		m.wanted = &wanted.top
	}
	return &e.top
}

func (m *Mirror) newTransfer(p plan, originOf func(string) origin) *transfer {
	return &transfer{
		plan: p, tree: m.tree, area: m.area, originOf: originOf, budget: newBudget(m.listing.Limit, m.tree),
		progress: m.listing.Progress, shown: time.Now(),
	}
}

func isEqual(a, b *scan.Node) bool {
	isSame := a.Stat == b.Stat && a.Name == b.Name && len(a.Children) == len(b.Children)
	for i := 0; isSame && i < len(a.Children); i++ {
		isSame = isEqual(&a.Children[i], &b.Children[i])
	}
	return isSame
}

// waitForClock returns once a file with this change time cannot be written again and keep it.
func waitForClock(changed int64) {
	tick := 12 * time.Millisecond
	if changed%second == 0 {
		tick += time.Second
	}
	time.Sleep(min(tick, time.Until(time.Unix(0, changed).Add(tick))))
}

// Copy makes some paths of a clean worktree exact copies of the checkout's. With a state directory,
// it copies only what has changed on either side since the last time.
func Copy(ctx context.Context, source Source, tree, state string, area disk.Area) error {
	m, err := Open(tree, state, nil)
	if err != nil || state == "" {
		m = New(tree, state, nil)
	}
	if m.listing, err = source.List(ctx); err != nil {
		return err
	}
	m.exact, m.area, m.checkout = true, area, m.listing.top
	have, err := m.listEntries(ctx, source.Entries)
	if err = cmp.Or(err, m.checkReadable()); err != nil {
		return err
	}
	_, err = m.update(ctx, planner{classifier: m.classifier}, m.checkout, have, nil, func() {})
	if err != nil || state == "" {
		return err
	}
	return errors.Join(os.MkdirAll(state, 0o700), m.Save())
}
