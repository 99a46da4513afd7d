package mirror

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
	"devtask/worktree/deps"
)

// CachesName is the directory, beside a repository's slots, that has a Cache for each checkout.
const CachesName = ".earlier-runs"

// Cache lists the outputs of a checkout's earlier runs, for all of its mirrors. It holds copies of the installed
// packages among them. The other outputs are in their runs' directories.
type Cache struct {
	area disk.Area
	dir  string
}

// CacheOf is the cache of a checkout. Jailed runs have one of their own.
func CacheOf(slots disk.Area, checkout string, jail bool) Cache {
	key := sha256.Sum256(fmt.Append(nil, checkout, jail))
	return Cache{area: slots, dir: slots.Path(CachesName, fmt.Sprintf("%x", key[:8]))}
}

// A cache's directory holds these.
const (
	layersName   = "layers"
	packagesName = "packages"
	buildsName   = "builds"
)

// Packages is where the installed packages among this run's outputs are copied to. It is empty for
// a run that has no cache.
func (m *Mirror) Packages() string {
	if m.run.Cache.dir == "" {
		return ""
	}
	return m.run.Cache.packagesOf(m.run.Run)
}

// packagesOf is where the installed packages among a run's outputs are copied to.
func (c Cache) packagesOf(run string) string { return filepath.Join(c.dir, packagesName, run) }

// Earlier is a run whose outputs another one had.
type Earlier = checkout.Earlier

// Layer is the outputs of one run, with those that it inherited. It is stored under these field names.
type Layer struct {
	Earlier
	Began  int64
	Passed bool
	// Changed names some of the files that the run changed, and that are not ignored.
	Changed []string
	// BuiltOn has the latest run of each task whose outputs it had, directly or not.
	BuiltOn []Earlier
	// Tree is the worktree that its files may name. Copies has their content, but for the packages.
	Tree, Copies string
	Files        []Output

	// IsPending is set until a run has found that it counts. From then on Overwrote says
	// whether it has taken the place of another layer's files.
	IsPending, Overwrote bool
	// HadBuildState is set when its run wrote a build state file, such as .tsbuildinfo. IsPartial is set when some
	// of its files were removed in favour of the user's older ones.
	HadBuildState, IsPartial bool
	// Doubt, if set, is a reason to drop it.
	Doubt string
}

// find returns nil if the layer does not have the path.
func (l *Layer) find(rel string) *Output {
	if i, found := slices.BinarySearchFunc(l.Files, Output{Path: rel}, byPath); found {
		return &l.Files[i]
	}
	return nil
}

// differs reports whether the layer changes any content, and not only times.
func (l *Layer) differs() bool { return slices.ContainsFunc(l.Files, Output.Differs) }

func (c Cache) contentOf(l *Layer, file Output) string {
	if file.Kind == Installed {
		return c.packagesOf(l.Run) + "/" + file.Path
	}
	return l.Copies + "/" + file.Path
}

// layerList is what a cache stores. No two layers that count have the same path.
type layerList struct {
	// Resets counts how often layers that runs have had were dropped.
	Resets int
	// IgnoreRules is the digest of the rules under which the layers' files were last found to be ignored.
	IgnoreRules string
	Layers      []*Layer
}

func (c Cache) lock(ctx context.Context) (unlock func(), err error) {
	if err = os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, err
	}
	_ = disk.Touch(c.dir) // if that fails, a sweep may take the cache for idle
	return disk.Lock(ctx, filepath.Join(c.dir, "lock"))
}

// load needs the lock. A list that is damaged comes back empty.
func (c Cache) load() (j *layerList, isDamaged bool) {
	j = &layerList{}
	if err := disk.ReadGob(filepath.Join(c.dir, layersName), j); err != nil {
		return &layerList{}, !errors.Is(err, fs.ErrNotExist)
	}
	return j, false
}

// store needs the lock. It deletes the packages that no layer has any more.
func (c Cache) store(j *layerList) error {
	if err := disk.WriteGob(filepath.Join(c.dir, layersName), j); err != nil {
		return err
	}
	// Those of a run that has just ended may be about to be listed, or applied.
	const grace = 10 * time.Minute
	for _, entry := range disk.List(filepath.Join(c.dir, packagesName)) {
		isListed := slices.ContainsFunc(j.Layers, func(l *Layer) bool { return l.Run == entry.Name() })
		if info, err := entry.Info(); err == nil && !isListed && time.Since(info.ModTime()) > grace {
			_ = c.area.Discard(c.packagesOf(entry.Name())) // the next store tries again
		}
	}
	return nil
}

// activate makes a pending layer count. If another layer has one of its paths, the run that began later keeps that
// path.
func (j *layerList) activate(layer *Layer) {
	layer.IsPending = false
	for _, other := range j.Layers {
		if other == layer || other.IsPending {
			continue
		}
		ours, theirs := scan.Set{}, scan.Set{}
		for _, file := range layer.Files {
			if rival := other.find(file.Path); rival != nil && rival.Began > file.Began {
				ours[file.Path] = true
			} else if rival != nil {
				theirs[file.Path] = true
				layer.Overwrote = layer.Overwrote || rival.Differs()
			}
		}
		// If two runs overlapped, a file and its companions must all come from one of them.
		overlapped := !slices.Contains(layer.BuiltOn, other.Earlier)
		if overlapped {
			resolveCompanions(layer, other, ours, theirs)
			resolveCompanions(other, layer, theirs, ours)
		}
		layer.removePaths(ours, overlapped)
		other.removePaths(theirs, overlapped && other.differs())
	}
}

