package runstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/record"
	"devtask/task/remote"
)

// Outcome is the verdict on a run. It goes into the record at the very end, so
// that nothing shows as passed before it has been saved.
type Outcome struct {
	Status   record.Status
	Category record.Category
	Problem  *record.Problem
	Signal   int

	Result                                 *record.Result
	Artifacts                              []string
	Earlier                                []record.EarlierRun
	NewData                                int64
	MemoKey, MemoKeyAfterBuild, MemoBranch string
	MemoOf                                 record.ID
	MemoSources                            []string
	// OnlyOutputs is set when a remembered pass can make the result again.
	OnlyOutputs bool
	Outputs     *record.Outputs
	// KeptWorktree is the worktree, if it could not be saved.
	KeptWorktree string
	// IsReceived is set once a remote run's result is saved locally.
	IsReceived bool
	// GuardBroken is set if the run broke a guard, whatever its status.
	GuardBroken bool
	// NeedsSweep is set when a sweep has more to do.
	NeedsSweep bool
}

// Verdict turns the error that ended a run's work into its outcome.
func (f *Feed) Verdict(ctx context.Context, err error) Outcome {
	now := f.State()
	failed := slices.IndexFunc(now.AllStages(), record.Stage.Failed)
	stop, wasStopped := errors.AsType[Stopped](err)
	switch signal := proc.SignalOf(ctx); {
	case err == nil:
		return Outcome{Status: record.Pass}
	case signal != 0:
		return Outcome{Status: record.Interrupted, Signal: int(signal)}
	case ctx.Err() != nil && failed < 0:
		how := "Stopped"
		if now.Dir == "" {
			how = "Skipped"
		}
		f.Notice("%s, because %v.", how, context.Cause(ctx))
		return Outcome{Status: record.Interrupted}
	case !wasStopped:
		return CouldNotRun(err)
	case failed >= 0:
		return blame(now.AllStages()[failed], failed < len(now.Setup))
	case stop.Halt != nil:
		return Outcome{}.HaltedBy(stop.Halt)
	default:
		return Outcome{Status: record.Fail, Category: record.CategoryUnknown}
	}
}

// CouldNotRun is the outcome of an error that is not the task's own failure.
func CouldNotRun(err error) Outcome {
	o := Outcome{Status: record.Error, Category: record.CategorySetup, Problem: record.Classify(err, record.CodeInfra)}
	ours := []record.Code{
		record.CodeInfra, record.CodeFetchFailed, record.CodeWorktreeFailed, record.CodePanic,
		record.CodeRunnerFailed, record.CodeConnectionLost,
	}
	if slices.Contains(ours, o.Problem.Code) {
		o.Category = record.CategoryInfra
	}
	return o
}

func blame(s record.Stage, isSetup bool) Outcome {
	o := Outcome{Status: s.Status, Category: s.Category}
	switch {
	case s.Code == record.CodeToolMissing:
		o.Problem = s.Code.Errorf("%s", s.Reason)
	case s.Status == record.Error:
		o.Problem = record.CodeSetupFailed.Errorf("the stage %s could not start: %s", s.Name, s.Reason)
	case isSetup && s.Status == record.Fail:
		o.Status = record.Error
		o.Problem = record.CodeSetupFailed.Errorf(
			"the setup command %s failed, so no stage was run: %s", s.Name, text.FirstLine(s.Command))
	}
	return o
}

// HaltedBy returns the outcome of a run that a guard has stopped.
func (o Outcome) HaltedBy(problem *record.Problem) Outcome {
	o.Problem = problem
	o.Status, o.Category = record.Halted, ""
	if problem.Code == record.CodeCheckWrote {
		o.Status, o.Category = record.Fail, record.CategoryUnknown
	}
	return o
}

// Label returns the subject of the result's commit.
func (o Outcome) Label(run record.Run) preserve.Label {
	if o.Status == record.Pass && run.Origin != nil && !run.Origin.Passed {
		return preserve.Label{Subject: "wip(devtask): " + run.NameOrTask() + ", on work that did not pass"}
	}
	if o.Status == record.Pass {
		return preserve.Label{Passed: true, Subject: run.Subject()}
	}
	words := map[record.Status]string{record.Fail: "failed", record.Error: "failed", record.Timeout: "timed out"}
	subject := fmt.Sprintf("wip(devtask): %s %s", run.NameOrTask(), cmp.Or(words[o.Status], string(o.Status)))
	run.Status = o.Status
	if culprit, found := run.Settled().Culprit(); found && len(run.AllStages()) > 1 {
		subject += " at " + culprit.Name
	}
	return preserve.Label{Subject: subject}
}

// applyTo returns the record with the outcome in it.
func (o Outcome) applyTo(run record.Run) record.Run {
	run.Status = o.Status
	run.Category = o.Category
	run.Error = o.Problem
	run.Signal = o.Signal
	run.GuardBroken = run.GuardBroken || o.GuardBroken
	run.Result = o.Result
	if run.HasChanges() {
		run.Checked = nil
	}
	run.Outputs = o.Outputs
	run.Artifacts = o.Artifacts
	run.Earlier = o.Earlier
	run.Worktree = o.KeptWorktree
	run.NewData = o.NewData
	run.MemoOf = o.MemoOf
	run.MemoSources = o.MemoSources
	if o.IsReceived {
		at := slices.IndexFunc(run.Steps, func(s record.Step) bool { return s.Name == record.StepReceive })
		run.Steps[at].Detail = remote.Received
	}
	// A failure is stored under the key too, so that it overrules an earlier pass.
	canRepeat := o.Result == nil || o.OnlyOutputs
	if o.Status == record.Pass && canRepeat || o.Status == record.Fail || o.Status == record.Timeout {
		run.MemoKey, run.MemoBranch = o.MemoKey, o.MemoBranch
	}
	return run
}

// Stopped is the error of a run that ended early. Halt says why, or else the records of the stages do.
type Stopped struct{ Halt *record.Problem }

func (Stopped) Error() string { return "a stage did not pass" }

// WithResult adds a saved result to the outcome.
func (o Outcome) WithResult(saved preserve.Saved) Outcome {
	o.NewData += saved.NewData
	if saved.Commit != "" || saved.Patch != "" || len(saved.Extras)+len(saved.Refs) > 0 {
		o.Result = &record.Result{
			Branch: saved.Branch, Commit: saved.Commit, Patch: saved.Patch, Files: len(saved.Whole),
			Ref: saved.Ref, Tree: saved.Tree, Digest: saved.Digest, Extras: saved.Extras,
		}
		for _, ref := range saved.Refs {
			o.Result.Refs = append(o.Result.Refs, record.NewRef{Name: ref.Name, Object: string(ref.Commit)})
		}
	}
	return o
}

// CarriedSince returns the commit at which a follow-up's inherited changes begin, and "" for any other run.
func CarriedSince(run record.Run) git.Commit {
	if run.FollowUpOf == "" || run.Origin == nil {
		return ""
	}
	return run.Origin.Commit
}

// CannotRecord explains a failure to write to devtask's state directory.
func CannotRecord(err error) error {
	return fmt.Errorf("cannot record the run: %w. Make room, or check that folder's permissions", err)
}

// Catch turns a panic into an error, so that the save still happens.
func Catch(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = record.CodePanic.Errorf("devtask panicked, which is a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}
