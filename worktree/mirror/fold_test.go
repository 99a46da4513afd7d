package mirror

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// diskJournal watches everything, and reads its sums from the disk.
type diskJournal struct{}

func (diskJournal) Watch(string, []string, int) {}

func (diskJournal) Sums(root, dir string, _ scan.Trust) scan.Sums {
	outline, err := scan.Outline(root, []string{dir}, func(string, *scan.Node) bool { return true })
	if err != nil || len(outline.Children) == 0 {
		return nil
	}
	var sumOf func(n *scan.Node, sums scan.Sums) scan.Sum
	sumOf = func(n *scan.Node, sums scan.Sums) scan.Sum {
		sums["."] = n.OwnSum()
		for i := range n.Children {
			if child := &n.Children[i]; child.IsDir() {
				sums[child.Name] = sumOf(child, scan.Sums{})
				sums["."] = sums["."].With(child.Name, sums[child.Name])
			}
		}
		return sums["."]
	}
	sums := scan.Sums{}
	sumOf(&outline.Children[0], sums)
	return sums
}

// slot is a cached mirror with its own earlier runs.
type slot struct {
	*testing.T
	area        disk.Area
	tree, state string
	ended       int64
	m           *Mirror
}

func newSlot(t *testing.T) *slot {
	area, err := disk.MakeArea(filepath.Join(t.TempDir(), "slots"))
	require.NoError(t, err)
	s := &slot{T: t, area: area, tree: area.Path("tree"), state: area.Path("state")}
	require.NoError(t, os.Mkdir(s.tree, 0o700))
	require.NoError(t, os.Mkdir(s.state, 0o700))
	return s
}

func (s *slot) sync(source Source, run string) (err error) {
	if s.m = New(s.tree, s.state, nil); s.ended > 0 {
		if s.m, err = Open(s.tree, s.state, nil); err != nil {
			return err
		}
	}
	began, err := scan.Now(s.state)
	require.NoError(s, err)
	times, err := Timeline{
		Tree: s.tree, State: s.state, Tracked: &scan.Node{}, Originals: &scan.Node{}, BuiltUntil: s.ended,
	}.Begin()
	require.NoError(s, err)
	list := s.m.Lister(source)
	_, err = s.m.Sync(s.Context(), Update{
		Listing: func() (*Listing, error) { return list(s.Context()) }, Tracked: &scan.Node{}, Area: s.area,
		Run: Run{
			Earlier: Earlier{Run: run, Key: "task"}, Began: int64(began), Cache: CacheOf(s.area, source.Root, false),
			Status: func(string) RunStatus { return RunStatus{} }, Unignored: func([]string) []string { return nil },
		},
	})
	if err != nil {
		return err
	}
	_, err = times.Finish(s.m)
	require.NoError(s, err)
	return s.m.Save()
}

// finish ends a run, and describes its outputs.
func (s *slot) finish(publishes bool) (outputs []string) {
	changes, err := s.m.Changes(nil, s.m.run.Began)
	require.NoError(s, err)
	layer := Layer{Copies: s.area.Path("copies", s.m.run.Run), Files: changes.Outputs}
	for _, o := range changes.Outputs {
		seen := newFingerprinter(s.m.listing).fingerprint(o)
		if !o.Now.IsDir() {
			outputs = append(outputs, fmt.Sprint(o.Path, o.Kind, o.Root, o.IsDeleted(), o.Was.Inode, seen))
		}
		if o.NeedsCopy() {
			to := s.m.run.Cache.contentOf(&Layer{Earlier: s.m.run.Earlier, Copies: layer.Copies}, o)
			require.NoError(s, CopyTree(s.Context(), s.tree+"/"+o.Path, to))
		}
	}
	if publishes {
		require.NoError(s, s.m.Publish(s.Context(), layer, changes, "", func() error { return nil }))
	}
	require.NoError(s, s.m.WithholdSecrets(nil, nil))
	require.NoError(s, s.m.Save())
	s.ended = time.Now().UnixNano()
	return outputs
}

