package rewrite

// forward swaps what is not swapped yet. Deletions come first, since a new file or
// folder may need their names.
func (w *writer) forward() error {
	for i, e := range w.Entries {
		if !e.New.Exists() && !w.swapped(i) {
			if err := w.swapIn(i); err != nil {
				return err
			}
		}
	}
	w.removeEmpty(w.Dropped)
	if err := w.makeFolders(w.Made); err != nil {
		return err
	}
	for i, e := range w.Entries {
		if e.New.Exists() && !w.swapped(i) {
			if err := w.swapIn(i); err != nil {
				return err
			}
		}
	}
	// A save that began before its file was swapped has gone into the slot.
	for i, e := range w.Entries {
		if err := undisturbed(w.slot(i), e.Path, e.Old); err != nil {
			return err
		}
	}
	return w.enter(written)
}

func (w *writer) swapIn(i int) error {
	e := w.Entries[i]
	now, err := Identify(w.Root, e.Path)
	if err != nil {
		return err
	}
	if now != e.Old {
		return &ChangedError{Path: e.Path}
	}
	return w.swap(w.slot(i), e, e.Old.Exists())
}

// worthFinishing is false if nothing was written yet, or if the user has started
// to put the old files back.
func (w *writer) worthFinishing() bool {
	begun := false
	for i, e := range w.Entries {
		if w.slotsLost(e) {
			return false
		}
		if !w.swapped(i) {
			continue
		}
		begun = true
		now, err := Identify(w.Root, e.Path)
		if err != nil || now == e.Old && (e.New.Exists() || !w.replacedByTwin(e)) {
			return false
		}
	}
	return begun
}

// replacedByTwin reports whether a deleted name only seems to be back, because a
// new file has the same name in another case.
func (w *writer) replacedByTwin(deleted entry) bool {
	for _, e := range w.Entries {
		if e.New.Exists() && twins(w.Root, e.Path, deleted.Path) {
			return true
		}
	}
	return false
}
