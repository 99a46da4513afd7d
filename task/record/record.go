// Package record defines what devtask stores and prints about a run. Its JSON is
// a public format: fields may be added, and none is removed or given a new meaning.
package record

import (
	"slices"
	"strings"
	"time"

	"devtask/internal/git"
	"devtask/internal/scan"
)

// Version is the version of records and events.
const Version = 1

// ID names a run.
type ID string

// Status is the state of a run, a stage or a step.
type Status string

// A run is never pending or skipped, and a stage never halted or orphaned.
const (
	Pending     Status = "pending"
	Running     Status = "running"
	Pass        Status = "pass"
	Fail        Status = "fail"
	Timeout     Status = "timeout"
	Error       Status = "error"
	Interrupted Status = "interrupted"
	Skipped     Status = "skipped"
	Halted      Status = "halted"
	Orphaned    Status = "orphaned"
)

// Category says where a failure lies.
type Category string

// A failed stage's category is its kind, if it has one.
const (
	CategoryCompile Category = "compile"
	CategoryTest    Category = "test"
	CategoryStartup Category = "startup"
	CategoryTimeout Category = "timeout"
	CategoryInfra   Category = "infra"
	CategorySetup   Category = "setup"
	CategoryCleanup Category = "cleanup"
	CategoryUnknown Category = "unknown"
)

// Millis is a duration in milliseconds.
type Millis int64

// Since is the time that has passed since t.
func Since(t time.Time) Millis { return Millis(time.Since(t).Milliseconds()) }

// Duration converts it.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// Run is the record of one run of one task.
type Run struct {
	Version int    `json:"version"`
	ID      ID     `json:"id,omitempty"`
	Kind    Kind   `json:"kind,omitempty"`
	Task    string `json:"task"`
	// Name is what the user called this run, if anything.
	Name   string `json:"name,omitempty"`
	Desc   string `json:"desc,omitempty"`
	Status Status `json:"status"`
	// Waiting is set while one of its stages is.
	Waiting  bool     `json:"waiting,omitempty"`
	Category Category `json:"category,omitempty"`
	Isolated bool     `json:"isolated"`
	// Runner is set for a run on another machine.
	Runner    string    `json:"runner,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	Duration  Millis    `json:"durationMs"`
	Dir       string    `json:"dir,omitempty"`
	Base      *Base     `json:"base,omitempty"`
	Setup     []Stage   `json:"setup,omitempty"`
	Stages    []Stage   `json:"stages"`
	Steps     []Step    `json:"steps,omitempty"`
	Result    *Result   `json:"result,omitempty"`
	Outputs   *Outputs  `json:"outputs,omitempty"`
	Artifacts []string  `json:"artifacts,omitempty"`
	// Removed is what --apply deleted in the checkout, until that is undone.
	Removed *Deletions `json:"removed,omitempty"`
	// Ignored are the ignored paths that the task made, and that were dropped.
	Ignored  []string `json:"ignored,omitempty"`
	Notices  []string `json:"notices,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Error on a run that passed says why --apply wrote nothing.
	Error *Problem `json:"error,omitempty"`
	// Signal is the number of the signal that interrupted the run.
	Signal int `json:"signal,omitempty"`
	// Worktree is set when the worktree was kept, because it could not be saved.
	Worktree string `json:"worktree,omitempty"`
	// NewData is the size of the files that the snapshot and the result gave git to store.
	NewData int64 `json:"newBytes,omitempty"`

	Call         Call          `json:"call"`
	Checkpoint   *Checkpoint   `json:"checkpoint,omitempty"`
	Verification *Verification `json:"verification,omitempty"`
	MemoKey      string        `json:"memoKey,omitempty"`
	MemoOf       ID            `json:"memoOf,omitempty"`
	ResumeOf     ID            `json:"resumeOf,omitempty"`
	RetryOf      ID            `json:"retryOf,omitempty"`
	InspectOf    ID            `json:"inspectOf,omitempty"`
	FollowUpOf   ID            `json:"followUpOf,omitempty"`
	Origin       *Origin       `json:"origin,omitempty"`
	// MemoSources is set on a remembered pass for which only some files of the tree were
	// compared. It has their globs, and then the first of the files beside those.
	MemoSources []string `json:"memoSources,omitempty"`
}

