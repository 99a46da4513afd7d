package git

import (
	"strings"
)

type (
	// Commit is a commit's id.
	Commit string
	// Tree is a tree's id, or the name of a commit's tree.
	Tree string
	// Ref is a ref's full name.
	Ref string
)

// Short is the id as people quote it.
func (c Commit) Short() string { return string(c[:min(len(c), 7)]) }

// IsID reports whether it is a whole id, and so no option, name or range.
func (c Commit) IsID() bool {
	return (len(c) == 40 || len(c) == 64) && strings.Trim(string(c), "0123456789abcdef") == ""
}

// Tree names the commit's tree, for any command that takes one.
func (c Commit) Tree() Tree { return Tree(c + "^{tree}") }

// Branch is the ref of a local branch.
func Branch(name string) Ref { return Ref("refs/heads/" + name) }

// RunRef is one of the refs that keep a run's commits for as long as its record.
func RunRef(run, name string) Ref { return Ref("refs/devtask/runs/" + run + "/" + name) }

// Tracking is the remote-tracking ref of a branch.
func Tracking(remote, branch string) Ref { return Ref("refs/remotes/" + remote + "/" + branch) }
