package task

import (
	"devtask/internal/git"
	"devtask/task/record"
)

// These are what the engine's calls report. Their JSON is what the commands print. Each is
// converted from a struct with the same fields in the internal package that fills it in.

// ChangedFile is one path of a result.
type ChangedFile struct {
	Path string `json:"path"`
	// Change is "added", "modified" or "deleted".
	Change string `json:"change"`
}

// Applied is a result that was written into the user's files.
type Applied struct {
	Version  int       `json:"version"`
	Run      record.ID `json:"run"`
	Checkout string    `json:"checkout"`
	// Files is empty if the checkout already had the result.
	Files []string `json:"files"`
	// Snapshot holds the user's files as git saw them: without what a filter hid.
	Snapshot git.Commit `json:"snapshot,omitempty"`
	// Undo is a command that takes the apply back, from any folder.
	Undo     string   `json:"undo,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Removed are those of the Files that were deleted, and Replaced those that were overwritten.
	Removed  *record.Deletions `json:"removed,omitempty"`
	Replaced *record.Deletions `json:"replaced,omitempty"`
	// Conflicts are those of the Files that now have conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
	// Skipped have a conflict that markers cannot tell, and are as they were.
	Skipped []string `json:"skipped,omitempty"`
	// Left are the result's files of which the checkout still lacks something.
	Left []string `json:"left,omitempty"`
	// Reworked were applied before, have changed since, and are as they were.
	Reworked []string `json:"reworked,omitempty"`
	// Outside are the submodules and nested repositories that the result changes, and that are as they were.
	Outside []string `json:"outside,omitempty"`
	// Outputs is set when ignored files were applied too. The snapshot has none of those.
	Outputs bool `json:"outputs,omitempty"`
	// Refs are the task's branches and tags that were created, and RefsLeft those whose names are taken.
	Refs     []git.Ref `json:"refs,omitempty"`
	RefsLeft []git.Ref `json:"refsLeft,omitempty"`
}

// Undone is an apply that was taken back.
type Undone struct {
	Version  int       `json:"version"`
	Run      record.ID `json:"run"`
	Checkout string    `json:"checkout"`
	// Files is empty if the checkout no longer had the result.
	Files    []string `json:"files"`
	Warnings []string `json:"warnings,omitempty"`
	// Outputs is set when the apply had brought outputs.
	Outputs bool `json:"outputs,omitempty"`
	// Earlier counts the run's applies that still stand in this checkout.
	Earlier int `json:"earlier,omitempty"`
}

// Discarded is a result that was dropped.
type Discarded struct {
	Version int       `json:"version"`
	Run     record.ID `json:"run"`
	Branch  string    `json:"branch,omitempty"`
	// Recover is a command that works for as long as the run's record is kept. It is empty if the
	// work was only on a runner.
	Recover string `json:"recover"`
	// OnRunner says what has become of the runner's copy, if there was one.
	OnRunner string `json:"onRunner,omitempty"`
}

// Promoted is a result that has reached the remote.
type Promoted struct {
	Version int        `json:"version"`
	Run     record.ID  `json:"run"`
	Remote  string     `json:"remote"`
	Branch  string     `json:"branch"`
	Commit  git.Commit `json:"commit"`
	Target  string     `json:"target"`
	// Verification is the run that passed. There is none if the result is already merged.
	Verification record.ID `json:"verification,omitempty"`
	// Pushed is false if the remote already had the commit.
	Pushed      bool   `json:"pushed"`
	PullRequest string `json:"pullRequest,omitempty"`
	// Next says what is left for the user to do.
	Next string `json:"next,omitempty"`
}

// Swept is what a sweep did.
type Swept struct {
	Version int `json:"version"`
	// Runs are the orphans, and the kept worktrees, that it dealt with.
	Runs []record.Run `json:"runs"`
	// Deleted are the merged branches.
	Deleted []DeletedBranch `json:"deletedBranches,omitempty"`
	// Dropped counts the parked trees that it removed.
	Dropped int      `json:"droppedTrees,omitempty"`
	Notices []string `json:"notices,omitempty"`
	// Warnings are the steps that it could not finish.
	Warnings []string `json:"warnings,omitempty"`
}

// DeletedBranch is a branch that the target contains, with where it was.
type DeletedBranch struct {
	Name   string     `json:"name"`
	Commit git.Commit `json:"commit"`
}

// Finding is one check of the doctor.
type Finding struct {
	Check  string `json:"check"`
	Health Health `json:"status"`
	Detail string `json:"detail"`
	// Fix says what to do about it.
	Fix string `json:"mend,omitempty"`
}

// Health is how a check of the doctor came out.
type Health string

// A warning leaves devtask usable; a failure does not.
const (
	Healthy Health = "ok"
	Warning Health = "warn"
	Broken  Health = "fail"
)

func convert[From, To any](list []From, one func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = one(item)
	}
	return converted
}