func (j *layerList) dropEmpty() {
	j.Layers = slices.DeleteFunc(j.Layers, func(l *Layer) bool { return len(l.Files) == 0 })
}

// Publish calls keep, and then offers the changes of a finished run to later runs. The caller fills in the layer's
// Passed, Changed, Copies and Files. Keep may take over the copies of the Inheritances, since no other run reads
// them meanwhile.
func (m *Mirror) Publish(ctx context.Context, layer Layer, changes Changes, cachedDir string, keep func() error) error {
	if !m.hasAllLayers {
		layer.Files = nil
	}
	if m.run.Use == Off || m.run.Use == ReadOnly || m.listing == nil || len(layer.Files)+len(changes.builds) == 0 {
		return keep()
	}
	unlock, err := m.run.Cache.lock(ctx)
	if err == nil {
		defer unlock()
	}
	if keepErr := keep(); keepErr != nil {
		return keepErr
	}
	if err == nil {
		err = m.publish(layer, changes, cachedDir)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotPublished, err)
	}
	return nil
}

// DisablePublishing keeps the run's outputs from later runs, and leaves those of earlier ones in force.
func (m *Mirror) DisablePublishing() { m.run.Use, m.hasAllLayers = ReadOnly, false }

// ErrNotPublished means that a run's outputs are kept, and later runs will not have them.
var ErrNotPublished = errors.New("later runs will not have its ignored files")

func (m *Mirror) publish(layer Layer, changes Changes, cachedDir string) (err error) {
	run := m.run
	j, _ := run.Cache.load()
	isOutdated := len(m.layers) > 0 && j.Resets != m.resets
	fingerprints := newFingerprinter(m.listing)
	sharesBuilds := m.hasAllLayers && len(layer.Changed) == 0 && !isOutdated
	err = m.publishBuilds(changes.builds, fingerprints, cachedDir, sharesBuilds)
	layer.Files = slices.DeleteFunc(slices.Clone(layer.Files), func(o Output) bool { return o.Kind > Installed })
	if len(layer.Files) == 0 {
		return err
	}
	for i := range layer.Files {
		layer.Files[i].Seen = fingerprints.fingerprint(layer.Files[i])
		layer.HadBuildState = layer.HadBuildState || deps.IsBuildState(layer.Files[i].Path)
	}
	layer.Earlier, layer.Began, layer.Tree, layer.BuiltOn = run.Earlier, run.Began, m.tree, m.BuiltOn()
	layer.IsPending = true
	j.Layers = append(j.Layers, &layer)
	if isOutdated {
		layer.Doubt = "it built on files that were dropped while it ran"
	} else if len(layer.Changed) == 0 {
		j.activate(&layer)
		j.dropEmpty()
	}
	if j.IgnoreRules != run.IgnoreRules {
		j.IgnoreRules = ""
	}
	if len(j.Layers) == 1 {
		j.IgnoreRules = run.IgnoreRules
	}
	return errors.Join(err, run.Cache.store(j))
}

// Earlier lists the runs whose outputs the tree began with.
func (m *Mirror) Earlier() (runs []Earlier) {
	for _, layer := range m.layers {
		if layer.differs() {
			runs = append(runs, layer.Earlier)
		}
	}
	return runs
}

// BuiltOn is Earlier, plus the latest run of each task that those runs built on.
func (m *Mirror) BuiltOn() []Earlier {
	const most = 100
	all := m.Earlier()
	for _, layer := range m.layers {
		for _, earlier := range layer.BuiltOn {
			isKnown := slices.ContainsFunc(all, func(e Earlier) bool { return e.Key == earlier.Key })
			if layer.differs() && !isKnown && len(all) < most && !m.isInCheckout[earlier.Run] {
				all = append(all, earlier)
			}
		}
	}
	return all
}

// Inheritance is the outputs of an earlier run of the same task that the tree began with.
type Inheritance struct {
	Run    string
	Passed bool
	Files  []Output
	// Copies and Packages have their content, unless that names another worktree.
	Copies, Packages string
	// IsReplaced is set when this run's layer will take the place of that one.
	IsReplaced bool
}

// Inheritances returns one for each earlier run of the task. There are several if those runs overlapped.
func (m *Mirror) Inheritances() (all []Inheritance) {
	for _, layer := range m.layers {
		if layer.Key != m.run.Key {
			continue
		}
		inherited := Inheritance{Run: layer.Run, Passed: layer.Passed, IsReplaced: m.hasAllLayers}
		if layer.Tree == m.tree {
			inherited.Copies, inherited.Packages = layer.Copies, m.run.Cache.packagesOf(layer.Run)
		}
		for _, file := range layer.Files {
			if !IsStub(statOf(m.had.Find(file.Path))) {
				file.Inherited = true
				inherited.Files = append(inherited.Files, file)
			}
		}
		all = append(all, inherited)
	}
	return all
}
