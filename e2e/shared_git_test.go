package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A worktree shares the config, the hooks and the refs with the checkout, and its
// folder with whoever frees disk space.

func TestTheAutomaticInstallLeavesConfigAndHooksAlone(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]string{
		"usual hooks": "mkdir .git/hooks",
		"own hooks":   `mkdir hooks; git config core.hooksPath "$PWD/hooks"`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.Write(w.Path("bin/npm"), `#!/bin/sh -e
test "$(git describe --tags --abbrev=0)" = v1; test "$(git config user.name)" = Test; git diff --quiet HEAD
echo 'exit 0' > "$(git rev-parse --git-path hooks)/pre-commit"
git config core.hooksPath .husky/_; git config --global filter.lfs.required true; git tag installed
`)
			w.upstream(`echo '{"dependencies": {"dep": "1"}}' > package.json; touch package-lock.json`)
			w.sh("git tag v1; touch package.json; " + setup)
			global := w.read(w.Path("home/.gitconfig"))
			run := w.script(0, "touch x; git add x; git commit -qm mine")
			require.Equal(t, "npm-install:pass exec:pass", statuses(run))
			require.Equal(t, "mine", w.sh("git log -1 --format=%s "+run.Result.Branch))
			require.Equal(t, global, w.read(w.Path("home/.gitconfig")))
			require.Empty(t, run.Warnings)
		})
	}
}

func TestChangesToConfigAndHooksAreReportedWithTheWayBack(t *testing.T) {
	w := newWorld(t, "")
	w.write(".git/hooks/pre-push", "#!/bin/sh\nmine\n")
	w.write(".git/hooks/commit-msg", "#!/bin/sh\n")
	w.sh("git config pull.rebase 'as it $was'")
	settings := func() map[string]string {
		marks := w.Fingerprint(w.checkout)
		marks[w.checkout+"/.git/config"] = w.sh("git config --local --list")
		return marks
	}
	before := settings()
	run := w.editing("exec", "--json", "sh", "-ec", `git config core.hooksPath off; git config pull.rebase true
		cd "$(git rev-parse --git-common-dir)/hooks"; echo theirs > pre-push; rm commit-msg; touch pre-commit`).record()
	require.Len(t, run.Warnings, 5)
	for _, warning := range run.Warnings {
		_, command, found := strings.Cut(warning, "If that was not you: ")
		require.True(t, found, warning)
		w.sh(command)
	}
	require.Equal(t, before, settings())
	require.Equal(t, "ok", w.sh("test -x .git/hooks/pre-push && echo ok"))

	for _, key := range []string{"remote.other.url", "branch.other.remote"} {
		w.sh("git config " + key + " https://me:hunter2@example.invalid/r")
		c := w.editing("exec", "git", "config", key, "elsewhere").says(key, "before/config")
		require.NotContains(t, c.output(), "hunter2")
	}
}

func TestACommitWithoutTheUsersHooksIsReported(t *testing.T) {
	w := newWorld(t, "")
	w.write("build/pre-commit", "#!/bin/sh\nexit 1\n")
	w.sh("git config core.hooksPath build")
	require.Empty(t, w.script(0, "touch x").Warnings)
	const commit = "touch x; git add x; git commit -qm mine"
	require.Contains(t, messages(w.script(0, commit)), "without your git hooks: core.hooksPath names build")
	w.config("workspace: {copy: [build]}")
	w.script(1, commit)
}

func TestWarningsAreBounded(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`for i in $(seq 300); do echo "create refs/tags/v$i HEAD"; done | git update-ref --stdin`)
	run := w.editing("exec", "--json", "sh", "-c",
		`git tag | xargs git tag -d >/dev/null; cd "$DEVTASK_ARTIFACTS"; for i in $(seq 50); do ln -s x $i; done`).
		record()
	require.Less(t, len(run.Warnings), 40)
	require.Contains(t, messages(run), "290 more refs")
	require.Equal(t, 300, strings.Count(w.read(run.Dir+"/before/changes.txt"), "git tag v"))
}

func TestRefsThatDisappearAreReported(t *testing.T) {
	w := newWorld(t, "tasks: {t: git branch -D old; git tag -d v1; git stash clear}")
	w.sh("git branch old; git tag v1")
	head, stash := w.sh("git rev-parse HEAD"), w.sh("git rev-parse stash")
	w.editing("t").says("git branch old "+head, "git tag v1 "+head, "git stash store "+stash)
}

func TestWhatTheUserDoesDuringTheFetchIsNotReported(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git branch old")
	w.holdGit("fetch")
	c := w.prepare("exec", "--json", "true").mayEdit().start()
	w.awaitGit()
	w.sh("git branch -D old; git config user.nickname me")
	w.release()
	require.Empty(t, c.exits(0).record().Warnings)
}

func TestABranchThatTheTaskMovesIsReported(t *testing.T) {
	w := newWorld(t, "tasks: {t: touch x; git add x; git commit -qm x; git checkout -qB mine}")
	w.sh("git branch mine")
	require.NotContains(t, w.editing("t").says("git update-ref refs/heads/mine "+w.sh("git rev-parse HEAD")).output(),
		"not touched")
}

func TestATaskThatMakesItsOwnBranch(t *testing.T) {
	w := newWorld(t, "tasks: {t: git switch -qc mine && touch x && git add x && git commit -qm mine && touch y}")
	run := w.editing("t", "--json").record()
	require.Equal(t, "A x, A y", w.changes(run))
	require.Equal(t, w.sh("git rev-parse mine"), w.sh("git rev-parse "+run.Result.Branch+"~"),
		"its branch must stay where it left it")
	require.Equal(t, "main", w.sh("git branch --show-current"))
}
