package mirror

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/deps"
)

// Run is the run that a mirror is brought up to date for.
type Run struct {
	Earlier
	// Began is the time of its snapshot, on the checkout's clock.
	Began int64
	Cache Cache
	Use   Use
	// AppliesPrograms is set when the programs in its build directories will go to the checkout.
	AppliesPrograms bool
	// Follows is the run whose result is in its base, if any.
	Follows string
	// Status says what has become of an earlier run.
	Status func(run string) RunStatus
	// IgnoreRules stands for all that decides which files are ignored, and Unignored picks those
	// of some paths that are not.
	IgnoreRules string
	Unignored   func(paths []string) []string
}

// Use says how a run uses the cache.
type Use int

// The ways to use the cache.
const (
	// ReadWrite has the layers that count, and adds its own.
	ReadWrite Use = iota
	// ReadOnly is for a run on other code than the checkout has.
	ReadOnly
	// Bypass has no layer. That is for a run which is applied.
	Bypass
	// Reset drops every layer.
	Reset
	// Off neither has nor adds one.
	Off
)

// RunStatus is what has become of a run.
type RunStatus struct{ Discarded, ResultApplied, OutputsApplied, IsPruned bool }

// OlderCopyError means that dropping a layer would put older files in place of those that
// another task built and passed with.
type OlderCopyError struct {
	Earlier
	Paths []string
	// Why says why the layer cannot count, and IsUnapplied is set if an apply would change that.
	Why         string
	IsUnapplied bool
}

func (e *OlderCopyError) Error() string {
	return fmt.Sprintf("this run would get an older copy of %s than run %s of %s built. "+
		"That run no longer counts, since %s",
		text.List(e.Paths), e.Run, text.Safe(e.Task), e.Why)
}

// selector decides which layers count.
type selector struct {
	*journal
	run          Run
	fingerprints *fingerprinter
	tracked      *scan.Node
	// backdated are the files that have changed, and have a time from before that.
	backdated []scan.Entry
	// isAvailable reports whether the content of a layer's file can be had.
	isAvailable func(*Layer, Output) bool

	statuses map[string]RunStatus
	// dropped has why each layer that does not count does not.
	dropped map[*Layer]dropReason
	notices []string
	changed bool
}

type dropReason struct {
	why                      string
	isDiscarded, isUnapplied bool
	// isForItsTask is set when the task is about to make the files again, so that others may count on them still.
	isForItsTask bool
}

// owns is false of an inherited file for as long as the layer that it came from has it too.
func (l *Layer) owns(file Output) bool { return !file.Inherited || !l.IsPending }

func (c *selector) status(run string) RunStatus {
	if _, isKnown := c.statuses[run]; !isKnown {
		c.statuses[run] = c.run.Status(run)
	}
	return c.statuses[run]
}

// selectLayers leaves in the journal the layers that count.
func (c *selector) selectLayers() error {
	c.statuses, c.dropped = map[string]RunStatus{}, map[*Layer]dropReason{}
	for _, layer := range c.Layers {
		if c.status(layer.Run).OutputsApplied { // they are the user's now
			c.remove(layer, func(file Output) bool { return !file.KeptOnly })
		}
	}
	if err := c.removeOverwritten(); err != nil {
		return err
	}
	for _, layer := range c.Layers {
		if found, isDropped := c.reasonToDrop(layer); isDropped && len(layer.Files) > 0 {
			c.dropped[layer] = found
		}
	}
	c.checkIgnored()
	c.dropDependents()
	if err := c.refuseOlderCopies(); err != nil {
		return err
	}
	for _, layer := range c.Layers {
		found, isDropped := c.dropped[layer]
		isOwn := func(file Output) bool { return file.Differs() && layer.owns(file) }
		if isDropped && slices.ContainsFunc(layer.Files, isOwn) {
			c.notices = append(c.notices,
				fmt.Sprintf("The mirror is without the ignored files of run %s of %s, since %s.",
					layer.Run, text.Safe(layer.Task), found.why))
		}
		if isDropped && !layer.IsPending {
			c.Resets++
		}
	}
	c.changed = c.changed || len(c.dropped) > 0
	c.Layers = slices.DeleteFunc(c.Layers, func(layer *Layer) bool {
		_, isDropped := c.dropped[layer]
		return isDropped
	})
	for _, layer := range c.Layers {
		if layer.IsPending {
			c.activate(layer)
			c.changed = true
		}
	}
	c.dropEmpty()
	return nil
}

// remove removes files from a layer, and returns those that differed from the checkout's.
func (c *selector) remove(layer *Layer, goes func(Output) bool) (paths []string) {
	layer.Files = slices.DeleteFunc(layer.Files, func(file Output) bool {
		if !goes(file) {
			return false
		}
		c.changed = true
		if file.Differs() {
			paths = append(paths, file.Path)
		}
		return true
	})
	return paths
}

