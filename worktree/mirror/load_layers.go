package mirror

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// loadLayers selects this run's layers, and stores the changed list. It needs the cache's lock.
func (m *Mirror) loadLayers(ctx context.Context, u Update, have *scan.Node) (notices []string, err error) {
	cache := m.run.Cache
	j, isDamaged := cache.load()
	if isDamaged {
		notices = append(notices,
			"The mirror is without the ignored files of earlier runs, since their list is damaged.")
	}
	s := selector{
		layerList: j, run: m.run, fingerprints: newFingerprinter(m.listing), tracked: u.Tracked, changed: isDamaged,
	}
	resets := j.Resets
	if m.run.Use == Reset {
		s.Layers, s.changed = nil, true
		s.Resets++
	}
	for _, layer := range s.Layers {
		for i := range layer.Files {
			m.unfoldPath(layer.Files[i].Path, have)
		}
	}
	if len(s.Layers) > 0 {
		s.backdated = slices.Concat(u.Backdated, m.backdated(j.Layers))
	}
	s.isAvailable = func(layer *Layer, file Output) bool {
		if !file.NeedsCopy() {
			return true
		}
		want := &scan.Node{Stat: file.Now}
		v := versions{
			want: want, have: have.Find(file.Path), wanted: m.wanted.Find(file.Path), had: m.had.Find(file.Path),
		}
		return v.isIntact() || scan.Lstat(cache.contentOf(layer, file)).Storable()
	}
	if err = m.folds.failure(); err != nil {
		return nil, err
	}
	// After an interruption, git's missing answers would drop layers that are sound.
	if err = s.selectLayers(); err != nil || ctx.Err() != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	m.resets, m.isInCheckout = j.Resets, map[string]bool{}
	for run, status := range s.statuses {
		m.isInCheckout[run] = status.OutputsApplied
	}
	switch m.run.Use {
	case Bypass:
		m.hasAllLayers = len(s.dropped) == 0 && !slices.ContainsFunc(j.Layers, (*Layer).differs)
		return nil, nil
	case ReadOnly:
		m.layers = j.Layers
		return s.notices, nil
	default:
		m.layers, m.hasAllLayers = j.Layers, true
	}
	if m.run.Use == Reset {
		err = cache.area.Remove(filepath.Join(cache.dir, buildsName))
	} else if j.Resets != resets {
		err = cache.stopSharingBuilds()
	}
	if s.changed {
		err = errors.Join(err, cache.store(j))
	}
	return append(notices, s.notices...), err
}

// backdated lists the checkout's ignored files that a layer may have been built without: those that have changed
// since the first layer's run began, and either have an older time or are build state files.
func (m *Mirror) backdated(layers []*Layer) (files []scan.Entry) {
	since := slices.MinFunc(layers, func(a, b *Layer) int { return cmp.Compare(a.Began, b.Began) }).Began
	m.folds.unfoldWhere(m.checkout, func(f fold) bool { return f.holds&aBuildState != 0 })
	m.checkout.Walk(".", func(dir string, n *scan.Node) {
		isState := deps.IsBuildState(n.Name)
		if n.CTime < since || !n.IsRegular() || n.MTime == n.CTime && !isState {
			return
		}
		rel := scan.Join(dir, n.Name)
		was := m.wanted.Find(rel)
		hasNewTime := was != nil && was.MTime != n.MTime
		isInLayer := slices.ContainsFunc(layers, func(l *Layer) bool { return l.find(rel) != nil })
		kind := m.scopeOf(path.Dir(rel), m.checkout).kind
		if isState && (kind != Built || isInLayer) || hasNewTime && !isInLayer && kind == Plain {
			files = append(files, scan.Entry{Path: rel, Now: n.Stat})
		}
	})
	return files
}
