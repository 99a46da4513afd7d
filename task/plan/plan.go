// Package plan turns every command into a Plan: all that a run will do, checked before anything is fetched or
// created. Tasks, Exec, Retry, Resume, Inspect and Verify each fill in a request, and build makes the plan
// from it. Start at Tasks.
package plan

import (
	"runtime"
	"slices"

	"devtask/config"
	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
)

// version is that of a plan's JSON.
const version = 1

// Plan is one run, before it starts. It is built once and never changed, holds no
// handle on anything, and survives being written as JSON.
type Plan struct {
	Version int         `json:"version"`
	ID      record.ID   `json:"id"`
	Kind    record.Kind `json:"kind"`
	Task    string      `json:"task"`
	Desc    string      `json:"desc,omitempty"`
	// Name is what the user called the run.
	Name string `json:"name,omitempty"`
	// Called names the tasks as the config would, if Task does not.
	Called []string `json:"called,omitempty"`
	// Turn orders the runs of a call: one starts when all of a lower turn have passed. IsAlone is
	// set if it is the only one of its turn.
	Turn    int  `json:"turn,omitempty"`
	IsAlone bool `json:"isAlone,omitempty"`
	// With is described at record.Call.
	With record.ID `json:"with,omitempty"`
	// Detached is set for a run that its caller does not wait for.
	Detached bool `json:"detached,omitempty"`

	// Runner is set for a run on another machine.
	Runner   *config.Runner `json:"runner,omitempty"`
	Place    Place          `json:"place"`
	Base     Base           `json:"base"`
	Tree     Tree           `json:"tree,omitzero"`
	Provided Provided       `json:"provided"`
	// Phases are graphs that run one after the other. A task has one.
	Phases  []Stages      `json:"phases"`
	Limits  config.Limits `json:"limits"`
	Guards  Guards        `json:"guards"`
	Outputs Outputs       `json:"outputs"`
	Memo    Memo          `json:"memo,omitzero"`

	Earlier      Earlier              `json:"earlier,omitzero"`
	Verification *record.Verification `json:"verification,omitempty"`
	Notices      []string             `json:"notices,omitempty"`
	Warnings     []string             `json:"warnings,omitempty"`
}

// Place is where a run was asked for, and where it happens.
type Place struct {
	// Isolated is set for a run in a worktree of its own.
	Isolated bool `json:"isolated"`
	// IsRemote is set in the plan that a runner gets.
	IsRemote bool `json:"isFar,omitempty"`
	// Project is the config's directory, and Folder its equivalent below the top of a tree.
	Project string `json:"project"`
	Folder  string `json:"folder"`
	Config  string `json:"config,omitempty"`
	// Checkout is the top of the user's files, and Repo the other repository of a task
	// with the key repo.
	Checkout string `json:"checkout"`
	Repo     string `json:"repo,omitempty"`
	// GitDir is described at record.Call.
	GitDir string `json:"gitDir,omitempty"`
	// Found is set for a task of another tool.
	Found bool `json:"found,omitempty"`
	// Start is the directory, below that of its stage, that it was called from, if its tool can start there.
	Start string `json:"start,omitempty"`
	// IsShared is set for a run in place that may go beside the others of its call.
	IsShared bool `json:"isShared,omitempty"`
	// A run in place runs in Dir, which lies in Root.
	Root string `json:"root,omitempty"`
	Dir  string `json:"dir,omitempty"`
}

// Tree says how the worktree is made.
type Tree struct {
	// Root is the directory of the slots.
	Root     string `json:"root"`
	PoolSize int    `json:"poolSize"`
	// Path is that of an earlier run's worktree, which this one takes if it is free.
	Path string `json:"path,omitempty"`
	// IsPrivate keeps unrelated runs off its path, for good.
	IsPrivate bool `json:"isPrivate,omitempty"`
	// Fresh reuses no cached worktree.
	Fresh bool `json:"fresh,omitempty"`
	// MirrorLimit is the most that a mirror copies of one ignored file or directory.
	MirrorLimit int64 `json:"mirrorLimit,omitempty"`
	// Dotenv are the files of variables that the stages get, of which a cached mirror holds no copy.
	Dotenv []string `json:"dotenv,omitempty"`
}

