// Package record defines what devtask stores and prints about a run. Its JSON is
// a public format: fields may be added, and none is removed or given a new meaning.
package record

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"devtask/internal/git"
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
	// Earlier are the runs whose outputs were in its mirror when it started.
	Earlier []EarlierRun `json:"earlier,omitempty"`
	// Removed and Replaced are what --apply deleted and overwrote in the checkout, until that is undone.
	Removed  *Deletions `json:"removed,omitempty"`
	Replaced *Deletions `json:"replaced,omitempty"`
	// Ignored are the ignored paths that the task made, and that were dropped. No new run drops any.
	Ignored  []string `json:"ignored,omitempty"`
	Notices  []string `json:"notices,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Error on a run that passed says why --apply wrote nothing.
	Error *Problem `json:"error,omitempty"`
	// GuardBroken is set if the run broke a guard. An interrupted or orphaned run keeps its status then.
	GuardBroken bool `json:"guardBroken,omitempty"`
	// Signal is the number of the signal that interrupted the run.
	Signal int `json:"signal,omitempty"`
	// Path is where its worktree is, or was. For a remote run it is a path on the runner.
	Path string `json:"path,omitempty"`
	// FollowUpPath is the path of the run that it followed, if its own follow-ups are to run there.
	FollowUpPath string `json:"followUpPath,omitempty"`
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
	// Checked is set for a check of another run.
	Checked *Checked `json:"checked,omitempty"`
	// MemoSources is set on a remembered pass for which only some files of the tree were
	// compared. It has their globs, and then the first of the files beside those.
	MemoSources []string `json:"memoSources,omitempty"`
	// MemoBranch is the branch that the user was on. It is set only with MemoKey.
	MemoBranch string `json:"memoBranch,omitempty"`
}

// Call is how a run was asked for: enough to save it after a crash, or to repeat it.
type Call struct {
	// Project is the config's directory, and Folder its counterpart in the worktree.
	Project string `json:"project"`
	Folder  string `json:"folder"`
	Config  string `json:"config,omitempty"`
	// GitDir tells the checkouts of a repository apart. It is "." for the main one, and else
	// worktrees/NAME. A call by a stage, and the records of early releases, have none.
	GitDir string `json:"gitDir,omitempty"`
	// Detached is set for a run that was started with --detach.
	Detached bool `json:"detached,omitempty"`
	// With is the first run of its call, if that has several.
	With ID `json:"with,omitempty"`
	// HasInput is set if its stages had a pipe or a file on stdin.
	HasInput bool `json:"hasInput,omitempty"`
	// Start is the directory below Project that a found task was called from.
	Start string `json:"start,omitempty"`
	// Repo is the other repository of a task with the key repo.
	Repo string   `json:"repo,omitempty"`
	Args []string `json:"args,omitempty"`
	// ArgsFrom is the directory in which Args were typed, as a path from Project.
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
	// HasInteractiveStage is set when a stage is so, by the call or by the config.
	HasInteractiveStage bool `json:"hasInteractiveStage,omitempty"`
	// OwnExitCode passes a failed stage's exit code on.
	OwnExitCode bool `json:"ownExitCode,omitempty"`
}

// IsInteractive reports whether a stage takes keyboard input. Earlier releases stored only Interactive.
func (c Call) IsInteractive() bool { return c.Interactive || c.HasInteractiveStage }

// Words returns the names of the tasks and their parameters, as they were typed.
func (c Call) Words(task string) []string {
	if len(c.Tasks) > 1 {
		return slices.Concat(c.Tasks, c.Params)
	}
	return append([]string{task}, c.Params...)
}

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
	// PullRequest is set when the commit is that of a pull request, or builds on one.
	PullRequest bool `json:"pullRequest,omitempty"`
	// Hot is set when the user's later saves were copied into the mirror. Saves counts their files, once the run
	// is over. Commit then has them too, so it is not the only code that the task ran on.
	Hot   bool `json:"hot,omitempty"`
	Saves int  `json:"saves,omitempty"`
	// Subject is set for a commit of --each.
	Subject  string    `json:"subject,omitempty"`
	Excluded *Excluded `json:"excluded,omitempty"`
}

// Origin describes the result that an inspection or a follow-up builds on. Commit is where that result began.
type Origin struct {
	Commit git.Commit `json:"commit"`
	Passed bool       `json:"passed"`
	// BrokeGuard is set when that result holds work which broke a guard.
	BrokeGuard bool `json:"brokeGuard,omitempty"`
	// Submodules is set when that result points at commits which only this machine has.
	Submodules bool `json:"submodules,omitempty"`
	// CarriedTo names Commit if the result began elsewhere, and was carried over to it. Conflicts are the files
	// that the task then had to resolve.
	CarriedTo string   `json:"carriedTo,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
}

