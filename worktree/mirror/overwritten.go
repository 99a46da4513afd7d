package mirror

import (
	"fmt"
	"path"
	"slices"

	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/deps"
)

// isOverwritten reports whether the user has written, deleted or begun to track a layer's path since its run.
func (s *selector) isOverwritten(file Output) bool {
	now := s.inCheckout(file.Path)
	if file.Kind == Installed || file.Differs() && s.mayBeOverwritten(file) {
		now = withChangeTimeOf(file.Was, now)
	}
	switch {
	case file.Now.IsDir() && (now.IsDir() || now.Mode == 0 && file.Was.Mode == 0):
		return false
	case file.Was.IsDir():
		return !now.IsDir()
	default:
		return now != file.Was || !isUntrackedPath(s.tracked, file.Path)
	}
}

// withChangeTimeOf returns now, without the differences that chmod or a new hard link would cause.
func withChangeTimeOf(was, now scan.Stat) scan.Stat {
	if now.IsRegular() && was.IsRegular() {
		now.Mode = was.Mode
	}
	now.CTime = was.CTime
	return now
}

// mayBeOverwritten reports whether only the change time or mode of the user's file differs. They may have written
// it, or only linked it or set its mode.
func (s *selector) mayBeOverwritten(file Output) bool {
	now := s.inCheckout(file.Path)
	return file.Kind == Plain && now.IsRegular() && now != file.Was && withChangeTimeOf(file.Was, now) == file.Was
}

// removeOverwritten removes from the layers the files that the user has written since, and those that must be of
// the same version.
func (s *selector) removeOverwritten() error {
	// A directory that both sides have written the same file in may be a database.
	theirs := scan.Set{}
	written, lostState := map[*Layer]bool{}, map[*Layer]bool{}
	for _, layer := range s.Layers {
		lostState[layer] = slices.ContainsFunc(layer.Files, s.mayBeRewrittenState)
		for _, file := range layer.Files {
			switch {
			case file.Kind == Installed && s.fingerprints.fingerprint(file) != file.Seen,
				file.Kind == Plain && file.Root != "." && !s.inCheckout(file.Root).IsDir():
				theirs[file.Root] = true
			case file.Differs() && s.isOverwritten(file):
				theirs[entryAbove(s.fingerprints.checkout, file.Path)] = true
			}
		}
		written[layer] = len(s.remove(layer, s.isOverwritten)) > 0
	}
	for _, layer := range s.Layers {
		companions := s.remove(layer, s.isCompanionChanged(layer))
		isTheirs := func(file Output) bool {
			return theirs.Covers(file.Path) || lostState[layer] && file.Kind == Plain
		}
		if paths := s.olderCopies(layer, isTheirs); len(paths) > 0 {
			return &OlderCopyError{Earlier: layer.Earlier, Paths: paths,
				Why: "you have written some of the files that it wrote"}
		}
		others := s.remove(layer, isTheirs)
		if taken := slices.Concat(companions, others); len(taken) > 0 {
			s.notices = append(s.notices,
				fmt.Sprintf("You have changed files that go with %s, so the mirror no longer "+
					"has what run %s of %s made of that.", text.List(taken), layer.Run, text.Safe(layer.Task)))
		}
		layer.IsPartial = layer.IsPartial || len(others) > 0
		// An empty file may be a stamp that marks the removed files as up to date.
		if written[layer] || len(companions)+len(others) > 0 {
			s.remove(layer, func(file Output) bool {
				return file.Kind == Plain && file.Now.IsRegular() && file.Now.Size == 0
			})
		}
	}
	return nil
}

// isCompanionChanged returns a test for the files of a layer whose companion, or whose build state file, the user
// has changed.
func (s *selector) isCompanionChanged(layer *Layer) func(Output) bool {
	isNewState := func(e scan.Entry) bool { return deps.IsBuildState(e.Path) && e.Now.CTime >= layer.Began }
	hasNewState := slices.ContainsFunc(s.backdated, isNewState)
	return func(file Output) bool {
		isCoveredByState := hasNewState && (layer.HadBuildState || deps.IsEmitted(file.Path))
		return file.Kind == Plain && (isCoveredByState || s.fingerprints.fingerprint(file) != file.Seen)
	}
}

// entryAbove is the topmost ignored path that holds a file, or else the file.
func entryAbove(checkout *scan.Node, file string) string {
	entry := file
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if statOf(checkout.Find(dir)).IsDir() {
			entry = dir
		}
	}
	return entry
}
