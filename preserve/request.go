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
	// Name is what the user called the run, if anything. Called is that with the task, where other runs share it.
	Name, Called string
	// Dir is the run's directory, and SpareDir one on another disk, if possible.
	Dir, SpareDir string
	// Branch is false when a patch is wanted.
	Branch bool
	// CommitOnly makes no branch and no patch. A worker sets it, and sends the commit to its client.
	CommitOnly bool
	// Pattern names the branch. Empty is the usual one.
	Pattern string
	// Since is set when the base is an earlier result, and is that result's base. The new result then includes
	// the earlier one, even if the task changed nothing.
	Since git.Commit
	// MayBeCheck makes an exception to that: if the task changed nothing, there is no result.
	MayBeCheck bool
	// IsCarried is set when the base is an earlier result on a new Since. Its commits are a result by themselves.
	IsCarried bool
	// Conflicts are the files in which that result conflicts with Since. The base then has their markers,
	// so it is left out of the result's history.
	Conflicts []string
	// Above are the paths, relative to the worktree, that the task wrote in the directories above it.
	Above []string
	// Journal spares the scan that checks the save. It may be nil.
	Journal scan.Journal
	// Repeat is set when an earlier save may have been cut short.
	Repeat bool
	// Judge decides whether the run passed, and its commit's subject, once it is known what the task did.
	Judge func(Work) Label
}

// Work is what a task did.
type Work struct {
	// Altered are those of Files that the base has.
	Files, Altered []string
	Head           git.Commit
	// Vanished is set when the task deleted its whole worktree.
	Vanished bool
	// Unresolved are those of the request's Conflicts that still have markers.
	Unresolved []string
}

// MarkerLabel names a run's side of a conflict. The run's id follows it.
const MarkerLabel = "run "

// Label is how a result is committed.
type Label struct {
	Passed  bool
	Subject string
}

// Saved is where a result went. It is all empty if the task changed nothing.
type Saved struct {
	// Files are the paths that the task changed. Whole also has those of the earlier result; see
	// Request.Since.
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
	// Saves counts the files of the user's that were copied into a hot run. Base is the commit that has them.
	Saves int
	Base  git.Commit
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

// In a run's directory, these hold what a result's commit cannot.
const (
	// RescuedName is the directory for nested repositories and files that git cannot store.
	RescuedName = "rescued"
	// BundleName is the bundle of the task's commits that may hold a secret, and so get no ref.
	BundleName = "commits.bdl"
	// OverwrittenName is the directory for the task's versions of the files that a hot run's saves replaced.
	OverwrittenName = "overwritten"
	// AboveName is the directory for what the task wrote above its worktree.
	AboveName = "above"
	// ShallowName is the pack of the task's commits on history that it fetched only in part.
	ShallowName = "shallow-commits.pack"
)

// ExtraNames lists those of the names that a remote run can have.
func ExtraNames() []string { return []string{RescuedName, BundleName, AboveName, ShallowName} }
