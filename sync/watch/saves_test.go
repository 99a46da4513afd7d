package watch

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/gittest"
	"devtask/internal/proc"
	"devtask/sync"
)

type fixture struct {
	*gittest.Sandbox
	*Saves
	root string
}

func newFixture(t *testing.T, useEvents bool) fixture {
	t.Helper()
	s := gittest.New(t)
	s.Sh(s.Dir, `git init -q lib; cd lib; echo 1 > f; echo '*.o' > .gitignore; git add .; git commit -qm lib; cd ..
		git init -q app; cd app; mkdir -p src/lib build hidden far; ln -s nowhere src/dangling
		for f in a src/lib/f build/f hidden/f far/f assumed; do echo 1 > $f; done
		echo 'build/' > .gitignore; mkdir -p .git/info ~/.config/git; echo hidden > .git/info/exclude
		echo far > ~/.config/git/ignore; git submodule -q add ../lib lib; git add .; git commit -qm first
		git update-index --assume-unchanged assumed`)
	repo, _, err := git.NewClient(proc.NewRunner(), s.Env).Open(t.Context(), s.Path("app"))
	require.NoError(t, err)
	home, err := disk.MakeArea(repo.Home())
	require.NoError(t, err)
	var journal *Journal
	if useEvents {
		journal, err = NewJournal()
		require.NoError(t, err)
	}
	source := sync.Source{Repo: repo, Home: home}
	w, err := start(t.Context(), reader{source: source, env: s.Env, Scope: Scope{Except: s.Path("app/out")}}, journal)
	require.NoError(t, err)
	t.Cleanup(w.Close)
	w.SnapshotTaken(t.Context())
	if useEvents {
		w.pollRate.least = time.Hour // the poll must not cover for a missing event
	}
	return fixture{s, w, repo.Root}
}

func (f fixture) sees(t *testing.T, script string) {
	t.Helper()
	f.Sh(f.root, script)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, f.Next(ctx), script)
	f.SnapshotTaken(t.Context())
}

func TestEveryChangeThatGitSeesIsSeen(t *testing.T) {
	for name, steps := range map[string][]string{
		"modes":              {"chmod +x a", "echo 2 > a", "chmod -x a"},
		"renamed directory":  {"mv src old", "mkdir -p src/lib; touch src/g", "echo 2 > old/lib/f", "touch src/lib/f"},
		"replaced directory": {"rm -r src; mkdir -p src/lib", "touch src/lib/f", "rm -r src; ln -s build src"},
		"ignore rules": {
			": > .git/info/exclude", "echo 2 > hidden/f", "rm ~/.config/git/ignore", "echo 2 > far/f",
			"echo far > ~/own; git config core.excludesFile '~/own'", ": > ~/own", ": > .gitignore", "echo 2 > build/f",
		},
		"the index": {"git add -f build/f", "echo 2 > build/f", "git rm -qf --cached build/f", "echo 2 > assumed"},
		"names":     {"touch notes~", "touch .view.swift", "touch .alone.swp", "touch 4913", "touch '#x#' "},
		"submodule": {"echo 2 > lib/f", "echo 3 > lib/f", "git -C lib commit -qam next", "mkdir lib/d; touch lib/d/x"},
		"HEAD":      {"git commit -q --allow-empty -m next", "git switch -qc side", "git reset -q --soft HEAD~"},
		"damage":    {"cp .git/index ../index; echo junk > .git/index", "cp ../index .git/index", "echo 2 > src/lib/f"},
	} {
		for mode, useEvents := range map[string]bool{"events": true, "polling": false} {
			t.Run(name+" by "+mode, func(t *testing.T) {
				if useEvents && runtime.GOOS != "linux" {
					t.Skip("events are only used on Linux")
				}
				t.Parallel()
				f := newFixture(t, useEvents)
				for _, script := range steps {
					f.sees(t, script)
				}
			})
		}
	}
}

func TestWhatGitDoesNotSeeIsNoChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, false)
	f.sees(t, "echo 2 > a; touch new")
	for _, script := range []string{
		"touch a src/lib/f", "echo 2 > a", "chmod g+w a", "mkdir empty", "mkfifo pipe", "echo 2 > build/f",
		"echo 2 > hidden/f", "touch lib/x.o", "git add a new", "git status; git gc -q; git branch other",
		"echo x > .a.swp; ln -s me@host .#a", "mkdir out; touch out/x", "git init -q nested; touch nested/x",
	} {
		f.Sh(f.root, script)
		require.False(t, f.advance(f.reader.read(t.Context())), script)
	}
}

func TestAChangeThatASnapshotMayHaveCaughtCountsThoughUndone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, false)
	f.Sh(f.root, "touch new")
	require.True(t, f.advance(f.reader.read(t.Context())))
	f.Sh(f.root, "echo 2 > a")
	f.SnapshotTaken(t.Context())
	f.Sh(f.root, "echo 1 > a")
	require.True(t, f.advance(f.reader.read(t.Context())))
}