// recovered lists the files that would be found if the run died now.
func (s *slot) recovered(source Source) (paths []string) {
	changes, err := Recover(s.tree, s.state, source.Root, source.Entries, nil).Changes(nil, s.m.run.Began)
	require.NoError(s, err)
	for _, o := range changes.Outputs {
		if !o.Now.IsDir() {
			paths = append(paths, o.Path)
		}
	}
	return paths
}

// digest is what a memo takes of the checkout's own files. Those of a layer have an inode in each tree.
func (s *slot) digest() string {
	if len(s.m.synced.layered) > 0 {
		return ""
	}
	digest, err := s.m.Digest(s.Context())
	require.NoError(s, err)
	return digest
}

// files describes the tree, and says of each file whether it has been given a later time than the checkout's.
func (s *slot) files(checkout string) (files []string) {
	top, err := scan.Take(s.Context(), s.tree)
	require.NoError(s, err)
	top.Walk(".", func(dir string, n *scan.Node) {
		rel, content := scan.Join(dir, n.Name), []byte(nil)
		if n.IsRegular() {
			content, _ = os.ReadFile(s.tree + "/" + rel)
			content = fmt.Append(content, n.MTime == scan.Lstat(checkout+"/"+rel).MTime)
		}
		files = append(files, fmt.Sprintf("%s %o %s", rel, n.Mode, content))
	})
	return files
}

func writeFile(root, rel, content string) {
	_ = os.MkdirAll(filepath.Join(root, path.Dir(rel)), 0o777) // a file may be in the way
	_ = os.WriteFile(filepath.Join(root, rel), []byte(content), 0o666)
}

// randomEdit does the same in each root that has the same files.
func randomEdit(random *rand.Rand) func(root string) {
	pick := func(names ...string) string { return names[random.IntN(len(names))] }
	dir := pick("node_modules", "node_modules", "env/lib", "env", "out")
	for range random.IntN(4) {
		dir += "/" + pick("a", "a", "b", "b", "c", "__pycache__", ".vite")
	}
	file := dir + "/" + pick("x", "x", "y", "y", "z", ".env", "s.tsbuildinfo")
	content, kind := fmt.Sprint(random.Int()), random.IntN(24)
	return func(root string) {
		switch kind {
		case 0, 1:
			if strings.Contains(dir, "/") {
				_ = os.RemoveAll(root + "/" + dir)
			}
		case 2, 3:
			_ = os.Remove(root + "/" + file)
		case 4:
			_ = os.Symlink("/dev/null", root+"/"+dir+"/link")
		case 5:
			_ = os.Chmod(root+"/"+file, 0o700)
		case 6:
			if os.Remove(root+"/env/pyvenv.cfg") != nil {
				writeFile(root, "env/pyvenv.cfg", content)
			}
		case 7:
			writeFile(root, dir+"/a/CACHEDIR.TAG", content)
		case 8:
			writeFile(root, file, content)
			_ = disk.SetTime(root+"/"+file, 1e18)
		default:
			writeFile(root, file, content)
		}
	}
}

func newCheckout(t *testing.T) Source {
	root := t.TempDir()
	writeFile(root, "env/pyvenv.cfg", "")
	for _, top := range []string{"node_modules", "env/lib", "out"} {
		for _, rel := range []string{"a/a/x", "a/b/y", "a/x", "b/a/a/x", "b/b/x", "b/__pycache__/x", "c/.env", "x"} {
			writeFile(root, top+"/"+rel, rel)
		}
	}
	return Source{Root: root, Entries: []string{"env", "node_modules", "out"}, Journal: diskJournal{}}
}

