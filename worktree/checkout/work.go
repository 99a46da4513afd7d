package checkout

import "devtask/internal/git"

// Work is what a snapshot has seen of the user's checkout, beyond its commit.
type Work struct {
	Root string
	// Head is the user's commit.
	Head git.Commit
	// Began is when the snapshot did, on the clock of the repository's file system.
	Began int64
	// Unlike are the paths at which the checkout's files are known to be others.
	Unlike []string

	// The rest is for a mirror.

	// Ignored are the topmost paths that the snapshot leaves out.
	Ignored []string
	// Untracked are the files of the snapshot that the user has not given to git, and Absent those
	// that a sparse checkout leaves out.
	Untracked, Absent []string
	// Submodules are the paths of those that are checked out, at any depth.
	Submodules []string
	// Unstage turns an index of the snapshot into the user's, unless Index holds that.
	Unstage []git.IndexEntry
	Index   []byte
}
