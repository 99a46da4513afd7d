package live

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve/apply"
	"devtask/sync/watch"
	"devtask/task/history"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/task/sweep"
)

var errSaved = errors.New("you saved a file")

// Planner plans a call anew, for a project that has just been opened.
type Planner func(context.Context, *project.Project) ([]plan.Planned, error)

// round is one pass of --watch. It has no plans while the config is broken.
type round struct {
	proj  *project.Project
	plans []plan.Planned
	// err is why it has none.
	err error
	// dotenv are the files of variables that it has read, or tried to.
	dotenv []string
}

func dotenvOf(plans []plan.Planned) (files []string) {
	for _, p := range plans {
		files = append(files, p.Tree.Dotenv...)
	}
	return files
}

// Watch runs a call on a snapshot, and again after each save, until ctx ends.
// It returns the last round's runs, which are all that stay in the history, beside those
// that were applied.
func Watch(
	ctx context.Context, proj *project.Project, planner Planner,
	console run.Console, control *Control, apply Applier,
) ([]record.Run, error) {
	ctx, end := control.watching(ctx)
	defer end(nil)
	proj = proj.ForWatching()
	first, err := planner(ctx, proj)
	if err != nil || len(first) == 0 {
		return nil, err
	}
	repo, err := proj.RepoAt(ctx, first[0].Place.Repo)
	if err != nil {
		return nil, err
	}
	source, err := repo.SnapshotSource()
	if err != nil {
		return nil, err
	}
	saves, err := watch.Start(ctx, source, proj.Env, watch.Scope{Except: first[0].Outputs.Dir})
	if err != nil {
		return nil, err
	}
	defer saves.Close()
	console = tee{console, func(u run.Update) {
		if slices.ContainsFunc(u.Events, func(e record.Event) bool { return e.Type == record.BaseResolved }) {
			saves.SnapshotTaken(ctx)
		}
	}}

	var last []record.Run
	for now := (round{proj: proj, plans: first, dotenv: dotenvOf(first)}); ; {
		// A file that is newly included may have changed since it was read.
		for saves.Include(ctx, now.dotenv) {
			now = now.next(ctx, planner, first)
		}
		if ctx.Err() != nil {
			return last, nil
		}
		if now.err != nil { // a config that is half edited is no reason to stop watching
			showNotes(console, now.err.Error())
		}
		roundCtx, stale := context.WithCancelCause(ctx)
		ended := make(chan []record.Run, 1)
		own := &ownWrites{root: repo.Root, found: saves.Seen(), written: map[string]scan.Stat{}}
		go func() { ended <- now.run(roundCtx, last, console, control, own.recording(apply)) }()
		err = saves.Next(ctx)
		for err == nil && own.explainAllChanges(ctx, saves.Seen()) {
			err = saves.Next(ctx)
		}
		stale(errSaved)
		last = <-ended
		if ctx.Err() != nil {
			return last, nil
		}
		if err != nil {
			return last, err
		}
		now = now.next(ctx, planner, first)
	}
}

// run returns the round's runs, or the earlier ones if it has no plans.
func (r round) run(
	ctx context.Context, earlier []record.Run, console run.Console, control *Control, apply Applier,
) []record.Run {
	runs := earlier
	if len(r.plans) > 0 {
		runs = Run(ctx, r.proj, r.plans, console, control, apply)
		supersede(context.WithoutCancel(ctx), r.proj, earlier, console)
	}
	if ctx.Err() == nil {
		console.Show(run.Update{Idle: true})
	}
	return runs
}

// next refuses a plan that lacks a guard which the first round had. Each save reads
// the config anew, also one that leaves it empty or half written.
func (r round) next(ctx context.Context, planner Planner, first []plan.Planned) round {
	proj, err := r.proj.Reopen(ctx)
	if err != nil {
		return r.failed(r.proj, err)
	}
	plans, err := planner(ctx, proj)
	if err != nil {
		return r.failed(proj, err)
	}
	for _, p := range plans {
		i := slices.IndexFunc(first, func(was plan.Planned) bool { return was.Task == p.Task })
		if i >= 0 && p.HasLost(first[i].Plan) {
			return r.failed(proj, record.CodeRefused.Errorf(
				"%s has lost its jail, scope or repo, so it was not run. Fix the config, or start --watch anew",
				p.Task))
		}
	}
	return round{proj: proj, plans: plans, dotenv: dotenvOf(plans)}
}

// failed is the round after r, without plans. The file with the error counts too, since it may be a
// dotenv file that no plan has named yet.
func (r round) failed(proj *project.Project, err error) round {
	next := round{proj: proj, err: err, dotenv: r.dotenv}
	if bad, is := errors.AsType[*config.Error](err); is && filepath.IsAbs(bad.File()) {
		next.dotenv = slices.Compact(append(slices.Clip(r.dotenv), bad.File()))
	}
	return next
}

// supersede removes an earlier round from the history. Its result stays in the reflog of a hidden ref.
func supersede(ctx context.Context, proj *project.Project, earlier []record.Run, console run.Console) {
	var due []history.Summary
	for _, run := range earlier {
		result := run.Result
		isMoreThanACommit := result != nil && (result.Commit == "" || len(result.Extras)+len(result.Refs) > 0)
		isNeededForUndo := result != nil && result.Applied || run.Outputs != nil && run.Outputs.Applied
		// A mirror may still need its outputs, unless the next round has replaced them.
		holdsOutputs := disk.Exists(apply.CopiesIn(run.Dir)) && !run.HasChanges()
		if run.Dir == "" || run.Worktree != "" || isMoreThanACommit || isNeededForUndo || holdsOutputs {
			continue
		}
		if result != nil {
			ref := git.Ref("refs/devtask/watch/" + text.Slug(run.Task))
			if logResult(ctx, proj, run, ref) != nil {
				continue
			}
			showNotes(console, fmt.Sprintf("Run %s is superseded. Its result is kept: git reflog %s", run.ID, ref))
		}
		due = append(due, history.Summary{ID: run.ID, Repo: run.Call.Repo, Pins: true})
	}
	_ = sweep.Drop(ctx, proj, due) // what stays falls under keep_runs
}

func logResult(ctx context.Context, proj *project.Project, run record.Run, ref git.Ref) error {
	repo, err := proj.RepoAt(ctx, run.Call.Repo)
	if err != nil {
		return err
	}
	return repo.LogHidden(ctx, ref, run.Result.Commit, fmt.Sprintf("run %s: %s", run.ID, run.Status))
}
