package task

import (
	"context"
	"errors"
	"fmt"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/internal/watch"
	"devtask/task/history"
	"devtask/task/record"
)

var errSaved = errors.New("you saved a file")

// Watching is the note that ends each round.
const Watching = "Watching for saves. Ctrl-C stops."

// Planner plans a call anew, on an engine that has just been opened.
type Planner func(context.Context, *Engine) ([]Job, error)

// Watch runs a call on a snapshot, and again after each save, until ctx ends.
// It returns the last round's runs, which are all that stay in the history.
func (e *Engine) Watch(ctx context.Context, plan Planner, console Console, control *Control) ([]record.Run, error) {
	e = e.WithFrom(config.FromWork)
	jobs, err := planRound(ctx, e, plan)
	if err != nil {
		return nil, err
	}
	watcher, err := watch.Start(ctx, jobs[0].site.repo, e.options.Env, jobs[0].Settings.OutputDir)
	if err != nil {
		return nil, err
	}
	defer watcher.Close()

	var last []record.Run
	for {
		round, stale := context.WithCancelCause(ctx)
		ended := make(chan []record.Run, 1)
		go func() {
			runs := last
			if len(jobs) > 0 {
				runs = e.Run(round, jobs, watchedConsole{console, watcher}, control)
				e.supersede(context.WithoutCancel(ctx), last, console)
			}
			if round.Err() == nil {
				console.Note(Watching)
			}
			ended <- runs
		}()
		err = watcher.Next(ctx)
		stale(errSaved)
		if last = <-ended; err != nil {
			if ctx.Err() != nil {
				err = nil
			}
			return last, err
		}
		// A config that is half edited is no reason to stop watching.
		var next *Engine
		if next, err = e.Reopen(ctx); err == nil {
			e = next
			jobs, err = planRound(ctx, e, plan)
		}
		if err != nil && ctx.Err() == nil {
			jobs = nil
			console.Note(err.Error())
		}
	}
}

// watchedConsole tells the watcher when a round has its snapshot.
type watchedConsole struct {
	Console
	watcher *watch.Watcher
}

func (c watchedConsole) Event(e record.Event) {
	if e.Type == record.BaseResolved {
		c.watcher.SnapshotTaken()
	}
	c.Console.Event(e)
}

func planRound(ctx context.Context, e *Engine, plan Planner) ([]Job, error) {
	jobs, err := plan(ctx, e)
	for i := range jobs {
		if _, placeErr := jobs[i].requireWorktree("--watch"); placeErr != nil {
			return nil, placeErr
		}
		jobs[i].Record.Call.Patch = true
	}
	return jobs, err
}

// supersede takes an earlier round out of the history. What it changed is still
// not lost: the commit goes into the log of a ref.
func (e *Engine) supersede(ctx context.Context, earlier []record.Run, console Console) {
	var due []history.Summary
	for _, run := range earlier {
		if run.Dir == "" || run.Worktree != "" || run.Result != nil && (run.Result.Commit == "" || len(run.Result.Extras) > 0) {
			continue
		}
		if run.Result != nil {
			ref := git.Ref("refs/devtask/watch/" + text.Slug(run.Task))
			site, err := e.siteAt(ctx, run.Call.Repo)
			if err != nil || site.repo.LogRef(ctx, ref, run.Result.Commit, fmt.Sprintf("run %s: %s", run.ID, run.Status)) != nil {
				continue
			}
			console.Note(fmt.Sprintf("Run %s is superseded. Its result is kept: git reflog %s", run.ID, ref))
		}
		due = append(due, history.Summary{ID: run.ID, Repo: run.Call.Repo, Pins: true})
	}
	_ = e.drop(ctx, due) // what stays falls under keep_runs
}
