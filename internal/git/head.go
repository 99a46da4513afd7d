package git

import (
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
)

// headFile is the content of HEAD, unless the repository keeps that in another form.
// Reading it saves a call of git.
func (r Repo) headFile() (content string, isPlain bool) {
	data, err := os.ReadFile(filepath.Join(r.GitDir, "HEAD"))
	content = strings.TrimSpace(string(data))
	return content, err == nil && content != "" && content != "ref: refs/heads/.invalid"
}

// BranchName is the name of the branch that is checked out. It is empty for a detached HEAD.
func (r Repo) BranchName(ctx context.Context) string {
	content, isPlain := r.headFile()
	ref := strings.TrimPrefix(content, "ref: ")
	if !isPlain {
		ref, _ = r.line(ctx, "symbolic-ref", "-q", "HEAD")
	}
	if name, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch {
		return name
	}
	return ""
}

// HeadNow is the commit that HEAD is at. It is empty on a branch with no commit.
func (r Repo) HeadNow(ctx context.Context) (Commit, error) {
	content, isPlain := r.headFile()
	if _, err := hex.DecodeString(content); isPlain && err == nil {
		return Commit(content), nil
	}
	head, _, err := r.Resolve(ctx, "HEAD")
	return head, err
}