// isOverwritten reports whether the user has written, deleted or begun to track a layer's path since its run.
func (c *selector) isOverwritten(file Output) bool {
	now := statOf(c.fingerprints.checkout.Find(file.Path))
	if file.Kind == Installed || file.Differs() && c.mayBeOverwritten(file) {
		now = withChangeTimeOf(file.Was, now)
	}
	switch {
	case file.Now.IsDir() && (now.IsDir() || now.Mode == 0 && file.Was.Mode == 0):
		return false
	case file.Was.IsDir():
		return !now.IsDir()
	default:
		return now != file.Was || !isUntrackedPath(c.tracked, file.Path)
	}
}

// withChangeTimeOf is now, without what chmod and a new hard link change.
func withChangeTimeOf(was, now scan.Stat) scan.Stat {
	if now.IsRegular() && was.IsRegular() {
		now.Mode = was.Mode
	}
	now.CTime = was.CTime
	return now
}

// mayBeOverwritten is true where nothing tells whether the user has written a file, or only linked it or set its mode.
func (c *selector) mayBeOverwritten(file Output) bool {
	now := statOf(c.fingerprints.checkout.Find(file.Path))
	return file.Kind == Plain && now.IsRegular() && now != file.Was && withChangeTimeOf(file.Was, now) == file.Was
}

// removeOverwritten takes out of the layers what the user has written since, and what must be of one
// version with that.
func (c *selector) removeOverwritten() error {
	// A directory that both sides have written the same file in may be a database.
	theirs := scan.Set{}
	written := map[*Layer]bool{}
	for _, layer := range c.Layers {
		for _, file := range layer.Files {
			switch {
			case file.Kind == Installed && c.fingerprints.fingerprint(file) != file.Seen,
				file.Kind == Plain && file.Root != "." && !statOf(c.fingerprints.checkout.Find(file.Root)).IsDir():
				theirs[file.Root] = true
			case file.Differs() && c.isOverwritten(file):
				theirs[entryAbove(c.fingerprints.checkout, file.Path)] = true
			}
		}
		written[layer] = len(c.remove(layer, c.isOverwritten)) > 0
	}
	for _, layer := range c.Layers {
		companions := c.remove(layer, c.isCompanionChanged(layer))
		isTheirs := func(file Output) bool { return theirs.Covers(file.Path) }
		if paths := c.olderCopies(layer, isTheirs); len(paths) > 0 {
			return &OlderCopyError{Earlier: layer.Earlier, Paths: paths,
				Why: "you have written some of the files that it wrote"}
		}
		others := c.remove(layer, isTheirs)
		if taken := slices.Concat(companions, others); len(taken) > 0 {
			c.notices = append(c.notices,
				fmt.Sprintf("You have changed files that go with %s, so the mirror no longer "+
					"has what run %s of %s made of that.", text.List(taken), layer.Run, text.Safe(layer.Task)))
		}
		layer.IsPartial = layer.IsPartial || len(others) > 0
		// An empty file is a stamp, and may stand for what was just taken out.
		if written[layer] || len(companions)+len(others) > 0 {
			c.remove(layer, func(file Output) bool {
				return file.Kind == Plain && file.Now.IsRegular() && file.Now.Size == 0
			})
		}
	}
	return nil
}

