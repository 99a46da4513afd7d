package mirror

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// A mirror keeps these in its state directory.
const (
	wantedName   = "mirror-wanted"
	hadName      = "mirror-had"
	metadataName = "mirror-notes"
	foldsName    = "mirror-folds"
	// foldedHadName takes the place of hadName, so that a release which knows no folds finds no state.
	foldedHadName = "mirror-had-folded"
)

// Mirror is the ignored part of a worktree.
type Mirror struct {
	classifier
	tree, state string
	area        disk.Area
	// wanted lists the files that the last Sync was to copy, and had lists the tree after that Sync. A
	// directory that has a change time in had has all its names there.
	wanted, had *scan.Node
	// folds has what is in their folded directories.
	folds *foldStore
	// isUnsaved is set when one of those two has changed.
	isUnsaved bool
	meta      metadata
	// savedMeta is the encoding of meta on disk, so that it is only written when it changes.
	savedMeta []byte

	// The rest is about this run.

	run     Run
	listing *Listing
	// journal is set when folded directories may stay so. FoldRules is empty if Save is not to fold any.
	journal   scan.Journal
	foldRules string
	// checkout is the listing's manifest.
	checkout *scan.Node
	layers   []*Layer
	// resets is the layerList's count when the layers were chosen.
	resets int
	// hasAllLayers is set when the tree has all that the next run would get, so that its outputs may be published.
	hasAllLayers bool
	// isInCheckout has the earlier runs whose outputs have been applied.
	isInCheckout map[string]bool
	// isHalfDone is set while the tree is neither as it was nor as it is wanted.
	isHalfDone bool
	// synced is what Sync has done, for [Retiming.Finish].
	synced *syncResult
	// outdated are the programs whose times OutdatePrograms has set.
	outdated []scan.Entry
	// last is the tree when the run was over.
	last *scan.Node
}

// metadata is stored under these field names.
type metadata struct {
	// Entries are the tree's topmost ignored paths. A task may have deleted some.
	Entries []string
	// Withheld are the files that were taken out of the cached tree, and were as Sync left them.
	Withheld []string
	// Dropped are the paths of build directories and caches for which the tree's own version does not count: those
	// that were deleted when the tree moved, and the last run's build state.
	Dropped  []string
	Imported map[string]importCursor
	// LastBegan is when the last run with a build directory began.
	LastBegan int64
	// FoldRules are the settings under which the manifests were folded, and empty if they are not. Folds is the
	// identity of the foldStore, and FirstFoldsSize the size with which it began.
	FoldRules      string
	Folds          scan.Stat
	FirstFoldsSize int64
}

// New is the mirror of a tree that has nothing ignored yet. IsCache is true of the paths that the config
// declares as caches, and may be nil.
func New(tree, state string, isCache func(rel string) bool) *Mirror {
	return &Mirror{
		classifier: classifier{root: tree, isCache: isCache}, tree: tree, state: state,
		wanted: &scan.Node{}, had: &scan.Node{}, checkout: &scan.Node{}, isUnsaved: true,
		meta: metadata{Imported: map[string]importCursor{}}, folds: &foldStore{path: filepath.Join(state, foldsName)},
	}
}

// Open reads what a mirror has kept in a state directory.
func Open(tree, state string, isCache func(rel string) bool) (*Mirror, error) {
	m := New(tree, state, isCache)
	m.isUnsaved = false
	var err error
	if m.savedMeta, err = os.ReadFile(filepath.Join(state, metadataName)); err == nil {
		err = gob.NewDecoder(bytes.NewReader(m.savedMeta)).Decode(&m.meta)
	}
	if m.folds.size = m.meta.Folds.Size; m.meta.FoldRules != "" && scan.Lstat(m.folds.path) != m.meta.Folds {
		err = fmt.Errorf("%s has changed", m.folds.path)
	}
	var group errgroup.Group
	group.Go(func() (err error) { m.wanted, err = scan.Load(filepath.Join(state, wantedName)); return err })
	group.Go(func() (err error) { m.had, err = scan.Load(m.hadFile()); return err })
	return m, errors.Join(err, group.Wait())
}

func (m *Mirror) hadFile() string {
	if m.meta.FoldRules != "" {
		return filepath.Join(m.state, foldedHadName)
	}
	return filepath.Join(m.state, hadName)
}

// Recover is the mirror of a run whose owner has died, for Changes alone. If its state is
// lost, every file counts as written.
func Recover(tree, state, checkout string, entries []string, isCache func(rel string) bool) *Mirror {
	m, err := Open(tree, state, isCache)
	if err != nil {
		m = New(tree, state, isCache)
		listing, _ := Source{Root: checkout, Entries: entries}.List(context.Background())
		m.wanted = listing.top
	}
	m.checkout, m.meta.Entries = m.wanted, entries
	return m
}

// Save stores the state that Open reads.
func (m *Mirror) Save() error {
	if m.isUnsaved {
		if err := m.saveManifests(); err != nil {
			return err
		}
	}
	m.isUnsaved = false
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(m.meta)
	if err == nil && !bytes.Equal(data.Bytes(), m.savedMeta) {
		m.savedMeta = data.Bytes()
		err = disk.Write(filepath.Join(m.state, metadataName), m.savedMeta)
	}
	return errors.Join(err, m.folds.failure())
}

