package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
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

func TestADaemonThatIsStoppedIsNamed(t *testing.T) {
	w := newWorld(t, "")
	w.Write(w.Path("bin/buildd"), "#!/bin/sh\ntouch \"$SANDBOX/up\"; read -r _ < \"$SANDBOX/gate\"\n")
	run := w.script(0, `buildd >/dev/null 2>&1 & until test -e "$SANDBOX/up"; do :; done`)
	require.Contains(t, messages(run), "left running: buildd")
}

func TestAWorktreeThatIsDeletedFromOutsideIsNoPass(t *testing.T) {
	t.Parallel()
	const task = `tasks: {t: {memo: true, run: 'touch x; git add x; git commit -qm mine; hold; %s'}, ` +
		`other: touch theirs; hold other}`
	begin := func(t *testing.T, then string) (*world, *call) {
		t.Helper()
		w := newWorld(t, strings.Replace(task, "%s", then, 1))
		c := w.start("t", "--json").await("HOLDING")
		w.Sh(w.Dir, "rm -rf home/.local/state")
		return w, c
	}
	t.Run("and stays away", func(t *testing.T) {
		w, c := begin(t, "true")
		w.release()
		run := c.finishes(4).record()
		require.Equal(t, record.CodeWorktreeGone, run.Error.Code)
		require.Equal(t, "A x", w.changes(run))
		w.script(0, "true")
	})
	t.Run("and the task makes it again", func(t *testing.T) {
		w, c := begin(t, `mkdir -p "$PWD"; touch "$PWD/late"`)
		w.release()
		require.Contains(t, w.changes(c.finishes(4).record()), "A late")
		w.script(0, "true")
	})
	t.Run("and another run has its place", func(t *testing.T) {
		w, c := begin(t, "true")
		other := w.start("other", "--json").await("HOLDING other")
		require.Equal(t, "A x", w.changes(c.signal(syscall.SIGINT).exits(130).record()))
		w.release()
		require.Equal(t, "A theirs", w.changes(other.finishes(0).record()))
	})
	t.Run("and its devtask is killed", func(t *testing.T) {
		w, c := begin(t, "true")
		c.signal(syscall.SIGKILL).end()
		w.devtask(0, "sweep")
		require.Equal(t, "A x", w.changes(w.run(0, "show")))
	})
}

func TestAWorktreeThatTheTaskRenamesIsSaved(t *testing.T) {
	w := newWorld(t, "")
	const rename = `touch x; here=$PWD; cd ..; mv "$here" old; `
	require.Equal(t, "A x", w.changes(w.script(4, rename)))
	require.Contains(t, w.changes(w.script(4, rename+`mkdir "$here"`)), "A old/x")
}