// Outputs says what is kept of a run.
type Outputs struct {
	// Dir is where the run's directory goes, if not in the history.
	Dir       string   `json:"dir,omitempty"`
	Artifacts []string `json:"artifacts,omitempty"`
	// Globs narrow what is copied to the checkout, and Products are new files that count as ignored. Both are
	// relative to the config's directory.
	Globs    []string `json:"globs,omitempty"`
	Products []string `json:"products,omitempty"`
	// AreExtra is set when the Globs only add files of build directories, and narrow nothing.
	AreExtra bool `json:"areExtra,omitempty"`
	// Apply writes the result and the outputs of a passing run into the checkout.
	Apply bool `json:"apply,omitempty"`
	// Patch keeps the result off a branch.
	Patch bool `json:"patch,omitempty"`
	// Branch is the pattern for that branch's name, or empty for the usual one.
	Branch      string `json:"branch,omitempty"`
	OwnExitCode bool   `json:"ownExitCode,omitempty"`
}

// Memo says whether a pass is remembered.
type Memo struct {
	Remember bool `json:"remember"`
	// Recall lets an earlier pass replace this run.
	Recall bool `json:"recall"`
	// Key are commands whose output must be the same.
	Key []string `json:"key,omitempty"`
	// Sources, if set, are globs for the only files of the tree that must be the same. They start at the
	// config's directory.
	Sources []string `json:"sources,omitempty"`
}

// Earlier is the run that a retry, a resume, an inspection or a follow-up goes on from.
type Earlier struct {
	Run record.ID `json:"run"`
	Dir string    `json:"dir,omitempty"`
	// Path is the PathToFollow of that run.
	Path string `json:"path,omitempty"`
	// Left is the result of a resumed interactive run. Its files and commits take the place of the Checkpoint's.
	Left git.Commit `json:"left,omitempty"`
	// Checkpoint holds the work of the Carried stages, which a resume does not repeat.
	Checkpoint *record.Checkpoint `json:"checkpoint,omitempty"`
	Carried    []record.Stage     `json:"carried,omitempty"`
	// After is the run whose result is the base of a follow-up, also when that is retried or resumed.
	After record.ID `json:"after,omitempty"`
	// Origin is where the result began that an inspection or a follow-up builds on.
	Origin *record.Origin `json:"origin,omitempty"`
	// Checked is set for a follow-up that is a check if it changes nothing.
	Checked *record.Checked `json:"checked,omitempty"`
	// Carry is set for a follow-up on another base. Its Origin is known only once that base is.
	Carry *Carry `json:"carry,omitempty"`
}

// Carry is the changes from Origin to Commit, which a follow-up carries over to its base before it starts.
type Carry struct {
	Origin record.Origin `json:"origin"`
	Commit git.Commit    `json:"commit"`
	// IsOnSnapshot is set if Commit holds uncommitted work of the user's.
	IsOnSnapshot bool `json:"isOnSnapshot,omitempty"`
	// Subject is for the one commit that takes the place of those which cannot be replayed.
	Subject string `json:"subject"`
}

// Stages lists the stages of all phases.
func (p Plan) Stages() []config.Stage { return slices.Concat(p.Phases...) }

// HasInteractiveStage reports whether any stage takes keyboard input.
func (p Plan) HasInteractiveStage() bool {
	return slices.ContainsFunc(p.Stages(), func(s config.Stage) bool { return s.Interactive })
}

// Setups lists the setup commands that the config declares.
func (p Plan) Setups() []config.Setup {
	if !p.Place.Isolated {
		return nil
	}
	return p.Provided.Workspace.Setup
}

// Repeatable reports whether the run is of a task, and so can be retried or resumed.
func (p Plan) Repeatable() bool { return p.Kind != record.KindInspect && p.Kind != record.KindVerify }

// IsApplied reports whether a passing run is applied to the checkout, unless a stage made the call. The
// results of --each, verify and inspect never are.
func (p Plan) IsApplied() bool {
	return p.Outputs.Apply && p.Place.Isolated && p.Repeatable() && p.Kind != record.KindEach
}

