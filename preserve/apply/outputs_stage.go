package apply

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/rewrite"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// Delivery is the outputs of one run on their way into a checkout.
type Delivery struct {
	Outputs
	// Folder is the run's folder, and Began is when the run did.
	Folder string
	Began  time.Time
	// Built is the tree that the run ended with.
	Built git.Tree
	// Copy copies a file or a link to a free path, with the worktree's path turned back.
	Copy func(from, to string) error
	// Restored reports whether an undo of this run has put just this at a path.
	Restored func(path string, now rewrite.Identity) bool
}

// LostError names outputs that are no longer as their run left them.
type LostError struct{ Paths []string }

func (e *LostError) Error() string { return "these outputs are gone: " + text.List(e.Paths) }

// InTheWayError names the user's files that outputs would replace, and must not.
type InTheWayError struct{ Paths []string }

func (e *InTheWayError) Error() string { return "these files have changed: " + text.List(e.Paths) }

// Stage writes the outputs below dir, and adds them to the plan of an edit. It returns
// the paths that it added.
func (d Delivery) Stage(ctx context.Context, e Edit, plan *rewrite.Plan, dir string) ([]string, error) {
	ofResult := scan.SetOf(git.ChangedPaths(e.Changes))
	files := slices.DeleteFunc(slices.Clone(d.Files), func(o Output) bool { return ofResult[o.Path] })
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	changes, err := e.checkout.Writing.Diff(ctx, d.Built, e.To)
	if err != nil {
		return nil, err
	}
	// These are the user's own work, of which the run knew nothing.
	differing := scan.SetOf(git.ChangedPaths(changes))
	dates, err := d.dates(ctx, e, files, differing)
	if err != nil {
		return nil, err
	}
	leaving := rewrite.NamesOf(e.root(), deletedBy(*plan, files))
	var added, inTheWay []string
	for i, file := range files {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		change := rewrite.Change{Path: file.Path, Dated: true}
		var next rewrite.Identity
		if !file.IsDeleted() {
			change.Staged = filepath.Join(dir, strconv.Itoa(i))
			if next, err = d.fetch(file, change.Staged, dates[i]); err != nil {
				return nil, err
			}
		}
		// In this order, a save either fails the check or changes the identity.
		if change.Expect, err = rewrite.Identify(e.root(), file.Path); err != nil {
			return nil, err
		}
		if change.Expect.Mode.IsDir() && (file.IsDeleted() || leaving.Vacate(file.Path)) {
			change.Expect = rewrite.Identity{}
		}
		switch {
		case change.Expect == next:
		case differing[file.Path], !d.mayReplace(e.root(), file, change.Expect), e.wayBlocked(file.Path, leaving, nil):
			inTheWay = append(inTheWay, file.Path)
		default:
			plan.Changes = append(plan.Changes, change)
			added = append(added, file.Path)
		}
	}
	if len(inTheWay) > 0 {
		return nil, &InTheWayError{inTheWay}
	}
	plan.Drop = append(plan.Drop, d.Gone...)
	return added, nil
}

func deletedBy(plan rewrite.Plan, files []Output) []string {
	var deleted []string
	for _, change := range plan.Changes {
		if change.Staged == "" {
			deleted = append(deleted, change.Path)
		}
	}
	for _, file := range files {
		if file.IsDeleted() {
			deleted = append(deleted, file.Path)
		}
	}
	return deleted
}

// mayReplace reports whether the user has left a file alone since the run saw it.
func (d Delivery) mayReplace(root string, file Output, now rewrite.Identity) bool {
	stat := scan.Lstat(filepath.Join(root, file.Path))
	switch {
	case !now.Exists():
		return true
	case !stat.Storable():
		return false
	case file.Mirrored && stat == file.Was, !file.Mirrored && stat.CTime <= d.Began.UnixNano():
		return true
	default:
		return d.Restored(file.Path, now)
	}
}

// fetch copies an output, and makes sure that no later run changed it meanwhile. A mirror
// moves when a run takes it or parks it, which is worth another try.
func (d Delivery) fetch(file Output, to string, date int64) (rewrite.Identity, error) {
	const tries, pause = 5, 20 * time.Millisecond
	for range tries {
		from, found := d.source(d.Folder, file)
		if found {
			err := d.Copy(from, to)
			if after, still := d.source(d.Folder, file); still && after == from {
				id, idErr := rewrite.Identify(filepath.Dir(to), filepath.Base(to))
				return id, errors.Join(err, idErr, disk.SetTime(to, date))
			}
			_ = os.Remove(to)
		}
		time.Sleep(pause)
	}
	lost := scan.SetOf(append(d.Lost(d.Folder), file.Path))
	return rewrite.Identity{}, &LostError{slices.Sorted(maps.Keys(lost))}
}
