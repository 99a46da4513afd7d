package apply

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
	"devtask/internal/gittest"
	"devtask/internal/proc"
)

func TestOnlyAFileThatDiffersFromItsBlobTakesAWholeIndex(t *testing.T) {
	for name, tc := range map[string]struct {
		meanwhile string
		isChanged bool
	}{
		"nothing":      {"", false},
		"line endings": {`git config core.autocrlf true; printf 'old\r\n' > f`, false},
		"a save":       {"echo odd > f", true},
		"a mode":       {"chmod +x f", true},
		"a deletion":   {"rm f", true},
		"a symlink":    {"mv f g; ln -s g f", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := gittest.New(t)
			to := s.Sh(s.Dir, `mkdir stage; git init -q app; cd app; echo old > f; git add .; git commit -qm first
				echo new > f; git add f; git write-tree; git reset -q --hard; `+tc.meanwhile)
			repo, head, err := git.NewClient(proc.NewRunner(), s.Env).Open(t.Context(), s.Path("app"))
			require.NoError(t, err)
			view := repo.OnIndex(s.Path("index"))
			edit, err := checkoutView{Reading: view, Writing: view}.EditTo(t.Context(), head, git.Tree(to))
			require.NoError(t, err)
			_, hidden, err := edit.Stage(t.Context(), s.Path("stage"))
			if tc.isChanged {
				require.EqualError(t, err, "f changed just now")
				return
			}
			require.NoError(t, err)
			require.Empty(t, hidden)
			_, err = os.Stat(s.Path("index"))
			require.Equal(t, tc.meanwhile == "", os.IsNotExist(err))
		})
	}
}
