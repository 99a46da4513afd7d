package record

import "devtask/internal/git"

// ChangeSet is what a run changed, or how two results differ. Its text comes from the task, so control
// characters must be escaped before it is shown.
type ChangeSet struct {
	// Commits are those that the task made itself, oldest first.
	Commits []TaskCommit
	Files   []FileChange
	// Live is set while the run goes on.
	Live bool
	// Cut is set when there are more files or commits than it lists.
	Cut     bool
	Notices []string
}

// TaskCommit is a commit that a task made.
type TaskCommit struct {
	ID      git.Commit
	Subject string
}

// ChangeKind is what became of a file.
type ChangeKind string

// A renamed file may have been edited too, and an edited one may have a new mode.
const (
	FileAdded       ChangeKind = "added"
	FileModified    ChangeKind = "modified"
	FileDeleted     ChangeKind = "deleted"
	FileRenamed     ChangeKind = "renamed"
	FileModeChanged ChangeKind = "mode"
)

// FileChange is the change of one file.
type FileChange struct {
	// Path starts at the top of the repository. From is the former path of a renamed file.
	Path, From string
	Kind       ChangeKind
	// OldMode and NewMode, such as 100755, are set if the mode changed.
	OldMode, NewMode string
	Added, Removed   int
	Binary           bool
	Applied          bool
	Hunks            []Hunk
	// Divisible is set when its hunks can be applied one by one.
	Divisible bool
	// Cut is set when Hunks lacks the end of the change.
	Cut bool
}

// Hunk is one part of a unified diff.
type Hunk struct {
	Header string
	// Lines start with a space, +, - or \, and have no newline.
	Lines   []string
	Applied bool
}
