package apply

import (
	"context"
	"errors"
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
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree/mirror"
)

// outputsToApply is the outputs of one run, ready to be applied.
type outputsToApply struct {
	Outputs
	run project.Result
	// unconfirmed is set when the user has not seen what would be replaced.
	unconfirmed bool
	// isOurs reports whether a file of the checkout was written by an undo of this run, or by the apply
	// of a run whose outputs this one started with.
	isOurs func(path string, now rewrite.Identity) bool
}

// loadOutputsToApply loads a run's outputs. It fails if they are lost, or were built on outputs that the checkout
// lacks.
func loadOutputsToApply(proj *project.Project, r project.Result) (*outputsToApply, error) {
	if r.Outputs.Lost != "" {
		return nil, outputsLost(r.Run, r.Outputs.Lost)
	}
	outputs, err := LoadOutputs(r.Dir)
	if err != nil {
		return nil, outputsLost(r.Run, err.Error())
	}
	for _, builtOn := range outputs.BuiltOn {
		if earlier, _ := proj.Store.Load(record.ID(builtOn.Run)); earlier.Outputs == nil || !earlier.Outputs.Applied {
			return nil, record.CodeRefused.Errorf(
				"nothing was applied, because run %s had the ignored files of run %s of %s, "+
					"which your checkout lacks.\nTo run it on your files alone: devtask retry %[1]s --apply. "+
					"Its own files are in %[4]s",
				r.ID, builtOn.Run, text.Safe(builtOn.Task), text.Safe(CopiesIn(r.Dir)))
		}
	}
	return &outputsToApply{Outputs: outputs, run: r}, nil
}

// isOurs returns the function for outputsToApply.isOurs.
func (s *session) isOurs(run record.Run) func(string, rewrite.Identity) bool {
	restored := journalsOf(s.proj).Restored(string(run.ID))
	return func(path string, now rewrite.Identity) bool {
		by := record.ID(s.written().By(filepath.Join(s.repo.Root, path)))
		isBy := func(e record.EarlierRun) bool { return e.ID == by }
		return slices.ContainsFunc(run.Earlier, isBy) || restored(path, now)
	}
}

func outputsLost(run record.Run, why string) error {
	next := "To make them again and apply them: devtask retry " + string(run.ID) + " --apply"
	if run.HasChanges() {
		next += ". For the result alone: devtask apply " + string(run.ID)
	}
	if copies := CopiesIn(run.Dir); disk.Exists(copies) {
		next += ". What is left of them is in " + text.Safe(copies)
	}
	return record.CodeRefused.Errorf(
		"nothing was applied, because the outputs of run %s are not kept: %s. %s", run.ID, why, next)
}