func (m *Mirror) saveManifests() (err error) {
	if (m.foldRules == "") != (m.meta.FoldRules == "") {
		if err = os.Remove(m.hadFile()); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		_ = os.Remove(m.folds.path) // no manifest refers to it
	}
	m.meta.FoldRules, m.meta.Folds = m.foldRules, scan.Stat{}
	wanted, had := m.wanted, m.had
	if m.foldRules != "" {
		if wanted, had, err = m.folded(); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.Go(func() error { return wanted.Write(filepath.Join(m.state, wantedName)) })
	if err = had.Write(m.hadFile()); err == nil {
		// A later write must show, also to a file that has just been folded.
		_, err = scan.After(m.hadFile(), scan.Moment(m.had.LastChange()))
	}
	return errors.Join(err, group.Wait())
}

// MarkDropped has the next Sync of a cached mirror copy some deleted paths again, even if they hold what was built.
func MarkDropped(state string, paths []string) error {
	var meta metadata
	file := filepath.Join(state, metadataName)
	if err := disk.ReadGob(file, &meta); err != nil {
		return err
	}
	meta.Dropped = append(meta.Dropped, paths...)
	return disk.WriteGob(file, meta)
}

// Entries lists the tree's topmost ignored paths, sorted.
func (m *Mirror) Entries() []string { return m.meta.Entries }

// WithholdSecrets removes the dotenv files from a tree that is about to be cached. More are the paths of those
// with unusual names. Untracked are the user's files that git does not ignore.
func (m *Mirror) WithholdSecrets(more, untracked []string) error {
	named := scan.SetOf(more)
	isSecret := func(rel string) bool { return deps.IsDotenv(path.Base(rel)) || named[rel] }
	var errs []error
	for _, rel := range untracked {
		if isSecret(rel) && !disk.IsBehindSymlink(m.tree, rel) && scan.Lstat(m.tree+"/"+rel).IsRegular() {
			errs = append(errs, os.Remove(m.tree+"/"+rel))
		}
	}
	for _, rel := range more {
		m.unfoldPath(rel)
	}
	var visit func(dir string, now, had *scan.Node)
	visit = func(dir string, now, had *scan.Node) {
		if !isFolded(now) || foldOf(now).holds&aSecret != 0 {
			m.folds.unfold(now, had)
		}
		for i := range now.Children {
			file := &now.Children[i]
			if file.Name == "node_modules" || file.Name == "site-packages" ||
				file.IsRegular() && !deps.IsDotenv(file.Name) && len(named) == 0 {
				continue
			}
			rel, was := scan.Join(dir, file.Name), had.Child(file.Name)
			if hasChildren(file) {
				visit(rel, file, was)
			} else if file.IsRegular() && isSecret(rel) && disk.Exists(m.tree+"/"+rel) {
				makeWritable(filepath.Dir(m.tree + "/" + rel))
				errs = append(errs, os.Remove(m.tree+"/"+rel))
				if statOf(was) == file.Stat {
					m.meta.Withheld = append(m.meta.Withheld, rel)
				}
			}
		}
	}
	visit(".", cmp.Or(m.last, m.had), m.had)
	return errors.Join(append(errs, m.folds.failure())...)
}

// Digest hashes the ignored files that the tree was given, apart from caches, and the targets of their links
// outside the tree.
func (m *Mirror) Digest(ctx context.Context) (string, error) {
	fingerprints := fingerprinter{classifier: m.classifier}
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, fingerprints.digest(location{path: "."}, m.wanted))
	for _, link := range m.linksBelow(".", m.had) {
		target := disk.Resolve(m.tree + "/" + link)
		if disk.Within(m.tree, target) {
			continue
		}
		files, err := scan.Below(ctx, filepath.Dir(target), []string{filepath.Base(target)})
		if err != nil {
			return "", err
		}
		_, _ = fmt.Fprintln(sum, link, target, files)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), m.folds.failure()
}

// Mentions reports whether an ignored file outside packages and build directories contains a text. It is true once
// ctx has ended.
func (m *Mirror) Mentions(ctx context.Context, text string) bool {
	return slices.ContainsFunc(m.had.Select((*scan.Node).IsRegular), func(rel string) bool {
		return ctx.Err() != nil || m.scopeOf(path.Dir(rel), m.had).kind == Plain && disk.Mentions(m.tree+"/"+rel, text)
	})
}

// IsHalfDone reports whether a Sync has failed after it began to write.
func (m *Mirror) IsHalfDone() bool { return m.isHalfDone }

// HasShared reports whether the tree has a link to a live path of the checkout.
func (m *Mirror) HasShared() bool { return len(m.listing.shared) > 0 }

// Stubs lists the programs that fail when they are used, since they have another tree's path compiled in.
func (m *Mirror) Stubs() []string {
	return m.had.Select(func(n *scan.Node) bool { return IsStub(n.Stat) })
}
