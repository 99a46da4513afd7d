package apply

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/gittest"
	"devtask/internal/proc"
)

func TestOnlyAFileThatSeemsChangedTakesAWholeIndex(t *testing.T) {
	for name, tc := range map[string]struct {
		meanwhile               string
		isChanged, seemsChanged bool
	}{
		"nothing":      {"", false, false},
		"line endings": {`git config core.autocrlf true; printf 'old\r\n' > f`, false, false},
		"left out":     {"git update-index --skip-worktree f; rm f", false, true},
		"a save":       {"echo odd > f", true, true},
		"a mode":       {"chmod +x f", true, true},
		"a deletion":   {"rm f", true, true},
		"a symlink":    {"mv f g; ln -s g f", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := gittest.New(t)
			to := s.Sh(s.Dir, `mkdir stage; git init -q app; cd app; echo old > f; git add .; git commit -qm first
				echo new > f; git add f; git write-tree; git reset -q --hard; `+tc.meanwhile)
			repo, head, err := git.NewClient(proc.NewRunner(), s.Env).Open(t.Context(), s.Path("app"))
			require.NoError(t, err)
			view := repo.OnIndex(s.Path("index"))
			isCopied := false
			checkout := checkoutView{Reading: view, Writing: view, OnCopyOfIndex: func(string) (git.Repo, error) {
				isCopied = true
				return view, disk.CopyFile(repo.UserIndex(), s.Path("index"))
			}}
			edit, err := checkout.EditTo(t.Context(), head, git.Tree(to))
			require.NoError(t, err)
			_, hidden, err := edit.Stage(t.Context(), s.Path("stage"))
			require.Equal(t, tc.seemsChanged, isCopied)
			if tc.isChanged {
				require.EqualError(t, err, "f changed just now")
				return
			}
			require.NoError(t, err)
			require.Empty(t, hidden)
		})
	}
}
