package git

import (
	"context"
	"strings"
	"time"
)

// NewCommit describes a commit to make.
type NewCommit struct {
	Tree    Tree
	Parents []Commit
	Message string
	Sign    bool
}

// signTimeout bounds the wait for a signing agent that wants a passphrase.
const signTimeout = time.Minute

// CommitTree makes a commit in the user's name. It runs no hook and moves no ref.
func (r Repo) CommitTree(ctx context.Context, c NewCommit) (Commit, error) {
	command := call{args: []string{"commit-tree", string(c.Tree)}, input: []byte(c.Message + "\n")}
	for _, parent := range c.Parents {
		command.args = append(command.args, "-p", string(parent))
	}
	if c.Sign {
		command.args = append(command.args, "-S")
		command.stall = signTimeout
	}
	out, err := r.run(ctx, command)
	if err != nil {
		return "", err
	}
	return Commit(strings.TrimSpace(out)), nil
}

// HasIdentity reports whether git knows whom to name in a commit.
func (r Repo) HasIdentity(ctx context.Context) bool {
	return r.do(ctx, "var", "GIT_AUTHOR_IDENT") == nil && r.do(ctx, "var", "GIT_COMMITTER_IDENT") == nil
}

// AsDevtask commits in devtask's name, which works without an identity.
func (r Repo) AsDevtask() Repo {
	return r.withEnv("GIT_AUTHOR_NAME=devtask", "GIT_AUTHOR_EMAIL=devtask@localhost",
		"GIT_COMMITTER_NAME=devtask", "GIT_COMMITTER_EMAIL=devtask@localhost")
}

// Bundle writes the history of ref, back to since, to a file.
func (r Repo) Bundle(ctx context.Context, file string, ref Ref, since Commit) error {
	if err := r.do(ctx, "bundle", "create", "-q", file, string(ref), "^"+string(since)); err != nil {
		return err
	}
	return r.do(ctx, "bundle", "verify", "-q", file)
}

// Trailer ends the message of a commit that is kept at one of a run's refs.
func Trailer(pin Ref) string {
	rest, ok := strings.CutPrefix(string(pin), RunRefs)
	if !ok {
		return ""
	}
	run, _, _ := strings.Cut(rest, "/")
	return "\n\nDevtask-Run: " + run
}

// BranchTrailer goes behind Trailer, and names the branch that the commit was made for.
func BranchTrailer(name string) string { return "\nDevtask-Branch: " + name }

// BelowSave returns the parent of a commit that devtask made for a pin, and any other commit unchanged.
func (r Repo) BelowSave(ctx context.Context, commit Commit, pin Ref) (Commit, error) {
	content, err := r.line(ctx, "cat-file", "commit", string(commit))
	if _, rest, hasParent := strings.Cut(content, "\nparent "); hasParent && strings.HasSuffix(content, Trailer(pin)) {
		parent, _, _ := strings.Cut(rest, "\n")
		return Commit(parent), err
	}
	return commit, err
}
