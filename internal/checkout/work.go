package checkout

import "devtask/internal/git"

// Work is what a snapshot has seen of the user's checkout, beyond its commit.
type Work struct {
	Root string
	// Head is the user's commit.
	Head git.Commit
	// Unlike are the paths at which the checkout's files are known to be others.
	Unlike []string

	// The rest is for a mirror.

	// Ignored are the topmost paths that the snapshot leaves out.
	Ignored []string
	// Unstage turns an index of the snapshot into the user's, unless Index holds that.
	Unstage []git.IndexEntry
	Index   []byte
}