// Call is how a run was asked for: enough to save it after a crash, or to repeat it.
type Call struct {
	// Project is the config's folder, and Folder its counterpart in the worktree.
	Project string `json:"project"`
	Folder  string `json:"folder"`
	Config  string `json:"config,omitempty"`
	// Start is the folder below Project that a found task was called from.
	Start string `json:"start,omitempty"`
	// Repo is the other repository of a task with the key repo.
	Repo string   `json:"repo,omitempty"`
	Args []string `json:"args,omitempty"`
	// ArgsFrom is the folder in which Args were typed, as a path from Project.
	ArgsFrom string `json:"argsFrom,omitempty"`
	// Argv is the command of `devtask exec`.
	Argv      []string `json:"argv,omitempty"`
	From      string   `json:"from,omitempty"`
	Remote    string   `json:"remote,omitempty"`
	Target    string   `json:"target,omitempty"`
	Scope     []string `json:"scope,omitempty"`
	Only      []string `json:"only,omitempty"`
	Artifacts []string `json:"artifacts,omitempty"`
	Patch     bool     `json:"patch,omitempty"`
	Jailed    bool     `json:"jailed,omitempty"`
	// Branch is the pattern for the name of the result's branch, if not the usual one.
	Branch string `json:"branch,omitempty"`
	// Tasks names what ran as a call from Project would, where the run's Task does not.
	Tasks []string `json:"tasks,omitempty"`
	// Params are the task's parameters or variables, as NAME=value.
	Params []string `json:"params,omitempty"`
	// Defaults are those that the tasks which it ran fell back on, by task.
	Defaults map[string][]string `json:"defaults,omitempty"`
	// Interactive is set when the call made its stages so.
	Interactive bool `json:"interactive,omitempty"`
	// OwnExitCode passes a failed stage's exit code on.
	OwnExitCode bool `json:"ownExitCode,omitempty"`
}

// Words are those with which a task was called.
func (c Call) Words(task string) []string { return append([]string{task}, c.Params...) }

// IsCommand reports whether the run was of a command that was typed, and not of a task.
func (c Call) IsCommand() bool { return c.Argv != nil }

// Base is the code that a run started from.
type Base struct {
	From   string     `json:"from"`
	Ref    string     `json:"ref"`
	Commit git.Commit `json:"commit"`
	// Snapshot is set when the commit holds uncommitted work.
	Snapshot bool `json:"snapshot,omitempty"`
	// Mirror is set when the worktree had the checkout's ignored files, index and HEAD.
	Mirror bool `json:"mirror,omitempty"`
	// Subject is set for a commit of --each.
	Subject  string    `json:"subject,omitempty"`
	Excluded *Excluded `json:"excluded,omitempty"`
}

// Origin is where the result began that an inspection or a follow-up builds on.
type Origin struct {
	Commit git.Commit `json:"commit"`
	Passed bool       `json:"passed"`
	// Submodules is set when that result points at commits which only this machine has.
	Submodules bool `json:"submodules,omitempty"`
}

// Excluded counts the user's work that a base lacks.
type Excluded struct {
	Commits int `json:"commits"`
	Files   int `json:"files"`
}

