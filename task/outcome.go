package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
)

// outcome is the verdict on a run. It goes into the record at the very end, so
// that nothing shows as passed before it has been saved.
type outcome struct {
	status   record.Status
	category record.Category
	problem  *record.Problem
	signal   int
	// halt is why the run was stopped between two stages.
	halt *record.Problem

	result             *record.Result
	artifacts, ignored []string
	memoKey, provided  string
	memoOf             record.ID
	kept               string
	newData            int64
}

// conclude reaches a verdict from how the work ended.
func (r *run) conclude(ctx context.Context, err error) {
	o, now := &r.outcome, r.state()
	failed := slices.IndexFunc(now.AllStages(), record.Stage.Failed)
	switch {
	case err == nil || errors.Is(err, errRemembered):
		o.status = record.Pass
	case ctx.Err() != nil && (failed < 0 || proc.SignalOf(ctx) != 0):
		o.status, o.signal = record.Interrupted, int(proc.SignalOf(ctx))
		if o.signal == 0 {
			r.notice("Stopped, because %v.", context.Cause(ctx))
		}
	case !errors.Is(err, errStopped):
		o.status, o.problem, o.category = record.Error, classify(err, record.CodeInfra), record.CategorySetup
		if slices.Contains([]record.Code{record.CodeInfra, record.CodeFetchFailed, record.CodeWorktreeFailed, record.CodePanic}, o.problem.Code) {
			o.category = record.CategoryInfra
		}
	case failed >= 0:
		o.blame(now.AllStages()[failed], failed < len(now.Setup))
	default:
		o.status, o.category = record.Fail, record.CategoryUnknown
		o.stopFor(o.halt)
	}
}

func (o *outcome) blame(s record.Stage, isSetup bool) {
	o.status, o.category = s.Status, s.Category
	switch {
	case strings.HasSuffix(s.Reason, stage.NotInstalled):
		o.problem = record.CodeToolMissing.Errorf("%s", s.Reason)
	case s.Status == record.Error:
		o.problem = record.CodeSetupFailed.Errorf("the stage %s could not start: %s", s.Name, s.Reason)
	case isSetup && s.Status == record.Fail:
		o.status, o.problem = record.Error, record.CodeSetupFailed.Errorf("the setup command %s failed, so no stage was run: %s", s.Name, text.FirstLine(s.Command))
	}
}

func (o *outcome) stopFor(problem *record.Problem) {
	if problem == nil {
		return
	}
	o.status, o.category, o.problem = record.Halted, "", problem
	if problem.Code == record.CodeCheckWrote {
		o.status, o.category = record.Fail, record.CategoryUnknown
	}
}

// judge has the last word, now that it is known what the task did.
func (r *run) judge(ctx context.Context, work preserve.Work) preserve.Label {
	o, now := &r.outcome, r.state()
	if problem := r.overstep(ctx, work); problem != nil {
		if o.status != record.Interrupted && o.status != record.Orphaned {
			o.stopFor(problem)
		} else if !slices.Contains(now.Warnings, sentence(problem.Message)) {
			r.warn("%s", sentence(problem.Message))
		}
	}
	if o.status == record.Pass {
		return preserve.Label{Passed: true, Subject: "feat: " + text.FirstLine(cmp.Or(now.Desc, now.Task))}
	}
	happened := map[record.Status]string{record.Fail: "failed", record.Error: "failed", record.Timeout: "timed out"}[o.status]
	now.Status = o.status
	if culprit, found := now.Settled().Culprit(); found && len(now.AllStages()) > 1 {
		return preserve.Label{Subject: fmt.Sprintf("wip(devtask): %s %s at %s", now.Task, cmp.Or(happened, string(o.status)), culprit.Name)}
	}
	return preserve.Label{Subject: fmt.Sprintf("wip(devtask): %s %s", now.Task, cmp.Or(happened, string(o.status)))}
}

func sentence(message string) string { return strings.ToUpper(message[:1]) + message[1:] + "." }

// overstep says what the task did that it must not.
func (r *run) overstep(ctx context.Context, work preserve.Work) *record.Problem {
	call := r.Record.Call
	if work.Vanished || r.tree.Lost {
		return record.CodeWorktreeGone.Errorf("the worktree was deleted or moved during the run, by the task or from outside")
	}
	if changed := worktree.ChangedInputs(filepath.Join(r.tree.Dir, call.Folder), r.inputs()); len(changed) > 0 {
		return record.CodeInputChanged.Errorf("the task changed its pinned inputs: %s", text.List(changed))
	}
	if descends, err := r.site.repo.IsAncestor(ctx, r.tree.Base, work.Head); err != nil || !descends {
		return record.CodeHistoryRewound.Errorf("the task moved HEAD to %s, which does not descend from the base %s", work.Head.Short(), r.tree.Base.Short())
	}
	if r.Record.Verification != nil && len(work.Altered) > 0 {
		return record.CodeCheckWrote.Errorf("a check changed tracked files, so what was checked is not the candidate: %s", text.List(work.Altered))
	}
	if len(call.Only)+len(call.Scope) > 0 && work.Head != r.tree.Base {
		committed, err := r.site.repo.PathsInHistory(ctx, r.tree.Base, work.Head)
		if err != nil {
			return record.CodeOutOfScope.Errorf("the task's commits cannot be read, so its scope cannot be checked: %v", err)
		}
		work.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(work.Files, committed))))
	}
	for _, scope := range [][]string{call.Only, call.Scope} {
		globs := config.Rooted(call.Folder, scope)
		outside := slices.DeleteFunc(slices.Clone(work.Files), func(file string) bool { return len(scope) == 0 || config.Matches(globs, file) })
		if len(outside) > 0 {
			return record.CodeOutOfScope.Errorf("the task changed %s outside its scope (%s): %s", text.Count(len(outside), "path"), text.List(scope), text.List(outside))
		}
	}
	return nil
}

// final is the record with the verdict in it.
func (r *run) final() record.Run {
	o, final := r.outcome, r.state().Settled()
	final.Status, final.Category, final.Error, final.Signal = o.status, o.category, o.problem, o.signal
	final.Result, final.Artifacts, final.Ignored, final.Worktree, final.MemoOf = o.result, o.artifacts, o.ignored, o.kept, o.memoOf
	final.NewData = o.newData
	// A failure is filed under the key too, so that it overrules an earlier pass.
	if o.status == record.Pass && o.result == nil && !r.incomplete() || o.status == record.Fail || o.status == record.Timeout {
		final.MemoKey = o.memoKey
	}
	if final.StartedAt.IsZero() {
		final.StartedAt = time.Now().UTC()
	} else if !r.orphan {
		final.Duration = record.Since(final.StartedAt)
	}
	return final
}

// incomplete reports whether the tree lacked part of the base, such as a submodule.
func (r *run) incomplete() bool { return r.tree != nil && r.tree.Incomplete }
