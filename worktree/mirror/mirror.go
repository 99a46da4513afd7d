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
)

// A mirror keeps these in its state directory.
const (
	wantedName   = "mirror-wanted"
	hadName      = "mirror-had"
	metadataName = "mirror-notes"
)

// Mirror is the ignored part of a worktree.
type Mirror struct {
	classifier
	tree, state string
	area        disk.Area
	// wanted lists the files that the last Sync was to copy, and had lists the tree after that Sync.
	wanted, had *scan.Node
	// isUnsaved is set when one of those two has changed.
	isUnsaved bool
	meta      metadata
	// savedMeta is the encoding of meta on disk, so that it is only written when it changes.
	savedMeta []byte

	// The rest is about this run.

	run     Run
	listing *Listing
	// checkout is the listing's manifest.
	checkout *scan.Node
	layers   []*Layer
	// resets is the journal's count when the layers were chosen.
	resets int
	// hasAllLayers is set when the tree has all that the next run would get, so that its outputs may be published.
	hasAllLayers bool
	// isInCheckout has the earlier runs whose outputs have been applied.
	isInCheckout map[string]bool
	// isHalfDone is set while the tree is neither as it was nor as it is wanted.
	isHalfDone bool
	// synced is what Sync has done, for [Retiming.Finish].
	synced *syncResult
	// last is the tree when the run was over.
	last *scan.Node
}

// metadata is stored under these field names.
type metadata struct {
	// Entries are the tree's topmost ignored paths. A task may have deleted some.
	Entries []string
	// Withheld are the files that were taken out of the cached tree, and were as Sync left them.
	Withheld []string
	Imported map[string]importCursor
	// LastBegan is when the last run with a build directory began.
	LastBegan int64
}

// New is the mirror of a tree that has nothing ignored yet. IsCache is true of the paths that the config
// declares as caches, and may be nil.
func New(tree, state string, isCache func(rel string) bool) *Mirror {
	return &Mirror{
		classifier: classifier{root: tree, isCache: isCache}, tree: tree, state: state,
		wanted: &scan.Node{}, had: &scan.Node{}, checkout: &scan.Node{}, isUnsaved: true,
		meta: metadata{Imported: map[string]importCursor{}},
	}
}

// Open reads what a mirror has kept in a state directory.
func Open(tree, state string, isCache func(rel string) bool) (*Mirror, error) {
	m := New(tree, state, isCache)
	m.isUnsaved = false
	var group errgroup.Group
	group.Go(func() (err error) { m.wanted, err = scan.Load(filepath.Join(state, wantedName)); return err })
	group.Go(func() (err error) { m.had, err = scan.Load(filepath.Join(state, hadName)); return err })
	var err error
	if m.savedMeta, err = os.ReadFile(filepath.Join(state, metadataName)); err == nil {
		err = gob.NewDecoder(bytes.NewReader(m.savedMeta)).Decode(&m.meta)
	}
	return m, errors.Join(err, group.Wait())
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
	var group errgroup.Group
	if m.isUnsaved {
		group.Go(func() error { return m.wanted.Write(filepath.Join(m.state, wantedName)) })
		group.Go(func() error { return m.had.Save(filepath.Join(m.state, hadName)) })
	}
	m.isUnsaved = false
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(m.meta)
	if err == nil && !bytes.Equal(data.Bytes(), m.savedMeta) {
		m.savedMeta = data.Bytes()
		err = disk.Write(filepath.Join(m.state, metadataName), m.savedMeta)
	}
	return errors.Join(err, group.Wait())
}

// Entries lists the tree's topmost ignored paths, sorted.
func (m *Mirror) Entries() []string { return m.meta.Entries }

// WithholdSecrets removes the dotenv files from a tree that is about to be cached. More are the paths of those
// with unusual names. Untracked are the user's files that git does not ignore.
func (m *Mirror) WithholdSecrets(more, untracked []string) error {
	named := scan.SetOf(more)
	var errs []error
	for _, rel := range untracked {
		_, viaSymlink := disk.SymlinkOnWay(m.tree, path.Dir(rel))
		if (isSecret(path.Base(rel)) || named[rel]) && !viaSymlink && scan.Lstat(m.tree+"/"+rel).IsRegular() {
			errs = append(errs, os.Remove(m.tree+"/"+rel))
		}
	}
	var visit func(dir string, now, had *scan.Node)
	visit = func(dir string, now, had *scan.Node) {
		for i := range now.Children {
			file := &now.Children[i]
			if file.Name == "node_modules" || file.Name == "site-packages" ||
				file.IsRegular() && !isSecret(file.Name) && len(named) == 0 {
				continue
			}
			rel, was := scan.Join(dir, file.Name), had.Child(file.Name)
			if hasChildren(file) {
				visit(rel, file, was)
			} else if file.IsRegular() && (isSecret(file.Name) || named[rel]) && disk.Exists(m.tree+"/"+rel) {
				makeWritable(filepath.Dir(m.tree + "/" + rel))
				errs = append(errs, os.Remove(m.tree+"/"+rel))
				if statOf(was) == file.Stat {
					m.meta.Withheld = append(m.meta.Withheld, rel)
				}
			}
		}
	}
	visit(".", cmp.Or(m.last, m.had), m.had)
	return errors.Join(errs...)
}

// Digest hashes the ignored files that the tree was given, apart from caches, and the targets of their links
// outside the tree.
func (m *Mirror) Digest(ctx context.Context) (string, error) {
	prints := fingerprinter{classifier: m.classifier}
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, prints.digest(location{path: "."}, m.wanted))
	links := m.had.Select(func(n *scan.Node) bool { return n.Storable() && !n.IsRegular() })
	for _, link := range links {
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
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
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
