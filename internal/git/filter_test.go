package git

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
	"devtask/internal/proc"
)

// A filter inherits our environment. That of git-annex keeps a git running, and waits for each of its answers.
func TestAFilterGetsAnswersFromAGitThatStillReads(t *testing.T) {
	s := gittest.New(t)
	s.Write(s.Path("bin/asks-git"), `#!/bin/sh
		answered=$SANDBOX/answered-$$; mkfifo "$answered"
		{ echo .gitattributes; read -r _ < "$answered"; } | git hash-object --no-filters --stdin-paths |
			{ read -r _; echo > "$answered"; }
		cat`)
	s.Sh(s.Dir, `git init -q app; cd app; git config filter.asks.clean asks-git; git config filter.asks.required true
		echo 'f filter=asks' > .gitattributes; echo content > f`)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	repo, _, err := NewClient(proc.NewRunner(), s.Env).Open(ctx, s.Path("app"))
	require.NoError(t, err)
	require.NoError(t, repo.OnIndex(s.Path("index")).Add(ctx, []string{"f"}))
}
