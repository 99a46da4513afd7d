package watch

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/gittest"
	"devtask/internal/proc"
	"devtask/sync"
)

// largeSource is a checkout whose index is large enough for its status to be stored. Every git status is logged.
func largeSource(t *testing.T) (*gittest.Sandbox, sync.Source) {
	t.Helper()
	s := gittest.New(t)
	s.Sh(s.Dir, `git init -q app; cd app; mkdir -p a/b b kept; printf '*.o\nout/\nkept/\n' > .gitignore
		for f in f a/f a/b/f b/f kept/f; do echo 1 > $f; done
		long=$(printf '%0250d' 0); mkdir -p $long/$long/$long; (cd $long/$long/$long; touch $(seq 350))
		git add -f .; git commit -qm first`)
	realGit, err := exec.LookPath("git")
	require.NoError(t, err)
	s.Write(s.Path("bin/git"), `#!/bin/sh
		case "$*" in *" status "*) echo "$*" >> "$SANDBOX/asked"; esac; exec '`+realGit+`' "$@"`)
	repo, _, err := git.NewClient(proc.NewRunner(), s.Env).Open(t.Context(), s.Path("app"))
	require.NoError(t, err)
	home, err := disk.MakeArea(repo.Home())
	require.NoError(t, err)
	source := sync.Source{Repo: repo, Home: home}
	if journal, noEvents := NewJournal(); noEvents == nil {
		t.Cleanup(journal.Close)
		source.Journal = journal
	}
	return s, source
}

func TestPropertyAStoredStatusBecomesWhatGitSays(t *testing.T) {
	t.Parallel()
	edits := []string{
		"echo $RANDOM >> D/F", "echo 1 > D/F", "echo 2 > D/F", "rm D/F", "chmod +x D/F", "ln -sf f D/F", "mkdir -p D/F",
		"mkdir -p D; echo 3 > D/F", "rm -r D", "mv D D", "mv D/F D/F", "rm -r D; touch D", "rm -r D; ln -s a D",
		"echo F > D/.gitignore", "rm D/.gitignore", "echo F > .git/info/exclude", "git init -q D", "rm -rf D/.git",
		"git add -A D", "git rm -rq --cached D/F", "git commit -qam next", "git reset -q --soft HEAD~", "mkfifo D/F",
		"mkdir -p D; ln f D/link; echo 4 >> D/link", "echo 5 > D/tmp; mv D/tmp D/F", "touch D/F",
	}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			s, source := largeSource(t)
			names := map[rune][]string{
				'D': {"a", "a/b", "b", "new", "new/deep", "out", "a/out", "kept"}, 'F': {"f", "g", "x.o", "'*'"},
			}
			var history []string
			for step := range 50 {
				var script strings.Builder
				edit := edits[random.IntN(len(edits))]
				for i, r := range edit {
					if choices := names[r]; choices != nil && !strings.ContainsAny(edit[max(0, i-1):i], "AN") {
						script.WriteString(choices[random.IntN(len(choices))])
					} else {
						script.WriteRune(r)
					}
				}
				history = append(history, script.String())
				s.Sh(source.Repo.Root, "find . -type p -delete; set +e; "+script.String()+"; true")
				got, err := source.Status(t.Context())
				require.NoError(t, err)
				fresh, err := disk.MakeArea(s.Path(fmt.Sprint("fresh", step)))
				require.NoError(t, err)
				want, err := sync.Source{Repo: source.Repo, Home: fresh}.Status(t.Context())
				require.NoError(t, err)
				require.Equal(t, fmt.Sprint(want.Head, want.Dirty), fmt.Sprint(got.Head, got.Dirty), history)
				require.Empty(t, got.Files.FilesUnlike(want.Files), history)
			}
			asked, err := os.ReadFile(s.Path("asked"))
			require.NoError(t, err)
			require.Greater(t, strings.Count(string(asked), ":(literal)"), 5, "git was seldom asked about single paths")
		})
	}
}
