package record

import (
	"path/filepath"
	"slices"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/preserve"
)

// Result is where a task's changes are.
type Result struct {
	Branch string     `json:"branch,omitempty"`
	Commit git.Commit `json:"commit,omitempty"`
	Patch  string     `json:"patch,omitempty"`
	Files  int        `json:"files"`
	Ref    git.Ref    `json:"ref,omitempty"`
	Tree   git.Tree   `json:"tree,omitempty"`
	Digest string     `json:"digest,omitempty"`
	// Refs are the branches and tags that the task created, and that an apply creates.
	Refs []NewRef `json:"refs,omitempty"`
	// Extras are the files and refs that hold what the commit cannot.
	Extras      []string `json:"extras,omitempty"`
	Applied     bool     `json:"applied,omitempty"`
	Discarded   bool     `json:"discarded,omitempty"`
	Pushed      string   `json:"pushed,omitempty"`
	PullRequest string   `json:"pullRequest,omitempty"`
	// VerifiedBy is the latest verification of exactly this result, if it passed.
	VerifiedBy ID `json:"verifiedBy,omitempty"`
	// CommittedTo is the branch, or HEAD, on which an apply put the whole result. CommitVerifiedBy checked it there.
	CommittedTo      string `json:"committedTo,omitempty"`
	CommitVerifiedBy ID     `json:"commitVerifiedBy,omitempty"`
	// Left is set while the result is partly applied, and has the files that are not.
	Left []string `json:"left,omitempty"`
}

// NewRef is a branch or a tag, by its full name.
type NewRef struct {
	Name git.Ref `json:"name"`
	// Object is a commit, or an annotated tag.
	Object string `json:"object"`
}

// HasRefs reports whether the task created branches or tags. The result may be nil.
func (r *Result) HasRefs() bool { return r != nil && len(r.Refs) > 0 }

// HasMoreThanFiles reports whether it has refs, or files that were written above the worktree.
func (r *Result) HasMoreThanFiles() bool {
	isAbove := func(extra string) bool { return filepath.Base(extra) == preserve.AboveName }
	return r.HasRefs() || r != nil && slices.ContainsFunc(r.Extras, isAbove)
}

// IsPartlyApplied reports whether only some of the result is applied. The result may be nil.
func (r *Result) IsPartlyApplied() bool { return r != nil && len(r.Left) > 0 }

// Outputs are the ignored files that a run wrote.
type Outputs struct {
	// Files counts those that `apply --outputs` writes or deletes, including what earlier runs of the task
	// left in a mirror.
	Files int `json:"files"`
	// Made and Deleted name the first files and directories that this run itself wrote or removed.
	Made    []string `json:"made,omitempty"`
	Deleted []string `json:"deleted,omitempty"`
	// Kept names the first of those that are saved in the run's directory, and are never applied.
	Kept      []string `json:"kept,omitempty"`
	Applied   bool     `json:"applied,omitempty"`
	Discarded bool     `json:"discarded,omitempty"`
	// Lost says why they could not be kept.
	Lost string `json:"lost,omitempty"`
	// Deletes and Replaces are those of the Files that an apply deletes and overwrites.
	Deletes  *Deletions `json:"deletes,omitempty"`
	Replaces *Deletions `json:"replaces,omitempty"`
}

// CanBeApplied reports whether there are outputs to apply, even lost ones. The outputs may be nil.
func (o *Outputs) CanBeApplied() bool { return o != nil && (o.Files > 0 || o.Lost != "") }

// EarlierRun is a run whose outputs another one began with.
type EarlierRun struct {
	ID   ID     `json:"id"`
	Task string `json:"task"`
	// SameTask is set when it had the same task and arguments.
	SameTask bool `json:"sameTask,omitempty"`
}

// MostNamed bounds the paths in each list of Outputs, and in Deletions.
const MostNamed = 50

// Deletions count deleted or overwritten files, and name the first of them or their directories.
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
	// Seal is a fingerprint of the files that were in the Caches.
	Caches []string  `json:"caches,omitempty"`
	Seal   scan.Seal `json:"seal,omitzero"`
}

// Conditions are digests of what a run's commands depended on, besides the code and
// the commands themselves.
type Conditions struct {
	Environment string `json:"environment"`
	// Copies covers the copied files and the inputs.
	Copies string `json:"copies"`
	// Workspace covers the setup commands, the caches and the jail.
	Workspace string `json:"workspace"`
	// Checkout covers the platform, and the settings that decide the bytes of a checkout.
	Checkout string `json:"checkout"`
}