// Stage is the outcome of one command.
type Stage struct {
	Name      string    `json:"name"`
	Status    Status    `json:"status"`
	Category  Category  `json:"category,omitempty"`
	Command   string    `json:"command"`
	Cwd       string    `json:"cwd"`
	Timeout   Millis    `json:"timeoutMs,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	Duration  Millis    `json:"durationMs"`
	ExitCode  *int      `json:"exitCode,omitempty"`
	Stdout    string    `json:"stdout,omitempty"`
	Stderr    string    `json:"stderr,omitempty"`
	Truncated bool      `json:"truncated"`
	Log       string    `json:"log,omitempty"`
	// Reason explains a status that the exit code does not.
	Reason string `json:"reason,omitempty"`
	// Code is set when devtask knows why the stage could not start.
	Code    Code `json:"code,omitempty"`
	Service bool `json:"service,omitempty"`
	// Columns is the width at which its output wrapped, if it had a terminal.
	Columns int `json:"columns,omitempty"`
	// Input is set if that terminal takes keys, and Waiting while the stage seems to wait for some.
	Input   bool `json:"input,omitempty"`
	Waiting bool `json:"waiting,omitempty"`
	// Definition is a digest of the stage as it was configured.
	Definition string `json:"definition,omitempty"`
	// CarriedFrom is the run in which the stage passed, if this one resumes it.
	CarriedFrom ID `json:"carriedFrom,omitempty"`
	// Worktree is where the stage ran, if that held a snapshot of the files in Checkout.
	Worktree string `json:"worktree,omitempty"`
	Checkout string `json:"checkout,omitempty"`
}

// Failed reports whether the stage ran, or tried to, and was found wanting.
func (s Stage) Failed() bool { return s.Status == Fail || s.Status == Timeout || s.Status == Error }

// StepName is a part of a run that devtask does itself.
type StepName string

// The steps, in their order.
const (
	StepBase     StepName = "base"
	StepFetch    StepName = "fetch"
	StepSnapshot StepName = "snapshot"
	StepCheckout StepName = "checkout"
	StepSetup    StepName = "setup"
	StepSave     StepName = "save"
	StepTeardown StepName = "teardown"
	// On a runner, the first two come before the checkout, and the third after the teardown.
	StepConnect StepName = "connect"
	StepSend    StepName = "send"
	StepReceive StepName = "receive"
)

// Step is the outcome of a step.
type Step struct {
	Name     StepName `json:"name"`
	Status   Status   `json:"status"`
	Duration Millis   `json:"durationMs"`
	// Detail is a word on how it went, such as "warm".
	Detail string `json:"detail,omitempty"`
}

// Result is where a task's changes are.
type Result struct {
	Branch string     `json:"branch,omitempty"`
	Commit git.Commit `json:"commit,omitempty"`
	Patch  string     `json:"patch,omitempty"`
	Files  int        `json:"files"`
	Ref    git.Ref    `json:"ref,omitempty"`
	Tree   git.Tree   `json:"tree,omitempty"`
	Digest string     `json:"digest,omitempty"`
	// Extras are the files and refs that hold what the commit cannot.
	Extras      []string `json:"extras,omitempty"`
	Applied     bool     `json:"applied,omitempty"`
	Discarded   bool     `json:"discarded,omitempty"`
	Pushed      string   `json:"pushed,omitempty"`
	PullRequest string   `json:"pullRequest,omitempty"`
	// Left is set while the result is partly applied, and has the files that are not.
	Left []string `json:"left,omitempty"`
}

// IsPartlyApplied is false of no result.
func (r *Result) IsPartlyApplied() bool { return r != nil && len(r.Left) > 0 }

// Outputs are the ignored files of a pass that `apply --outputs` brings home.
type Outputs struct {
	// Files counts them, with those that earlier runs left in a mirror.
	Files int `json:"files"`
	// Made and Deleted name the first files and folders that this run itself wrote or removed.
	Made    []string `json:"made,omitempty"`
	Deleted []string `json:"deleted,omitempty"`
	Applied bool     `json:"applied,omitempty"`
	// Lost says why they could not be kept.
	Lost string `json:"lost,omitempty"`
	// Deletes are those of the Files that an apply deletes, whichever run removed them.
	Deletes *Deletions `json:"deletes,omitempty"`
}

// Deletions count deleted files, and name the first of them or their folders.
type Deletions struct {
	Files int      `json:"files"`
	Paths []string `json:"paths"`
}

// Checkpoint is the last state from which a run can be resumed.
type Checkpoint struct {
	Commit git.Commit `json:"commit"`
	Head   git.Commit `json:"head"`
	Index  git.Tree   `json:"index,omitempty"`
	// Cached is set when the stages may have left part of their work in a cache.
	Cached bool `json:"cached,omitempty"`
	// Passed are the stages whose work it holds.
	Passed []string `json:"passed"`
	// Conditions, and a digest of the Programs that they name, are what those ran with.
	Conditions Conditions `json:"conditions,omitzero"`
	Programs   string     `json:"programs,omitempty"`
	// Seal stands for the files that were in the Caches.
	Caches []string  `json:"caches,omitempty"`
	Seal   scan.Seal `json:"seal,omitzero"`
}

// Verification binds a run to the tree that it checked and the plan it followed.
type Verification struct {
	Candidate string `json:"candidate"`
	// Of is the run whose result was the candidate.
	Of           ID         `json:"of,omitempty"`
	Tree         git.Tree   `json:"tree"`
	Target       string     `json:"target"`
	TargetCommit git.Commit `json:"targetCommit"`
	// Merged is set when the tree is the candidate merged with the target.
	Merged bool `json:"merged,omitempty"`
	// Promotable is set when a pass leaves only `devtask promote` to be done.
	Promotable bool `json:"promotable,omitempty"`
	// Plan is a digest of the checks.
	Plan   string  `json:"plan"`
	Checks []Check `json:"checks"`
}

// Check is one entry of a verification's plan.
type Check struct {
	Name   string   `json:"name"`
	Kind   Category `json:"kind"`
	Reason string   `json:"reason"`
	Paths  int      `json:"paths"`
	Waived bool     `json:"waived,omitempty"`
}

// Covers reports whether a stage is one of those that carry the check out.
func (c Check) Covers(stage string) bool {
	return stage == c.Name || strings.HasPrefix(stage, c.Name+"/")
}

// AllStages lists the setup commands and then the stages.
func (r Run) AllStages() []Stage { return slices.Concat(r.Setup, r.Stages) }

// Culprit is the stage that decided a run which did not pass.
func (r Run) Culprit() (Stage, bool) {
	stages := r.AllStages()
	i := slices.IndexFunc(stages, func(s Stage) bool { return s.Status == r.Status && s.Failed() })
	if i < 0 {
		i = slices.IndexFunc(stages, func(s Stage) bool { return s.Status == Interrupted })
	}
	if i < 0 {
		return Stage{}, false
	}
	return stages[i], true
}

// HasChanges reports whether there is a difference to show or apply.
func (r Run) HasChanges() bool {
	return r.Result != nil && (r.Result.Commit != "" || r.Result.Patch != "")
}

// IsApplied reports whether an apply has brought any of the run's result or outputs.
func (r Run) IsApplied() bool {
	return r.Result != nil && (r.Result.Applied || len(r.Result.Left) > 0) || r.Outputs != nil && r.Outputs.Applied
}

// HasSubmoduleCommits reports whether the result points at commits that only this machine has.
func (r Run) HasSubmoduleCommits() bool {
	isBundle := func(extra string) bool { return strings.HasSuffix(extra, ".bundle") }
	return r.Origin != nil && r.Origin.Submodules || r.Result != nil && slices.ContainsFunc(r.Result.Extras, isBundle)
}

// PatchBase is the commit that the result's patch applies to.
func (r Run) PatchBase() git.Commit {
	if r.FollowUpOf != "" {
		return r.Since()
	}
	return r.Base.Commit
}

// Since is the commit from which the result's changes are counted.
func (r Run) Since() git.Commit {
	if r.Origin != nil {
		return r.Origin.Commit
	}
	return r.Base.Commit
}

// Passed reports whether all the work in the result comes from runs that passed.
func (r Run) Passed() bool { return r.Status == Pass && (r.Origin == nil || r.Origin.Passed) }

// Promotable reports whether the record allows a promotion.
func (r Run) Promotable() bool {
	return r.Passed() && r.HasChanges() && !r.Result.Discarded && !r.Is(KindVerify) && !r.Base.Snapshot
}

// Repeatable reports whether the run was of a task, and so can be run again.
func (r Run) Repeatable() bool { return !r.Is(KindVerify) && !r.Is(KindInspect) }

// CanBeFollowed reports whether the run has ended with a result that a task could go on from.
func (r Run) CanBeFollowed() bool {
	return r.HasChanges() && !r.Result.Discarded && !r.Is(KindVerify) && r.Status != Running
}

// Resumable reports whether the run stopped short in a worktree.
func (r Run) Resumable() bool {
	return r.Repeatable() && r.Isolated && r.Base != nil && r.Status != Pass && r.Status != Running && r.Worktree == ""
}