// isCompanionChanged tests whether a file of a layer has a companion that the user has changed, or is one that
// a build state stands for which they have.
func (c *selector) isCompanionChanged(layer *Layer) func(Output) bool {
	isNewState := func(e scan.Entry) bool { return deps.IsBuildState(e.Path) && e.Now.CTime >= layer.Began }
	hasNewState := slices.ContainsFunc(c.backdated, isNewState)
	return func(file Output) bool {
		isStoodFor := hasNewState && (layer.HadBuildState || deps.IsEmitted(file.Path))
		return file.Kind == Plain && (isStoodFor || c.fingerprints.fingerprint(file) != file.Seen)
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

// isUntrackedPath is false if a tracked file is at a path, or on the way to it.
func isUntrackedPath(tracked *scan.Node, rel string) bool {
	for name := range strings.SplitSeq(rel, "/") {
		if tracked = tracked.Child(name); tracked == nil || !tracked.IsDir() {
			return tracked == nil
		}
	}
	return false
}

// reasonToDrop says why a layer does not count, if it does not.
func (c *selector) reasonToDrop(layer *Layer) (_ dropReason, isDropped bool) {
	standing := c.status(layer.Run)
	isApplied := standing.ResultApplied || layer.Run == c.run.Follows || standing.IsPruned && !layer.IsPending
	switch {
	case standing.Discarded:
		return dropReason{why: "it was discarded", isDiscarded: true}, true
	case len(layer.Changed) > 0 && !isApplied && !layer.IsPending:
		return dropReason{why: "its apply was undone", isDiscarded: true}, true
	case len(layer.Changed) > 0 && !isApplied:
		why := "it also changed " + text.List(layer.Changed) + ", and was not applied"
		return dropReason{why: why, isUnapplied: true}, true
	case layer.IsPartial && layer.Key == c.run.Key: // the task may take the rest as proof of what is gone
		return dropReason{why: "you have changed some of them", isForItsTask: true}, true
	case layer.Doubt != "":
		return dropReason{why: layer.Doubt}, true
	}
	for _, file := range layer.Files {
		if file.Differs() && c.mayBeOverwritten(file) {
			return dropReason{why: "your " + text.Safe(file.Path) + " may have changed since"}, true
		}
	}
	for _, earlier := range layer.BuiltOn {
		if c.status(earlier.Run).Discarded {
			return dropReason{why: fmt.Sprintf("it built on run %s, which was discarded", earlier.Run)}, true
		}
	}
	for _, file := range c.backdated {
		if file.Now.MTime < layer.Began && layer.Began <= file.Now.CTime && layer.differs() {
			return dropReason{why: text.Safe(file.Path) + " has changed since, and has an older time"}, true
		}
	}
	if i := slices.IndexFunc(layer.Files, func(file Output) bool { return !c.isAvailable(layer, file) }); i >= 0 {
		return dropReason{why: "its " + text.Safe(layer.Files[i].Path) + " is no longer kept"}, true
	}
	return dropReason{}, false
}

// checkIgnored drops the layers whose files the rules no longer cover. A task's next version of
// such a file belongs in a result.
func (c *selector) checkIgnored() {
	if len(c.Layers) == 0 || c.IgnoreRules == c.run.IgnoreRules {
		return
	}
	c.IgnoreRules, c.changed = c.run.IgnoreRules, true
	for _, layer := range c.Layers {
		var paths []string
		ignoreAll := scan.Set{}
		for _, file := range layer.Files {
			if path.Base(file.Path) == ".gitignore" {
				ignoreAll[path.Dir(file.Path)] = true
			}
			if file.Now.Storable() && file.Was.Mode == 0 && file.Root == "." || file.Kind == Installed {
				paths = append(paths, file.Path)
			}
		}
		_, isDropped := c.dropped[layer]
		if visible := c.run.Unignored(slices.DeleteFunc(paths, ignoreAll.Covers)); len(visible) > 0 && !isDropped {
			c.dropped[layer] = dropReason{why: text.Safe(visible[0]) + " is no longer ignored"}
		}
	}
}

// dropDependents drops the layers that built on a dropped one, and those that it overwrote.
func (c *selector) dropDependents() {
	for again := true; again; {
		again = false
		for _, gone := range c.Layers {
			found, isGone := c.dropped[gone]
			if !isGone || gone.IsPending || found.isForItsTask {
				continue
			}
			for _, layer := range c.Layers {
				builtOnIt := slices.ContainsFunc(layer.BuiltOn, func(e Earlier) bool { return e.Key == gone.Key })
				wasUnderIt := gone.Overwrote && slices.ContainsFunc(gone.BuiltOn, func(e Earlier) bool {
					return e.Key == layer.Key
				})
				if _, isDropped := c.dropped[layer]; !isDropped && (builtOnIt || wasUnderIt) {
					c.dropped[layer] = dropReason{why: fmt.Sprintf("it goes with run %s, and %s", gone.Run, found.why)}
					again = true
				}
			}
		}
	}
}

func (c *selector) refuseOlderCopies() error {
	for _, layer := range c.Layers {
		if found, isDropped := c.dropped[layer]; isDropped && !found.isDiscarded {
			if paths := c.olderCopies(layer, layer.owns); len(paths) > 0 {
				return &OlderCopyError{
					Earlier: layer.Earlier, Paths: paths, Why: found.why, IsUnapplied: found.isUnapplied,
				}
			}
		}
	}
	return nil
}

// olderCopies lists, of some files that another task passed with, those that the run would have in an older version.
func (c *selector) olderCopies(layer *Layer, goes func(Output) bool) (paths []string) {
	if !layer.Passed || layer.Key == c.run.Key || c.run.Use != ReadWrite || c.status(layer.Run).Discarded {
		return nil
	}
	for _, file := range layer.Files {
		if file.Kind == Plain && file.NeedsCopy() && goes(file) && c.hasOlderCopy(layer, file) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

func (c *selector) hasOlderCopy(layer *Layer, file Output) bool {
	return statOf(c.fingerprints.checkout.Find(file.Path)).Storable() ||
		slices.ContainsFunc(c.Layers, func(other *Layer) bool {
			_, isDropped := c.dropped[other]
			i, has := slices.BinarySearchFunc(other.Files, file, byPath)
			return other != layer && has && !isDropped && other.Files[i].Now.Storable()
		})
}
