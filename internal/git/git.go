// Package git builds every git command that devtask runs; call.go runs them. The calls behave the same
// whatever the user's settings, hooks and environment are, and none writes the user's index. They authenticate
// as plain git would, except that they have no terminal. Only a push and a pull run with the user's whole
// environment and hooks.
package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/proc"
)

// Client runs git.
type Client struct {
	runner *proc.Runner
	env    proc.Env
	// inherited still has the variables that point at one repository.
	inherited proc.Env
	// interactive is set while a user waits for the calls, and terminal if that user has one.
	interactive bool
	terminal    *os.File
}

// NewClient returns a client that runs git in the environment env.
func NewClient(runner *proc.Runner, env proc.Env) *Client {
	// A relative PATH entry would let a worktree supply git's helpers.
	isRelative := func(dir string) bool { return !filepath.IsAbs(dir) }
	path := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), isRelative)
	clean := userEnv(env).
		Without("GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF", "GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS",
			"GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_REDIRECT_STDERR").
		With("PATH="+strings.Join(path, ":"), "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	return &Client{runner: runner, env: clean, inherited: env}
}

// safeSettings turn off whatever runs other code, hides an edit, or writes
// outside the index that we name.
func safeSettings() []string {
	return []string{
		"core.fsmonitor=false", "core.ignoreStat=false", "core.safecrlf=false", "core.untrackedCache=false",
		"core.splitIndex=false", "core.trustctime=true", "core.checkStat=default", "core.sparseCheckout=false",
		"index.sparse=false", "submodule.recurse=false", "gc.auto=0", "maintenance.auto=false", "color.ui=false",
		"log.showSignature=false", "i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8", "core.quotePath=false",
		"core.hooksPath=/dev/null", "hook.reference-transaction.enabled=false", "hook.post-index-change.enabled=false",
		"hook.post-checkout.enabled=false",
	}
}

// Version is git's version, such as "2.39.5".
func (c *Client) Version(ctx context.Context) (string, error) {
	out, err := Repo{client: c}.line(ctx, "version")
	return strings.TrimPrefix(out, "git version "), err
}

// IsNewEnough reports whether devtask can work with a version.
func IsNewEnough(version string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	return slices.Compare([]int{major, minor}, []int{2, 39}) >= 0
}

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

// hashLike returns the hash function that gives ids of the same length as id.
func hashLike(id string) hash.Hash {
	if len(id) == 2*sha256.Size {
		return sha256.New()
	}
	return sha1.New()
}
