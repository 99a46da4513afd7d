package apply

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
	"devtask/internal/gittest"
	"devtask/internal/proc"
)

// On a disk that ignores case, both spellings name one file. A hard link stands in.
func TestARenameThatOnlyChangesCase(t *testing.T) {
	for name, tc := range map[string]struct {
		setUp     string
		conflicts []string
	}{
		"one file":  {"test -e button.js || ln Button.js button.js", nil},
		"two files": {"test ! -e button.js || exit 0; cp Button.js button.js; echo two", []string{"button.js"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := gittest.New(t)
			to := s.Sh(s.Dir, `git init -q app; cd app; echo x > Button.js; git add .; git commit -qm first
				git mv Button.js button.js; git write-tree; git mv button.js Button.js`)
			if s.Sh(s.Path("app"), tc.setUp) == "" && tc.conflicts != nil {
				t.Skip("this disk cannot hold both")
			}
			repo, head, err := git.NewClient(proc.NewRunner(), s.Env).Open(t.Context(), s.Path("app"))
			require.NoError(t, err)
			edit, err := checkoutView{Reading: repo, Writing: repo}.EditTo(t.Context(), head, git.Tree(to))
			require.NoError(t, err)
			require.Len(t, edit.Changes, 2)
			require.Equal(t, tc.conflicts, edit.Conflicts)
		})
	}
}
