package preserve

import (
	"crypto/sha256"
	"fmt"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
)

// Request says what to save, and how.
type Request struct {
	Repo     git.Repo
	Config   git.Config
	Checkout *checkout.Checkout
	Run      string
	Task     string
	// Name is what the user called the run, if anything.
	Name string
	// Dir is the run's folder, and Spare a folder on another disk, if possible.
	Dir, SpareDir string
	// Branch is false when a patch is wanted.
	Branch bool
	// CommitOnly makes neither, where the commit is sent on.
	CommitOnly bool
	// Pattern names the branch. Empty is the usual one.
	Pattern string
	// Since is set when the base is an earlier result, which began there. The result then
	// includes that one, even if the task changed nothing.
	Since git.Commit
	// Above are the paths, from the tree, of what the task wrote above it.
	Above []string
	// Repeat is set when an earlier save may have got some of the way.
	Repeat bool
	// Judge names the result, once it is known what the task did.
	Judge func(Work) Label
}

// Work is what a task did.
type Work struct {
	// Altered are those of Files that the base has.
	Files, Altered []string
	Head           git.Commit
	// Vanished is set when the task deleted its whole worktree.
	Vanished bool
}

// Label is how a result is committed.
type Label struct {
	Passed  bool
	Subject string
}

// Saved is where a result went. It is all empty if the task changed nothing.
type Saved struct {
	// Files are those that the task changed, and Whole all that the result does.
	Files, Whole []string
	Branch       string
	Patch        string
	// Commit is empty if the repository took no objects. It is pinned at Ref, unless it holds uncommitted work.
	Commit git.Commit
	Ref    git.Ref
	Tree   git.Tree
	// Digest is the same for two results that make the same changes.
	Digest string
	// Refs are the branches and tags that the task created.
	Refs []git.RefInfo
	// Extras are the files and refs that hold what the commit cannot.
	Extras            []string
	Notices, Warnings []string
	// Visited are the commits that the task made or checked out.
	Visited []git.Commit
	// NewData is the size of the files that had to be stored.
	NewData int64
	// Built are the new paths that an ignore rule matches, and Caches the declared ones.
	Built, Caches []string
	// Changes lets the pool clean the tree without scanning it again.
	Changes scan.Changes
}

// Digest is the same for two sets of changes that are the same. It is stored, so its form is fixed.
func Digest(changes []git.Change) string {
	type fields struct{ path, old, new, was, object string }
	list := make([]fields, len(changes))
	for i, c := range changes {
		list[i] = fields{c.Path, string(c.Old), string(c.New), c.Was, c.Object}
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", list)))
}

// ExtraNames are those under which a run's folder may have what a result's commit cannot hold.
func ExtraNames() []string { return []string{"rescued", "commits.bdl", AboveName, ShallowName} }
