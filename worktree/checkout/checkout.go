// Package checkout describes a tree that devtask checked out. It is the contract between package worktree, which
// makes such trees, and package preserve, which saves them. A [Checkout] is stored as JSON in the slot's hold, so
// that a sweep can save the tree of a run that died, even one of an earlier release.
package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/internal/git"
	"devtask/internal/scan"
)

// Checkout is a work tree together with the record of how it began.
type Checkout struct {
	Run string `json:"run"`
	Dir string `json:"dir"`
	// Admin is where the tree is registered. Unless HasOwnGit is set, it is also the git directory that the task
	// sees, as for a submodule or a tree of an earlier release.
	Admin     string `json:"admin"`
	HasOwnGit bool   `json:"hasOwnGit,omitempty"`
	// LFS is where the user's repository has the content of Git LFS.
	LFS string `json:"lfs,omitempty"`
	// ConfigWas and HooksWere are the digests of its git config and hooks before the task ran.
	ConfigWas string `json:"configWas,omitempty"`
	HooksWere string `json:"hooksWere,omitempty"`
	// State is a directory of ours that holds the first index and the manifest.
	State string     `json:"state"`
	Base  git.Commit `json:"base"`
	// Head is where the task's HEAD starts, if that is the commit below Base.
	Head git.Commit `json:"head,omitempty"`
	// Snapshot is set when Base holds uncommitted work, which must go on no branch.
	Snapshot bool `json:"snapshot,omitempty"`
	// BaseHasSaves is set when Base is not what was checked out, but that with the saves of a hot run.
	BaseHasSaves bool `json:"-"`
	// Stamp is GitStamp before the task ran.
	Stamp []scan.Stat `json:"stamp"`

	// Copied are the paths that came from the user's checkout.
	Copied []string `json:"copied,omitempty"`
	// CopiedWas is CopiedStamp before the task ran.
	CopiedWas string `json:"copiedWas,omitempty"`
	// IsMirror is set for a mirror, and Mirrored are the ignored paths that it began with.
	IsMirror bool     `json:"isMirror,omitempty"`
	Mirrored []string `json:"mirrored,omitempty"`
	// Origin is the checkout that it mirrors. IgnoresModes is set when git ignores the executable bit there; the
	// mirror still has that bit.
	Origin       string `json:"origin,omitempty"`
	IgnoresModes bool   `json:"ignoresModes,omitempty"`
	// Earlier are the runs whose outputs it began with.
	Earlier []Earlier `json:"earlier,omitempty"`
	// Began is when its snapshot began, on the checkout's clock, or else when the tree was made.
	Began int64 `json:"began,omitempty"`
	// CopiedUntil is the last change time of what was copied, before the task ran.
	CopiedUntil int64 `json:"copiedUntil,omitempty"`
	// Products are patterns for new files that count as ignored.
	Products []string `json:"products,omitempty"`
	// Caches are patterns for the directories that survive from run to run.
	Caches []string `json:"caches,omitempty"`
	// Forced are part of the result even though they are ignored.
	Forced []string `json:"forced,omitempty"`
	// Clone is set when Admin is a whole repository, whose refs die with the tree.
	Clone bool `json:"clone,omitempty"`
	// Jail is set when the task was jailed.
	Jail       bool        `json:"untrusted,omitempty"`
	Submodules []Submodule `json:"submodules,omitempty"`
	// Files is the manifest, in the process that made the tree.
	Files *scan.Node `json:"-"`
}

// Earlier is a run whose outputs another one had.
type Earlier struct {
	Run  string `json:"run"`
	Task string `json:"task"`
	// Key is the same for the runs of one task with the same arguments.
	Key string `json:"key"`
}

// Submodule is a checkout inside another.
type Submodule struct {
	Checkout
	Path string `json:"path"`
	// Home is the user's own git dir of the submodule, if they have one.
	Home string `json:"home,omitempty"`
}

