package mirror

import (
	"fmt"
	"path"
	"slices"

	"devtask/internal/scan"
	"devtask/internal/text"
)

// Run describes the run that a mirror is synced for.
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
	// IgnoreRules is a digest of all that decides which files are ignored. Unignored returns those of the paths
	// that are not ignored.
	IgnoreRules string
	Unignored   func(paths []string) []string
}

// Use says how a run uses the cache.
type Use int

// The ways to use the cache.
const (
	// ReadWrite uses the layers that count, and adds its own.
	ReadWrite Use = iota
	// ReadOnly is for a run on other code than the checkout has.
	ReadOnly
	// Bypass uses no layer. It is for a run that will be applied.
	Bypass
	// Reset drops every layer.
	Reset
	// Off neither uses nor adds a layer.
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
	*layerList
	run          Run
	fingerprints *fingerprinter
	tracked      *scan.Node
	// backdated are the files that have changed, and whose modification time is earlier than the change.
	backdated []scan.Entry
	// isAvailable reports whether the content of a layer's file can be had.
	isAvailable func(*Layer, Output) bool

	statuses map[string]RunStatus
	// dropped has the reason for each layer that does not count.
	dropped map[*Layer]dropReason
	notices []string
	changed bool
}

// dropReason says why a layer does not count. Why is never empty.
type dropReason struct {
	why                      string
	isDiscarded, isUnapplied bool
	// isForItsTask is set when this task is about to make the files again, so that the layers which built on them
	// stay.
	isForItsTask bool
}

// owns is false for a file that a pending layer inherited, since the earlier layer still has it.
func (l *Layer) owns(file Output) bool { return !file.Inherited || !l.IsPending }

func (s *selector) isDropped(layer *Layer) bool { return s.dropped[layer].why != "" }

// inCheckout is the zero Stat if the checkout has no ignored file at the path.
func (s *selector) inCheckout(rel string) scan.Stat { return statOf(s.fingerprints.checkout.Find(rel)) }

func (s *selector) status(run string) RunStatus {
	if _, isKnown := s.statuses[run]; !isKnown {
		s.statuses[run] = s.run.Status(run)
	}
	return s.statuses[run]
}

// selectLayers removes from the list the layers and files that no longer count.
func (s *selector) selectLayers() error {
	s.statuses, s.dropped = map[string]RunStatus{}, map[*Layer]dropReason{}
	for _, layer := range s.Layers {
		if s.status(layer.Run).OutputsApplied { // they are the user's now
			s.remove(layer, func(file Output) bool { return !file.KeptOnly })
		}
	}
	if err := s.removeOverwritten(); err != nil {
		return err
	}
	for _, layer := range s.Layers {
		if found, isDropped := s.reasonToDrop(layer); isDropped && len(layer.Files) > 0 {
			s.dropped[layer] = found
		}
	}
	s.checkIgnored()
	s.dropDependents()
	if err := s.refuseOlderCopies(); err != nil {
		return err
	}
	for _, layer := range s.Layers {
		found, isDropped := s.dropped[layer]
		isOwn := func(file Output) bool { return file.Differs() && layer.owns(file) }
		if isDropped && slices.ContainsFunc(layer.Files, isOwn) {
			s.notices = append(s.notices,
				fmt.Sprintf("The mirror is without the ignored files of run %s of %s, since %s.",
					layer.Run, text.Safe(layer.Task), found.why))
		}
		if isDropped && !layer.IsPending {
			s.Resets++
		}
	}
	s.changed = s.changed || len(s.dropped) > 0
	s.Layers = slices.DeleteFunc(s.Layers, s.isDropped)
	for _, layer := range s.Layers {
		if layer.IsPending {
			s.activate(layer)
			s.changed = true
		}
	}
	s.dropEmpty()
	return nil
}

// remove removes files from a layer, and returns those that differed from the checkout's.
func (s *selector) remove(layer *Layer, goes func(Output) bool) (paths []string) {
	layer.Files = slices.DeleteFunc(layer.Files, func(file Output) bool {
		if !goes(file) {
			return false
		}
		s.changed = true
		if file.Differs() {
			paths = append(paths, file.Path)
		}
		return true
	})
	return paths
}

