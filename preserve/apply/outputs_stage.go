package apply

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve/apply/rewrite"
	"devtask/worktree/mirror"
)

// Delivery is the outputs of one run on their way into a checkout.
type Delivery struct {
	Outputs
	// Folder is the run's folder, and Began is when the run did.
	Folder string
	Began  time.Time
	// Built is the tree that the run ended with.
	Built git.Tree
	// IsUnasked is set when nobody has seen a list of what would be replaced.
	IsUnasked bool
	// IsOurs reports whether a file of the checkout is there by an undo of this run, or by the apply of one
	// whose outputs it had.
	IsOurs func(path string, now rewrite.Identity) bool
}

// Deletions lists the files that the delivery deletes.
func (d Delivery) Deletions() (paths []string) {
	for _, file := range d.Files {
		if IsBrought(file) && !file.Now.Storable() {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// BoundError names programs that only work in the worktree that they were built in.
type BoundError struct{ Paths []string }

func (e *BoundError) Error() string { return "these programs cannot be moved: " + text.List(e.Paths) }

// UnseenError names the user's files that outputs would replace, and that the run never had.
type UnseenError struct{ Paths []string }

func (e *UnseenError) Error() string {
	return "the run did not have these files: " + text.List(e.Paths)
}

// LostError names outputs that are no longer as their run left them.
type LostError struct{ Paths []string }

func (e *LostError) Error() string { return "these outputs are gone: " + text.List(e.Paths) }

// InTheWayError names the user's files that outputs would replace, and must not.
type InTheWayError struct{ Paths []string }

func (e *InTheWayError) Error() string { return "these files have changed: " + text.List(e.Paths) }

// Stage writes the outputs below dir, and adds them to the plan of an edit. It returns
// those that it added.
func (d Delivery) Stage(ctx context.Context, e Edit, plan *rewrite.Plan, dir string) ([]Output, error) {
	ofResult := scan.SetOf(git.ChangedPaths(e.Changes))
	files := slices.DeleteFunc(slices.Clone(d.Files), func(o Output) bool { return !IsBrought(o) || ofResult[o.Path] })
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	changes, err := e.checkout.Writing.Diff(ctx, d.Built, e.To)
	if err != nil {
		return nil, err
	}
	// These are the user's own work, of which the run knew nothing.
	differing := scan.SetOf(git.ChangedPaths(changes))
	dates := d.dates(e.root(), files, differing)
	leaving := rewrite.NamesOf(e.root(), append(d.Deletions(), deletedBy(*plan)...))
	neighbours := neighbours{root: e.root(), listed: scan.SetOf(pathsOf(d.Files)), dirs: map[string][]scan.Node{}}
	var added []Output
	var inTheWay, unseen, bound []string
	for i, file := range files {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		change := rewrite.Change{Path: file.Path, Dated: true}
		var next rewrite.Identity
		if file.Now.Storable() {
			change.Staged = filepath.Join(dir, strconv.Itoa(i))
			next, err = d.fetch(e.root(), file, change.Staged, dates[i])
			if errors.Is(err, mirror.ErrNotRelocatable) {
				bound = append(bound, file.Path)
				continue
			} else if err != nil {
				return nil, err
			}
		}
		// In this order, a save either fails the check or changes the identity.
		if change.Expect, err = rewrite.Identify(e.root(), file.Path); err != nil {
			return nil, err
		}
		if change.Expect.Mode.IsDir() && (change.Staged == "" || leaving.Vacate(file.Path)) {
			change.Expect = rewrite.Identity{}
		}
		newer := neighbours.changedSince(file, d.Began)
		switch {
		case change.Expect == next:
		case differing[file.Path], !d.mayReplace(e.root(), file, change.Expect), e.wayBlocked(file.Path, leaving, nil):
			inTheWay = append(inTheWay, file.Path)
		case len(newer) > 0:
			inTheWay = append(inTheWay, newer...)
		case d.IsUnasked && d.Unnamed && !file.Mirrored && file.Kind == mirror.Plain && change.Expect.Exists():
			unseen = append(unseen, file.Path)
		default:
			plan.Changes = append(plan.Changes, change)
			added = append(added, file)
		}
	}
	switch {
	case len(bound) > 0:
		return nil, &BoundError{bound}
	case len(inTheWay) > 0:
		return nil, &InTheWayError{slices.Compact(slices.Sorted(slices.Values(inTheWay)))}
	case len(unseen) > 0:
		return nil, &UnseenError{unseen}
	}
	d.planFolders(plan)
	return added, nil
}

func pathsOf(files []Output) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}

func (d Delivery) planFolders(plan *rewrite.Plan) {
	plan.Drop = append(plan.Drop, d.Gone...)
	for _, file := range d.Files {
		switch {
		case file.KeptOnly || file.Now.IsDir() == file.Was.IsDir():
		case file.Now.IsDir():
			plan.Make = append(plan.Make, rewrite.Folder{Path: file.Path})
		default:
			plan.Drop = append(plan.Drop, file.Path)
		}
	}
}

func deletedBy(plan rewrite.Plan) (deleted []string) {
	for _, change := range plan.Changes {
		if change.Staged == "" {
			deleted = append(deleted, change.Path)
		}
	}
	return deleted
}

// neighbours looks at the files of the checkout that lie beside outputs.
type neighbours struct {
	root string
	// listed are the outputs, which are checked by themselves.
	listed scan.Set
	dirs   map[string][]scan.Node
}

// changedSince lists the companions of an output that the user has written since a time, as a
// server does the journal of its database.
func (n neighbours) changedSince(file Output, began time.Time) (paths []string) {
	if file.Kind != mirror.Plain || !file.Was.IsRegular() && file.Mirrored {
		return nil
	}
	dir := path.Dir(file.Path)
	if _, isRead := n.dirs[dir]; !isRead {
		top, _ := scan.Outline(n.root, []string{dir}, func(string, *scan.Node) bool { return false })
		n.dirs[dir] = nil
		if found := top.Child(dir); found != nil {
			n.dirs[dir] = found.Children
		}
	}
	for _, companion := range mirror.Companions(n.dirs[dir], path.Base(file.Path)) {
		if rel := scan.Join(dir, companion.Name); !n.listed[rel] && companion.CTime > began.UnixNano() {
			paths = append(paths, rel)
		}
	}
	return paths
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
		return d.IsOurs(file.Path, now)
	}
}

// fetch copies an output, and makes sure that no later run changed it meanwhile. A mirror
// moves when a run takes it or parks it, which is worth another try.
func (d Delivery) fetch(root string, file Output, to string, date int64) (rewrite.Identity, error) {
	const tries, pause = 5, 20 * time.Millisecond
	for range tries {
		from, found := d.Source(d.Folder, file)
		if found {
			err := mirror.FromWorktree(d.Tree, root).CopyFile(from, to, filepath.Join(root, file.Path))
			if after, still := d.Source(d.Folder, file); still && after == from {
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