// Index is the index as it was right after the checkout. A mirror's holds the tree of the user's index.
func (c *Checkout) Index() string { return filepath.Join(c.State, "index") }

// Manifest holds the identity of every file right after the checkout.
func (c *Checkout) Manifest() string { return filepath.Join(c.State, "manifest") }

// LoadManifest reads the manifest, unless this process has it.
func (c *Checkout) LoadManifest() (*scan.Node, error) {
	if c.Files != nil {
		return c.Files, nil
	}
	return scan.Load(c.Manifest())
}

// Start is the commit that HEAD was at before the task ran.
func (c *Checkout) Start() git.Commit { return cmp.Or(c.Head, c.Base) }

// Foreign lists the paths that must enter no result: they may be secrets of the user's.
func (c *Checkout) Foreign() []string { return slices.Concat(c.Copied, c.Mirrored) }

// CopiedFiles lists what was copied as it is now, caches apart.
func (c *Checkout) CopiedFiles() ([]scan.Entry, error) {
	var tops []scan.Entry
	for _, path := range c.Copied {
		if !c.IsCache(path) {
			tops = append(tops, scan.Entry{Path: path, Now: scan.Lstat(filepath.Join(c.Dir, path))})
		}
	}
	return scan.List(context.Background(), c.Dir, tops, func(scan.Entry) bool { return true })
}

// CopiedStamp changes when a task writes to one of the CopiedFiles.
func (c *Checkout) CopiedStamp() string {
	entries, err := c.CopiedFiles()
	if len(entries) == 0 {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, entries, err)))
}

// IsCache reports whether path is one of the declared caches.
func (c *Checkout) IsCache(path string) bool { return matchesAny(c.Caches, path) }

// IsProduct reports whether a new file at path is a build's product.
func (c *Checkout) IsProduct(path string) bool { return matchesAny(c.Products, path) }

func matchesAny(patterns []string, path string) bool {
	matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, path) }
	return slices.ContainsFunc(patterns, matches)
}

// LeadsToCache reports whether a cache is declared inside the directory dir, as
// .next/cache is inside .next.
func (c *Checkout) LeadsToCache(dir string) bool {
	depth := strings.Count(dir, "/") + 1
	return slices.ContainsFunc(c.Caches, func(pattern string) bool {
		parts := strings.Split(pattern, "/")
		return len(parts) > depth && !slices.Contains(parts[:depth], "**") &&
			doublestar.MatchUnvalidated(strings.Join(parts[:depth], "/"), dir)
	})
}

// SubmodulePaths is the set of directories that belong to a checkout of their own.
func (c *Checkout) SubmodulePaths() scan.Set {
	paths := scan.Set{}
	for i := range c.Submodules {
		paths[c.Submodules[i].Path] = true
	}
	return paths
}

// Work is what a snapshot has seen of the user's checkout, beyond its commit.
type Work struct {
	Root string
	// Head is the user's commit.
	Head git.Commit
	// Began is when the snapshot began, on the clock of the repository's file system.
	Began int64
	// Files has the identities of the files that git looks at, if they were scanned. Runs share it.
	Files *scan.Node
	// TrustsJournal is set when some of those identities were not read again, on a journal's word.
	TrustsJournal bool
	// Unlike are the paths at which the checkout's files are known to differ from the snapshot.
	Unlike []string

	// The rest is for a mirror.

	// Ignored are the topmost paths that the snapshot leaves out.
	Ignored []string
	// Untracked are the files of the snapshot that the user has not added to git, and Absent those that a sparse
	// checkout leaves out.
	Untracked, Absent []string
	// Submodules are the paths of those that are checked out, at any depth.
	Submodules []string
	// Staged is the tree of the user's index, and is empty if the snapshot's will do. Unstaged are the paths at
	// which the snapshot differs from it.
	Staged   git.Tree
	Unstaged []string
	// Index is the user's whole index, if that has more than a tree can hold.
	Index []byte
}
