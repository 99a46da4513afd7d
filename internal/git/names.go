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
	isOther := func(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') }
	return (len(c) == 40 || len(c) == 64) && !strings.ContainsFunc(string(c), isOther)
}

// Tree names the commit's tree, for any command that takes one.
func (c Commit) Tree() Tree { return Tree(c + "^{tree}") }

// Branch is the ref of a local branch.
func Branch(name string) Ref { return Ref("refs/heads/" + name) }

// RunRefs starts the name of every RunRef.
const RunRefs = "refs/devtask/runs/"

// RunRef is one of the refs that keep a run's commits for as long as its record.
func RunRef(run, name string) Ref { return Ref(RunRefs + run + "/" + name) }

// Tracking is the remote-tracking ref of a branch.
func Tracking(remote, branch string) Ref { return Ref("refs/remotes/" + remote + "/" + branch) }

// Short is a branch's or a tag's name as people write it, and any other ref's without refs/.
func (r Ref) Short() string {
	name := strings.TrimPrefix(string(r), "refs/")
	for _, kind := range []string{"heads/", "tags/", "remotes/"} {
		if rest, isKind := strings.CutPrefix(name, kind); isKind {
			return rest
		}
	}
	return name
}