// Deletions lists the files that applying the outputs deletes.
func (d outputsToApply) Deletions() (paths []string) {
	for _, file := range d.Files {
		if ShouldApply(file) && !file.Now.Storable() {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// Stage writes the outputs below dir, and adds them to the plan of an edit. It returns
// those that it added.
func (d outputsToApply) Stage(ctx context.Context, e checkoutEdit, plan *rewrite.Plan, dir string) ([]Output, error) {
	ofResult := scan.SetOf(git.ChangedPaths(e.Changes))
	files := slices.DeleteFunc(slices.Clone(d.Files), func(o Output) bool {
		return !ShouldApply(o) || ofResult[o.Path]
	})
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	changes, err := e.checkout.Writing.Diff(ctx, d.run.Commit.Tree(), e.To)
	if err != nil {
		return nil, err
	}
	// These are the user's own changes, which the run never saw.
	differing := scan.SetOf(git.ChangedPaths(changes))
	dates := d.mtimes(e.root(), files, differing)
	leaving := rewrite.NamesOf(e.root(), append(d.Deletions(), deletedBy(*plan)...))
	companions := companionFinder{root: e.root(), listed: scan.Set{}, dirs: map[string][]scan.Node{}}
	for _, file := range d.Files {
		companions.listed[file.Path] = true
	}
	var added []Output
	var inTheWay, unseen, notRelocatable, behindLink []string
	for i, file := range files {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		change := rewrite.Change{Path: file.Path, Dated: true}
		var next rewrite.Identity
		if file.Now.Storable() {
			change.Staged = filepath.Join(dir, strconv.Itoa(i))
			next, err = d.copyOutput(e.root(), file, change.Staged, dates[i])
			if errors.Is(err, mirror.ErrNotRelocatable) {
				notRelocatable = append(notRelocatable, file.Path)
				continue
			} else if err != nil {
				return nil, err
			}
		}
		// In this order, a save either fails the check or changes the identity.
		if change.Expect, err = rewrite.Identify(e.root(), file.Path); err != nil {
			return nil, err
		}
		if change.Expect.Mode.IsDir() && (change.Staged == "" || leaving.LeaveEmpty(file.Path)) {
			change.Expect = rewrite.Identity{}
		}
		newer, isBlocked := companions.changedSince(file, d.run.StartedAt), e.isParentBlocked(file.Path, leaving, nil)
		switch {
		case change.Expect == next:
		case isBlocked && disk.IsBehindSymlink(e.root(), file.Path):
			behindLink = append(behindLink, file.Path)
		case differing[file.Path], !d.mayReplace(e.root(), file, change.Expect), isBlocked:
			inTheWay = append(inTheWay, file.Path)
		case len(newer) > 0:
			inTheWay = append(inTheWay, newer...)
		case d.unconfirmed && d.Unnamed && !file.Mirrored && file.Kind == mirror.Plain && change.Expect.Exists():
			unseen = append(unseen, file.Path)
		default:
			plan.Changes = append(plan.Changes, change)
			added = append(added, file)
		}
	}
	switch {
	case len(notRelocatable) > 0:
		return nil, record.CodeRefused.Errorf(
			"nothing was applied, because %s has the path of the worktree compiled in, "+
				"and would not work in your checkout. To build there: devtask -i %s",
			text.List(notRelocatable), text.Quote(d.run.Task))
	case len(behindLink) > 0:
		next := "Run the task in your checkout, with -i"
		if d.run.HasChanges() {
			next += ". For the result alone: devtask apply " + string(d.run.ID)
		}
		return nil, record.CodeConflict.Errorf("nothing was applied, because a symlink in your checkout is on the way "+
			"to %s, and an apply writes through none. %s", text.List(behindLink), next)
	case len(inTheWay) > 0:
		return nil, record.CodeConflict.Errorf(
			"nothing was applied, because these have changed in your checkout since run %s began, "+
				"or something is in their way: %s. Move them and try: devtask apply %[1]s --outputs. "+
				"Or run the task in your checkout, with -i",
			d.run.ID, text.List(union(inTheWay, nil)))
	case len(unseen) > 0:
		return nil, record.CodeConflict.Errorf(
			"nothing was applied, because run %s made its own %s, and never had yours. "+
				"To replace yours: devtask apply %[1]s --outputs. For the result alone: devtask apply %[1]s",
			d.run.ID, text.List(unseen))
	}
	d.planDirs(plan)
	return added, nil
}

func (d outputsToApply) planDirs(plan *rewrite.Plan) {
	plan.Drop = append(plan.Drop, d.Gone...)
	for _, file := range d.Files {
		switch {
		case file.KeptOnly || file.Now.IsDir() == file.Was.IsDir():
		case file.Now.IsDir():
			plan.Make = append(plan.Make, rewrite.Dir{Path: file.Path})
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

// companionFinder lists the checkout's files that are in the same directories as outputs.
type companionFinder struct {
	root string
	// listed are the outputs, which are checked by themselves.
	listed scan.Set
	dirs   map[string][]scan.Node
}

// changedSince lists an output's companion files, such as a database's write-ahead log, that the user has
// written since a given time.
func (n companionFinder) changedSince(file Output, began time.Time) (paths []string) {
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
func (d outputsToApply) mayReplace(root string, file Output, now rewrite.Identity) bool {
	stat := scan.Lstat(filepath.Join(root, file.Path))
	switch {
	case !now.Exists():
		return true
	case !stat.Storable():
		return false
	case file.Mirrored && stat == file.Was, !file.Mirrored && stat.CTime <= d.run.StartedAt.UnixNano():
		return true
	default:
		return d.isOurs(file.Path, now)
	}
}

// copyOutput copies an output, and checks that no later run changed it meanwhile. It retries, because a mirror
// moves when a run reuses or caches it.
func (d outputsToApply) copyOutput(root string, file Output, to string, date int64) (rewrite.Identity, error) {
	const tries, pause = 5, 20 * time.Millisecond
	for range tries {
		from, found := d.Source(d.run.Dir, file)
		if found {
			err := mirror.FromWorktree(d.Tree, root).CopyFile(from, to, filepath.Join(root, file.Path))
			if after, still := d.Source(d.run.Dir, file); still && after == from {
				id, idErr := rewrite.Identify(filepath.Dir(to), filepath.Base(to))
				return id, errors.Join(err, idErr, disk.SetTime(to, date))
			}
			_ = os.Remove(to)
		}
		time.Sleep(pause)
	}
	lost := union(d.Lost(d.run.Dir), []string{file.Path})
	return rewrite.Identity{}, outputsLost(d.run.Run, "a later run or a sweep has taken the place of "+text.List(lost))
}