// IsCalledTool reports whether a stage is the found task that the call names.
func (p Plan) IsCalledTool(s config.Stage) bool {
	return p.Place.Found && s.Tool != "" && !s.Dependency
}

// TakesKeys reports whether a stage can be typed to, where it has a pane.
func (p Plan) TakesKeys(s config.Stage) bool {
	// Typed input is not part of a memo key, and nobody watches the runs of --each and --watch.
	isAttended := !p.Memo.Remember && p.Repeatable() && p.Kind != record.KindEach && p.Kind != record.KindWatch
	return s.Ready == nil && (s.Interactive || p.IsCalledTool(s) && isAttended && !p.Provided.IsPiped)
}

// CarriesChanges reports whether the run is a follow-up whose result includes earlier changes.
func (p Plan) CarriesChanges() bool {
	return p.Earlier.After != "" && (p.Earlier.Origin != nil || p.Earlier.Carry != nil)
}

// Ref is one of the refs that keep the run's commits.
func (p Plan) Ref(name string) git.Ref { return git.RunRef(string(p.ID), name) }

// Needs lists the runs that must outlast this one.
func (p Plan) Needs() []record.ID {
	switch {
	case p.Earlier.After != "" && p.Earlier.Run != "":
		return []record.ID{p.Earlier.Run, p.Earlier.After}
	case p.Earlier.After != "":
		return []record.ID{p.Earlier.After}
	case p.Kind == record.KindResume || p.Kind == record.KindInspect:
		return []record.ID{p.Earlier.Run}
	case p.Kind == record.KindVerify && p.Verification.Of != "":
		return []record.ID{p.Verification.Of}
	default:
		return nil
	}
}

// Concurrent reports whether two stages can run at once.
func (p Plan) Concurrent() bool {
	for _, stages := range p.Phases {
		previous := ""
		for i, s := range stages {
			switch {
			case s.Ready != nil && i+1 < len(stages):
				return true
			case s.Finally:
			case previous != "" && p.Limits.Jobs != 1 && !slices.Contains(s.Needs, previous):
				return true
			default:
				previous = s.Name
			}
		}
	}
	return false
}

// Digest is equal for two plans that would do the same to the same tree. It is part of every memo key, so its
// form must not change.
func (p Plan) Digest() string {
	given := p.Provided
	given.ArgsFrom = "" // the stages tell, where it matters
	given.Dotenv = nil  // the environment that results from it is in the key
	return Hash(Plan{
		Task:     p.Task,
		Place:    Place{Folder: p.Place.Folder, Start: p.Place.Start, Repo: p.Place.Repo},
		Base:     Base{Mirror: p.Base.Mirror},
		Provided: given,
		Phases:   p.Phases,
		Limits:   config.Limits{Timeout: p.Limits.Timeout, TimeoutForced: p.Limits.TimeoutForced},
		Guards:   p.Guards,
		Outputs:  Outputs{Artifacts: p.Outputs.Artifacts, Globs: p.Outputs.Globs},
		Memo:     Memo{Key: p.Memo.Key, Sources: p.Memo.Sources},
	})
}

// Planned is a plan, with the project that it was made for.
type Planned struct {
	Plan
	Project *project.Project
}

// Width is how many runs of its call may be live while it is, itself included.
func (p Planned) Width() int {
	switch {
	case p.IsAlone:
		return 1
	case p.Runner != nil:
		return p.Runner.Jobs
	case !p.Place.Isolated && !p.Place.IsShared:
		return 1
	case p.MayNeverEnd() && p.HasDefaultJobs():
		return max(2, p.Project.Settings().Jobs) // it waits for no slot
	default:
		return p.Project.Settings().Jobs
	}
}

// MayNeverEnd reports whether the run is of a sort that servers use, so that no other should wait for it.
func (p Plan) MayNeverEnd() bool { return p.Base.Hot || p.Place.IsShared }

// HasDefaultJobs reports whether the user has left it to devtask how many runs go at once.
func (p Planned) HasDefaultJobs() bool {
	return p.Project.Settings().Jobs == runtime.NumCPU() && p.Project.Flags["jobs"] == ""
}
