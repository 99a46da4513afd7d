package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/record"
	"devtask/task/remote"
)

// outcome is the verdict on a run. It goes into the record at the very end, so
// that nothing shows as passed before it has been saved.
type outcome struct {
	status   record.Status
	category record.Category
	problem  *record.Problem
	signal   int

	result                                 *record.Result
	artifacts                              []string
	earlier                                []record.EarlierRun
	newData                                int64
	memoKey, memoKeyAfterBuild, memoBranch string
	memoOf                                 record.ID
	memoSources                            []string
	// onlyOutputs is set when a remembered pass can make the result again.
	onlyOutputs bool
	outputs     *record.Outputs
	// kept is the worktree, if it could not be saved.
	kept string
	// isReceived is set once a runner's work is saved here.
	isReceived bool
	// unfinished is set when a sweep has more to do.
	unfinished bool
}

// verdict reaches an outcome from how the work ended.
func (r run) verdict(ctx context.Context, err error) outcome {
	now := r.feed.state()
	failed := slices.IndexFunc(now.AllStages(), record.Stage.Failed)
	stop, wasStopped := errors.AsType[stopped](err)
	switch signal := proc.SignalOf(ctx); {
	case err == nil:
		return outcome{status: record.Pass}
	case signal != 0:
		return outcome{status: record.Interrupted, signal: int(signal)}
	case ctx.Err() != nil && failed < 0:
		how := "Stopped"
		if now.Dir == "" {
			how = "Skipped"
		}
		r.feed.notice("%s, because %v.", how, context.Cause(ctx))
		return outcome{status: record.Interrupted}
	case !wasStopped:
		return couldNotRun(err)
	case failed >= 0:
		return blame(now.AllStages()[failed], failed < len(now.Setup))
	case stop.halt != nil:
		return outcome{}.haltedBy(stop.halt)
	default:
		return outcome{status: record.Fail, category: record.CategoryUnknown}
	}
}

func couldNotRun(err error) outcome {
	o := outcome{status: record.Error, category: record.CategorySetup, problem: record.Classify(err, record.CodeInfra)}
	ours := []record.Code{
		record.CodeInfra, record.CodeFetchFailed, record.CodeWorktreeFailed, record.CodePanic,
		record.CodeRunnerFailed, record.CodeConnectionLost,
	}
	if slices.Contains(ours, o.problem.Code) {
		o.category = record.CategoryInfra
	}
	return o
}

func blame(s record.Stage, isSetup bool) outcome {
	o := outcome{status: s.Status, category: s.Category}
	switch {
	case s.Code == record.CodeToolMissing:
		o.problem = s.Code.Errorf("%s", s.Reason)
	case s.Status == record.Error:
		o.problem = record.CodeSetupFailed.Errorf("the stage %s could not start: %s", s.Name, s.Reason)
	case isSetup && s.Status == record.Fail:
		o.status = record.Error
		o.problem = record.CodeSetupFailed.Errorf(
			"the setup command %s failed, so no stage was run: %s", s.Name, text.FirstLine(s.Command))
	}
	return o
}

func (o outcome) haltedBy(problem *record.Problem) outcome {
	o.problem = problem
	o.status, o.category = record.Halted, ""
	if problem.Code == record.CodeCheckWrote {
		o.status, o.category = record.Fail, record.CategoryUnknown
	}
	return o
}

// label names the commit of a run's result.
func (o outcome) label(run record.Run) preserve.Label {
	if o.status == record.Pass && carriedSince(run) != "" && !run.Origin.Passed {
		return preserve.Label{Subject: fmt.Sprintf("wip(devtask): %s passed, on work that did not", run.Called())}
	}
	if o.status == record.Pass {
		return preserve.Label{Passed: true, Subject: run.Subject()}
	}
	words := map[record.Status]string{record.Fail: "failed", record.Error: "failed", record.Timeout: "timed out"}
	subject := fmt.Sprintf("wip(devtask): %s %s", run.Called(), cmp.Or(words[o.status], string(o.status)))
	run.Status = o.status
	if culprit, found := run.Settled().Culprit(); found && len(run.AllStages()) > 1 {
		subject += " at " + culprit.Name
	}
	return preserve.Label{Subject: subject}
}

// onto is a run with the outcome in it.
func (o outcome) onto(run record.Run) record.Run {
	run.Status = o.status
	run.Category = o.category
	run.Error = o.problem
	run.Signal = o.signal
	run.Result = o.result
	run.Outputs = o.outputs
	run.Artifacts = o.artifacts
	run.Earlier = o.earlier
	run.Worktree = o.kept
	run.NewData = o.newData
	run.MemoOf = o.memoOf
	run.MemoSources = o.memoSources
	if o.isReceived {
		at := slices.IndexFunc(run.Steps, func(s record.Step) bool { return s.Name == record.StepReceive })
		run.Steps[at].Detail = remote.Received
	}
	// A failure is filed under the key too, so that it overrules an earlier pass.
	canRepeat := o.result == nil || o.onlyOutputs
	if o.status == record.Pass && canRepeat || o.status == record.Fail || o.status == record.Timeout {
		run.MemoKey, run.MemoBranch = o.memoKey, o.memoBranch
	}
	return run
}
