package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/worktree"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// mirrorSource says what of the user's checkout a mirror gets.
func (r run) mirrorSource(work *checkout.Work) *mirror.Source {
	source := &mirror.Source{
		Root: work.Root, Entries: work.Ignored, Limit: r.plan.Tree.MirrorLimit, Progress: progress{r.feed},
		Shares: r.matcher(r.plan.Provided.Workspace.Share), Excludes: r.matcher(r.plan.Provided.Workspace.Exclude),
	}
	ours := scan.SetOf(pathsIn(work.Root, []string{filepath.Dir(r.plan.Tree.Root), r.plan.Outputs.Dir}))
	if excludes := source.Excludes; len(ours) > 0 {
		source.Excludes = func(path string) bool { return ours.Covers(path) || excludes != nil && excludes(path) }
	}
	return source
}

// matcher is nil for no globs.
func (r run) matcher(globs []string) func(path string) bool {
	if len(globs) == 0 {
		return nil
	}
	return newGlobSet(r.rooted(globs)).matches
}

// pathsIn restates those of some whole paths that lie in root.
func pathsIn(root string, paths []string) (inside []string) {
	for _, path := range paths {
		if rel, err := filepath.Rel(root, disk.Resolve(path)); path != "" && err == nil && filepath.IsLocal(rel) {
			inside = append(inside, rel)
		}
	}
	return inside
}

// mirrorRun says how the run uses the outputs of earlier ones.
func (r run) mirrorRun(work *checkout.Work) mirror.Run {
	p := r.plan
	run := mirror.Run{
		Earlier: mirror.Earlier{Run: string(p.ID), Task: p.Task, Key: r.feed.state().TaskKey()},
		Follows: string(p.Earlier.After),
		Status: func(id string) mirror.RunStatus {
			earlier, err := r.proj.Store.Load(record.ID(id))
			return mirror.RunStatus{
				IsPruned:       err != nil,
				Discarded:      earlier.IsDiscarded(),
				ResultApplied:  earlier.Result != nil && earlier.Result.Applied,
				OutputsApplied: earlier.Outputs != nil && earlier.Outputs.Applied,
			}
		},
	}
	switch {
	case p.Tree.PoolSize == 0:
		run.Use = mirror.Off
	case p.Tree.Fresh:
		run.Use = mirror.Reset
	case p.IsApplied():
		run.Use, run.AppliesPrograms = mirror.Bypass, r.wantedOutputs().programs
	case len(work.Unlike) > 0:
		run.Use = mirror.ReadOnly
	}
	return run
}

// refusalOf words why a worktree cannot be given what it needs. Any other error is nil.
func refusalOf(err error) error {
	if older, is := errors.AsType[*mirror.OlderCopyError](err); is {
		choices := fmt.Sprintf("Run %s again", text.Safe(older.Task))
		if older.IsUnapplied {
			choices = "To keep its work: devtask apply " + older.Run
		}
		return record.CodeRefused.Errorf("nothing was run, because %v.\n%s. To drop it: devtask discard %s. "+
			"To run on your files alone: --fresh", older, choices, older.Run)
	}
	if errors.As(err, new(*mirror.RefusalError)) || errors.As(err, new(*worktree.SubmoduleError)) {
		return record.CodeWorktreeFailed.Errorf("nothing was run, because %v", err)
	}
	return nil
}

// workAround looks at the checkout as it is now, to mirror it around an earlier snapshot.
func (r run) workAround(ctx context.Context, b base) (*checkout.Work, error) {
	source, err := b.repo.Source()
	if err != nil {
		return nil, err
	}
	source.ForMirror = true
	now, err := source.Snapshot(ctx, false, r.plan.Ref("work"))
	if err != nil {
		return nil, err
	}
	changes, err := b.repo.Diff(ctx, b.commit.Tree(), now.Commit.Tree())
	if len(changes) > 0 {
		now.Work.Unlike = git.ChangedPaths(changes)
		now.Work.Index, now.Work.Unstage = nil, nil
	}
	return now.Work, err
}

// inMirror adds to a key what a mirror has beyond its commit.
func (r run) inMirror(ctx context.Context, k memoKey, tree *worktree.Tree, work *checkout.Work) memoKey {
	if k.digest == "" || tree.HasUnhashedInputs {
		return memoKey{}
	}
	m := tree.Mirror()
	if k.sources != nil {
		k = r.withIgnoredSources(ctx, k, tree)
	} else if ignored, err := m.Digest(ctx); err == nil {
		k.digest = plan.Hash(
			[]string{k.digest, ignored, string(tree.Start()), plan.Hash(work.Unstage), plan.Hash(work.Index)})
	} else {
		k.digest = ""
	}
	if k.digest == "" {
		return memoKey{}
	}
	// A hit restores no build directory, so a pass only stands while those are as it left them.
	lastBuild, hasBuilt := m.LastBuild()
	if k.sources != nil && !hasBuilt {
		lastBuild = 0
	}
	k.digest, k.afterBuild = plan.Hash([]any{k.digest, lastBuild}), plan.Hash([]any{k.digest, tree.Began})
	inTree := k.readsBranch
	// Any program can ask a mirror's git for the branch, unless the task says what it reads.
	hasSources := k.sources != nil
	k.readsBranch = sync.OnceValue(func() bool { return !hasSources || inTree() || m.Mentions(ctx, branchVariable) })
	return k
}

// withIgnoredSources leaves out HEAD and the index, which any commit changes.
func (r run) withIgnoredSources(ctx context.Context, k memoKey, tree *worktree.Tree) memoKey {
	files, err := r.ignoredSources(ctx, tree, k.sources)
	if err == nil {
		err = r.checkMatched(k.sources, files)
	}
	if err != nil {
		return r.noKey(ctx, err)
	}
	ignored, err := digestCopies(ctx, tree.Dir, files)
	if err != nil {
		return r.noKey(ctx, err)
	}
	k.digest = plan.Hash([]string{k.digest, ignored})
	return k
}

// finishUnused lets go of a worktree in which nothing had to run. A mirror is parked.
func finishUnused(f *feed, o outcome, left remains) outcome {
	o = left.noteBase(f, o)
	warnOfCleanup(f, catch(func() error { return tearDown(f, o, left.tree, nil) }))
	o.unfinished = left.tree.Remains()
	return o
}