// Excluded counts the user's work that a base lacks.
type Excluded struct {
	Commits int `json:"commits"`
	Files   int `json:"files"`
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

// OfOtherTasks lists the earlier runs of other tasks whose outputs it began with.
func (r Run) OfOtherTasks() []EarlierRun {
	return slices.DeleteFunc(slices.Clone(r.Earlier), func(e EarlierRun) bool { return e.SameTask })
}

// TaskKey is the same for the runs of one task with the same arguments, from the same directory.
func (r Run) TaskKey() string {
	c := r.Call
	words := fmt.Appendf(nil, "%q", [][]string{{r.Task, c.Project, c.Start, c.Repo}, c.Tasks, c.Params, c.Args, c.Argv})
	if c.IsCommand() && len(r.Stages) > 0 {
		words = append(words, r.Stages[0].Cwd...)
	}
	return fmt.Sprintf("%x", sha256.Sum256(words))[:16]
}

// CanBeSuperseded reports whether running the same task again would reproduce the run's outputs.
func (r Run) CanBeSuperseded() bool {
	return !r.Call.IsCommand() && !r.Is(KindInspect) && !r.Call.IsInteractive()
}

// IsDiscarded reports whether the user has discarded the run's result or outputs.
func (r Run) IsDiscarded() bool {
	return r.Result != nil && r.Result.Discarded || r.Outputs != nil && r.Outputs.Discarded
}

// IsApplied reports whether any of the run's result or outputs are applied.
func (r Run) IsApplied() bool {
	return r.Result != nil && (r.Result.Applied || len(r.Result.Left) > 0) || r.Outputs != nil && r.Outputs.Applied
}

// HasSubmoduleCommits reports whether the result points at commits that only this machine has.
func (r Run) HasSubmoduleCommits() bool {
	isBundle := func(extra string) bool { return strings.HasSuffix(extra, ".bundle") }
	return r.Origin != nil && r.Origin.Submodules || r.Result != nil && slices.ContainsFunc(r.Result.Extras, isBundle)
}

// PathToFollow is where a run that goes on from this one has its worktree, if it can.
func (r Run) PathToFollow() string { return cmp.Or(r.FollowUpPath, r.Path) }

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

// Passed reports whether the result counts as passed: all the work in it comes from runs that passed, or it has
// passed verify. No verification makes up for a broken guard.
func (r Run) Passed() bool {
	isVerified := r.Result != nil && r.Result.VerifiedBy != "" && !r.BrokeGuard()
	return isVerified || r.Status == Pass && (r.Origin == nil || r.Origin.Passed)
}

// BrokeGuard reports whether the result holds work of a run that left its scope or broke another guard.
func (r Run) BrokeGuard() bool {
	// Earlier releases stored only the warning.
	leftScope := func(warning string) bool { return strings.Contains(warning, " outside its scope (") }
	return r.Status == Halted || r.GuardBroken || r.Origin != nil && r.Origin.BrokeGuard ||
		r.Status != Pass && slices.ContainsFunc(r.Warnings, leftScope)
}

// Promotable reports whether the record allows a promotion.
func (r Run) Promotable() bool { return r.Passed() && r.PromotableOnceVerified() }

// PromotableOnceVerified reports whether at most a verification is missing for a promotion.
func (r Run) PromotableOnceVerified() bool {
	return !r.BrokeGuard() && r.HasChanges() && !r.Result.Discarded && !r.Is(KindVerify) && !r.Base.Snapshot
}

// Repeatable reports whether the run was of a task, and so can be run again.
func (r Run) Repeatable() bool { return !r.Is(KindVerify) && !r.Is(KindInspect) }

// CanBeFollowed reports whether the run has ended with a result that a task could go on from.
func (r Run) CanBeFollowed() bool {
	return r.HasChanges() && !r.Result.Discarded && !r.Is(KindVerify) && r.Status != Running
}

// Resumable reports whether the run ended in a worktree without passing, and was saved.
func (r Run) Resumable() bool {
	return r.Repeatable() && r.Isolated && r.Base != nil && r.Status != Pass && r.Status != Running && r.Worktree == ""
}
