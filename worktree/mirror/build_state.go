package mirror

import (
	"maps"
	"slices"
	"strings"

	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// A build state file is one that a tool takes as proof that its outputs are current, without checking them. Beside
// outputs of another version, it makes the tool pass and leave them as they are.

// mayBeBuildState reports whether a path is in a shared cache, and belongs to no tool that is known to keep no build
// state there.
func (s scope) mayBeBuildState(rel string) bool {
	owner, _, _ := strings.Cut(strings.TrimPrefix(rel, s.root+"/"), "/")
	return s.build.IsShared && (!deps.IsKnownCache(owner) || deps.IsBuildState(rel))
}

// AddBuildState makes outputs of the files in shared caches that may describe the run's other outputs, or its result.
// So they are kept, dropped and applied together with those.
func (m *Mirror) AddBuildState(changes *Changes, hasResult bool) {
	isDescribed := func(o Output) bool { return o.Kind == Plain && (o.Now.Storable() || o.Was.Storable()) }
	if !hasResult && !slices.ContainsFunc(changes.Outputs, isDescribed) {
		return
	}
	var files []string
	for _, d := range changes.state {
		if !d.Now.IsDir() {
			files = append(files, d.Path)
		}
	}
	parents := scan.Parents(files)
	for _, d := range changes.state {
		if !d.Now.IsDir() || parents[d.Path] {
			changes.Outputs = append(changes.Outputs, m.outputAt(location{path: d.Path}, d.Now, d.Began, d.Now.MTime))
		}
	}
	changes.Outputs = SortOutputs(changes.Outputs)
	// The next run gets them from this one's layer, if that counts, and otherwise from the checkout.
	m.meta.Dropped = slices.AppendSeq(append(m.meta.Dropped, files...), maps.Keys(parents))
}

// mayBeRewrittenState reports whether the user has written their own version of a layer's file that may be build
// state. Tools keep that in dotfiles and dot directories.
func (s *selector) mayBeRewrittenState(file Output) bool {
	return file.Kind == Plain && file.Differs() && strings.Contains("/"+file.Path, "/.") &&
		s.inCheckout(file.Path).IsRegular() && s.isOverwritten(file) && !s.mayBeOverwritten(file)
}
