package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
)

// A small index holds a tree's entries at some paths, and the attributes above them. For those paths git behaves
// as with the whole index: it applies the same filters, line endings and modes.

// SmallIndex is the repository with a new small index, in a file that it overwrites.
func (r Repo) SmallIndex(ctx context.Context, index string, tree Tree, paths []string) (Repo, error) {
	r = r.OnIndex(index)
	s, err := r.Splice(ctx, tree, paths)
	if err != nil {
		return r, err
	}
	return r, s.Fill(ctx, r, paths)
}

// Fill makes the index of view a small one of the tree as it is now.
func (s *Splice) Fill(ctx context.Context, view Repo, paths []string) error {
	entries, err := s.startIndex(view, paths)
	if err != nil {
		return err
	}
	return view.SetEntries(ctx, entries)
}

// startIndex empties the index of view, and returns the entries that it is to get.
func (s *Splice) startIndex(view Repo, paths []string) (entries []IndexEntry, err error) {
	if view.index == "" {
		return nil, errUserIndex
	}
	if err = os.Remove(view.index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all := append(slices.Clone(paths), ".gitattributes")
	for _, dir := range dirsAbove(paths) {
		all = append(all, dir+"/.gitattributes")
	}
	for _, entry := range s.Entries(all) {
		switch {
		case entry.Mode == ModeAbsent:
		case !isAllowed(entry.Path, entry.Mode):
			return nil, forbiddenPath(entry.Path)
		default:
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Add stores the files that view has at some paths, as Repo.Add does, and sets them in the tree. It overwrites
// the index of view.
func (s *Splice) Add(ctx context.Context, view Repo, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	entries, err := s.startIndex(view, paths)
	if err != nil {
		return err
	}
	set, err := view.setEntriesFirst(ctx, entries)
	if err == nil {
		err = view.feedIndex(ctx, paths, append(set, "--remove", "-z", "--stdin")...)
	}
	if err != nil {
		return err
	}
	return s.Take(ctx, view, paths)
}

// Take sets the entries of the small index of view in the tree, and removes those of paths that it lacks.
func (s *Splice) Take(ctx context.Context, view Repo, paths []string) error {
	listed, err := view.Entries(ctx)
	if err != nil {
		return err
	}
	has := make(map[string]bool, len(listed))
	for _, entry := range listed {
		has[entry.Path] = true
	}
	var removed []IndexEntry
	for _, file := range paths {
		if !has[file] {
			removed = append(removed, IndexEntry{Path: file, Mode: ModeAbsent})
		}
	}
	return s.Set(append(removed, listed...))
}

// ForExport is the repository with a small index, from which ExportPaths can write the files that some changes
// bring to a tree.
func (r Repo) ForExport(ctx context.Context, index string, tree Tree, changes []Change) (Repo, error) {
	for _, change := range changes {
		// A submodule is not exported, so nothing else would refuse one with a path such as .git/x.
		if change.New != ModeAbsent && !isAllowed(change.Path, change.New) {
			return r, forbiddenPath(change.Path)
		}
	}
	return r.SmallIndex(ctx, index, tree, ChangedPaths(changes))
}