func TestAJournalChangesNothingInAMirror(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random, source := rand.New(rand.NewPCG(seed, 0)), newCheckout(t)
			plain, folded := newSlot(t), newSlot(t)
			for step := range 20 {
				for range random.IntN(3) {
					randomEdit(random)(source.Root)
				}
				if step > 0 { // in both trees, whatever is retimed must get a later time than it has in the checkout
					plain.ended = time.Now().UnixNano()
					folded.ended = plain.ended
				}
				with, without, run := source, source, fmt.Sprint(step)
				switch random.IntN(12) {
				case 0:
					with.Journal = nil
				case 1:
					with.Rules, with.Excludes = "no y", func(rel string) bool { return path.Base(rel) == "y" }
				}
				without.Journal, without.Excludes = nil, with.Excludes
				require.NoError(t, plain.sync(without, run))
				require.NoError(t, folded.sync(with, run))
				require.Equal(t, plain.files(source.Root), folded.files(source.Root), run)
				require.Equal(t, plain.m.linksBelow(".", plain.m.had), folded.m.linksBelow(".", folded.m.had), run)
				require.Equal(t, plain.digest(), folded.digest(), run)
				for range random.IntN(3) {
					change := randomEdit(random)
					change(plain.tree)
					change(folded.tree)
				}
				require.Equal(t, plain.recovered(source), folded.recovered(source), run)
				publishes := random.IntN(3) == 0
				require.Equal(t, plain.finish(publishes), folded.finish(publishes), run)
				require.Equal(t, plain.files(source.Root), folded.files(source.Root), run)
			}
		})
	}
}

func TestUnchangedPackagesAreNotLoaded(t *testing.T) {
	source, s := newCheckout(t), newSlot(t)
	for step := range 3 {
		require.NoError(t, s.sync(source, fmt.Sprint(step)))
		writeFile(s.tree, "node_modules/.vite/x", fmt.Sprint(step))
		require.Empty(t, s.finish(true))
	}
	for _, manifest := range []*scan.Node{s.m.checkout, s.m.wanted, s.m.had, s.m.last} {
		for _, dir := range []string{"node_modules/a", "node_modules/b"} {
			require.True(t, isFolded(manifest.Find(dir)), dir)
		}
		require.NotNil(t, manifest.Find("out/a/a/x"))
	}
}

func TestDamagedFoldsGiveNoWrongResult(t *testing.T) {
	source, s := newCheckout(t), newSlot(t)
	for step := range 2 {
		require.NoError(t, s.sync(source, fmt.Sprint(step)))
		s.finish(false)
	}
	require.NoError(t, s.sync(source, "2"))
	require.NoError(t, os.WriteFile(s.m.folds.path, make([]byte, s.m.folds.size), 0o600))
	writeFile(s.tree, "node_modules/a/a/x", "written")
	changes, err := s.m.Changes(nil, s.m.run.Began)
	require.NoError(t, err)
	written := Layer{Files: changes.Outputs}
	require.NotNil(t, written.find("node_modules/a/a/x"))
	require.NotNil(t, written.find("node_modules/b/b/x"))
	require.ErrorContains(t, s.m.Save(), "is damaged")
	require.ErrorContains(t, s.sync(source, "3"), "has changed")
}

func TestNamesAreOnlyReadWhereADirectoryHasChanged(t *testing.T) {
	source, s := newCheckout(t), newSlot(t)
	source.Journal = nil
	require.NoError(t, s.sync(source, "0"))
	s.finish(false)
	_, err := scan.After(s.state, scan.Moment(s.ended))
	require.NoError(t, err)
	require.NoError(t, s.sync(source, "1"))

	// Only a scan that reads the names can find what the manifest has lost.
	s.m.had.Find("node_modules/b/b").Children = nil
	before := scan.Lstat(s.tree + "/node_modules/a/a")
	writeFile(s.tree, "node_modules/a/a/new", "")
	require.NoError(t, disk.SetTime(s.tree+"/node_modules/a/a", before.MTime))
	writeFile(s.tree, "node_modules/a/b/y", "written")
	changes, err := s.m.Changes(nil, s.m.run.Began)
	require.NoError(t, err)
	var written []string
	for _, output := range changes.Outputs {
		written = append(written, output.Path)
	}
	require.Equal(t, []string{"node_modules/a/a/new", "node_modules/a/b/y"}, written)
}