// reasonToDrop says why a layer does not count, if it does not.
func (s *selector) reasonToDrop(layer *Layer) (_ dropReason, isDropped bool) {
	status := s.status(layer.Run)
	isApplied := status.ResultApplied || layer.Run == s.run.Follows || status.IsPruned && !layer.IsPending
	switch {
	case status.Discarded:
		return dropReason{why: "it was discarded", isDiscarded: true}, true
	case len(layer.Changed) > 0 && !isApplied && !layer.IsPending:
		return dropReason{why: "its apply was undone", isDiscarded: true}, true
	case len(layer.Changed) > 0 && !isApplied:
		why := "it also changed " + text.List(layer.Changed) + ", and was not applied"
		return dropReason{why: why, isUnapplied: true}, true
	// The task may take the remaining files as proof that the removed ones are current.
	case layer.IsPartial && layer.Key == s.run.Key:
		return dropReason{why: "you have changed some of them", isForItsTask: true}, true
	case layer.Doubt != "":
		return dropReason{why: layer.Doubt}, true
	}
	for _, file := range layer.Files {
		if file.Differs() && s.mayBeOverwritten(file) {
			return dropReason{why: "your " + text.Safe(file.Path) + " may have changed since"}, true
		}
	}
	for _, earlier := range layer.BuiltOn {
		if s.status(earlier.Run).Discarded {
			return dropReason{why: fmt.Sprintf("it built on run %s, which was discarded", earlier.Run)}, true
		}
	}
	for _, file := range s.backdated {
		if file.Now.MTime < layer.Began && layer.Began <= file.Now.CTime && layer.differs() {
			return dropReason{why: text.Safe(file.Path) + " has changed since, and has an older time"}, true
		}
	}
	if i := slices.IndexFunc(layer.Files, func(file Output) bool { return !s.isAvailable(layer, file) }); i >= 0 {
		return dropReason{why: "its " + text.Safe(layer.Files[i].Path) + " is no longer kept"}, true
	}
	return dropReason{}, false
}

// checkIgnored drops the layers whose files the rules no longer cover. A task's next version of
// such a file belongs in a result.
func (s *selector) checkIgnored() {
	if len(s.Layers) == 0 || s.IgnoreRules == s.run.IgnoreRules {
		return
	}
	s.IgnoreRules, s.changed = s.run.IgnoreRules, true
	for _, layer := range s.Layers {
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
		visible := s.run.Unignored(slices.DeleteFunc(paths, ignoreAll.Covers))
		if len(visible) > 0 && !s.isDropped(layer) {
			s.dropped[layer] = dropReason{why: text.Safe(visible[0]) + " is no longer ignored"}
		}
	}
}

// dropDependents drops the layers that built on a dropped one, and those that it overwrote.
func (s *selector) dropDependents() {
	for again := true; again; {
		again = false
		for _, gone := range s.Layers {
			found, isGone := s.dropped[gone]
			if !isGone || gone.IsPending || found.isForItsTask {
				continue
			}
			for _, layer := range s.Layers {
				builtOnIt := slices.ContainsFunc(layer.BuiltOn, func(e Earlier) bool { return e.Key == gone.Key })
				wasUnderIt := gone.Overwrote && slices.ContainsFunc(gone.BuiltOn, func(e Earlier) bool {
					return e.Key == layer.Key
				})
				if !s.isDropped(layer) && (builtOnIt || wasUnderIt) {
					s.dropped[layer] = dropReason{why: fmt.Sprintf("it goes with run %s, and %s", gone.Run, found.why)}
					again = true
				}
			}
		}
	}
}

func (s *selector) refuseOlderCopies() error {
	for _, layer := range s.Layers {
		if found, isDropped := s.dropped[layer]; isDropped && !found.isDiscarded {
			if paths := s.olderCopies(layer, layer.owns); len(paths) > 0 {
				return &OlderCopyError{
					Earlier: layer.Earlier, Paths: paths, Why: found.why, IsUnapplied: found.isUnapplied,
				}
			}
		}
	}
	return nil
}

// olderCopies lists the files, among those to be removed from the layer of another task that passed, of which this
// run would get an older version.
func (s *selector) olderCopies(layer *Layer, goes func(Output) bool) (paths []string) {
	if !layer.Passed || layer.Key == s.run.Key || s.run.Use != ReadWrite || s.status(layer.Run).Discarded {
		return nil
	}
	for _, file := range layer.Files {
		if file.Kind == Plain && file.NeedsCopy() && goes(file) && s.hasOlderCopy(layer, file) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

func (s *selector) hasOlderCopy(layer *Layer, file Output) bool {
	return s.inCheckout(file.Path).Storable() ||
		slices.ContainsFunc(s.Layers, func(other *Layer) bool {
			theirs := other.find(file.Path)
			return other != layer && theirs != nil && !s.isDropped(other) && theirs.Now.Storable()
		})
}
