package e2e

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/task/record"
)

// Each case runs twice, so that it meets a cold worktree and then the tree that
// it left in the pool. The run says one thing or nothing.
// The field log has the commits on top of the base, where "saved" is devtask's.
func TestWhateverTheTaskDoes(t *testing.T) {
	t.Parallel()
	const conflict = `base=$(git rev-parse HEAD); echo theirs > b.txt; git commit -qam theirs
		other=$(git rev-parse HEAD)
		git checkout -q $base; echo ours > b.txt; git commit -qam ours; `
	for name, tc := range map[string]struct{ script, changes, says, log string }{
		"commits": {
			script: "touch x; git add x; git commit -qm mine; touch y", changes: "A x, A y", log: "saved\nmine",
		},
		"commits everything": {script: "touch x; git add x; git commit -qm mine", changes: "A x", log: "mine"},
		"moves away from commit": {
			script:  "touch x; git add x; git commit -qm lost; git reset -q --hard HEAD~; touch y",
			changes: "A y", says: "not in its result",
		},
		"stops in a merge": {
			script:  conflict + "git merge $other || true",
			changes: "M b.txt", log: "saved\nours", says: "not in its result",
		},
		"stops in a rebase": {
			script:  conflict + "git rebase $other || true",
			changes: "M b.txt", log: "saved\ntheirs", says: "not in its result",
		},
		"leaves index.lock":   {script: `touch x "$(git rev-parse --git-dir)/index.lock"`, changes: "A x"},
		"ruins its index":     {script: `touch x; echo junk > "$(git rev-parse --git-dir)/index"`, changes: "A x"},
		"deletes its git dir": {script: `touch x; rm -rf "$(git rev-parse --git-dir)"`, changes: "A x"},
		"deletes .git":        {script: "rm -rf .git; touch x", changes: "A x"},
		"points .git elsewhere": {script: `rm -rf .git; echo "gitdir: $DEVTASK_CHECKOUT/.git" > .git; touch x`,
			changes: "A x"},
		"replaces .git": {
			script:  "rm -rf .git; git init -q; touch x; git add x; git commit -qm own",
			changes: "A x", says: "cannot hold .git",
		},
		"inits a subfolder":      {script: "git init -q new; touch new/x", changes: "A new/x", says: "new/.git"},
		"inits a tracked folder": {script: "git init -q sub; touch sub/x", changes: "A sub/x", says: "sub/.git"},
		"clones": {
			script:  `git clone -q "$SANDBOX/remote.git" d/e; rm -r d/e/*.txt d/e/.gitignore; git add d 2>&1`,
			changes: "A d/e/sub/c.txt", says: "d/e/.git",
		},
		"sets skip-worktree": {
			script: "git update-index --skip-worktree a.txt; echo x >> a.txt", changes: "M a.txt",
		},
		"sets assume-unchanged": {
			script: "git update-index --assume-unchanged a.txt; echo x >> a.txt", changes: "M a.txt",
		},
		"force-adds": {
			script:  "mkdir build; touch x.log build/in build/out; git add -f x.log build/in",
			changes: "A build/in, A x.log",
		},
		"commits ignored": {
			script: "touch x.log; git add -f x.log; git commit -qm log", changes: "A x.log", log: "log",
		},
		"locks folders": {
			script:  "mkdir -p d/e; touch d/e/x sub/y; chmod 000 d/e/x d/e; chmod 500 d sub .",
			changes: "A d/e/x, A sub/y",
		},
		"leaves FIFOs": {
			script:  "rm b.txt; mkdir d; mkfifo b.txt pipe d/.gitignore sub/.gitattributes; touch d/x sub/y",
			changes: "D b.txt, A d/x, A sub/y", says: "FIFOs",
		},
		"leaves symlinks": {
			script:  `ln -s nowhere dangling; rm -r sub; ln -s "$DEVTASK_CHECKOUT/sub" sub`,
			changes: "A dangling, A sub, D sub/c.txt",
		},
		"swaps file and folder": {
			script:  "rm -r sub b.txt; touch sub; mkdir b.txt; touch b.txt/x",
			changes: "D b.txt, A b.txt/x, A sub, D sub/c.txt",
		},
		"uses odd names": {
			script:  `touch -- 'a b' $'n\nl' ':(top)x' '-r' '*' 'git~1'`,
			changes: `A *, A -r, A :(top)x, A a b, A git~1, A "n\nl"`,
		},
		"uses a forbidden name": {script: "mkdir .GIT; touch .GIT/x y", changes: "A y", says: "cannot hold .GIT/x"},
		"changes only a mode":   {script: "chmod +x b.txt", changes: "M b.txt"},
		"hides an edit": {
			script: "touch -r b.txt $SANDBOX/time; echo X > b.txt; touch -r $SANDBOX/time b.txt", changes: "M b.txt",
		},
		"leaves a child": {
			script:  "touch x; sleep 999 & until ps -o comm= -p $! | grep -q sleep; do :; done",
			changes: "A x", says: "left running: sleep.",
		},
		"leaves a stubborn one": {
			script:  "touch x; (trap '' TERM; while :; do echo more > x; done) & until test -s x; do :; done",
			changes: "A x", says: "left running: bash.",
		},
		"writes beside the tree": {script: "touch ../beside x", changes: "A x", says: "wrote ../beside"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "grace: 100ms")
			if strings.Contains(tc.script, ".GIT") && disk.Exists(w.checkout+"/.GIT") {
				t.Skip("the disk ignores letter case, so that name is the repository's")
			}
			w.Unprivileged()
			for range 2 {
				run := w.script(0, tc.script)
				require.Equal(t, tc.changes, w.changes(run))
				said := slices.Concat(run.Notices, run.Warnings)
				if tc.says == "" {
					require.Empty(t, said)
				} else {
					require.Len(t, said, 1)
					require.Contains(t, said[0], tc.says)
				}
				log := w.sh("git log --format=%s " + run.Result.Branch + " | sed 's/^feat: exec bash$/saved/'")
				require.Equal(t, cmp.Or(tc.log, "saved")+"\nfirst", log)
			}
			require.Nil(t, w.script(0, `test -z "$(git status --porcelain --ignored)"; test ! -e ../beside`).Result)
		})
	}
}

func TestANameThatIsNotUTF8(t *testing.T) {
	linuxOnly(t)
	w := newWorld(t, "")
	run := w.script(0, `touch $'\xff\xfe'`, "--no-auto-commit")
	require.Equal(t, "A \xff\xfe", w.changes(run))
	require.FileExists(t, run.Result.Patch)
}

func TestAChildThatLeftItsGroupAndItsEnvironmentIsStopped(t *testing.T) {
	linuxOnly(t)
	w := newWorld(t, "")
	w.script(0, `setsid env -i sh -c 'echo $$ > "$0"; exec sleep 999' "$SANDBOX/pid" & `+
		`until test -s "$SANDBOX/pid"; do :; done`)
	require.Empty(t, w.sh(`cat /proc/$(cat ../pid)/cmdline 2>/dev/null || true`))
}

func TestCommitsThatTheTaskLeftBehindSurviveGC(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0,
		"for n in 1 2; do echo $n > x; git add x; git commit -qm lost$n; git reset -q --hard HEAD~; done")
	log := w.sh("git gc -q --prune=now; git log --format=%s " + run.Result.Extras[0])
	require.Contains(t, log, "lost1")
	require.Contains(t, log, "lost2")
}

func TestANestedRepositorysHistoryIsKept(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0, "git init -q new; cd new; touch x; git add x; git commit -qm inner")
	require.Equal(t, "inner", w.Sh(filepath.Join(run.Dir, "rescued/new"), "git log --format=%s"))
}

func TestATaskThatDeletesItsWorktree(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(4, `rm -rf "$PWD"`)
	require.Equal(t, record.CodeWorktreeGone, run.Error.Code)
	require.Nil(t, run.Result)
	require.Equal(t, "A x", w.changes(w.script(4, `touch x; git add x; git commit -qm kept; rm -rf "$PWD"`)))
	w.script(4, `here=$PWD; cd /; rm -rf "$here"; ln -s "$DEVTASK_CHECKOUT" "$here"`)
}

func TestAModeIsSavedWhereTheCheckoutHasNone(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git config core.fileMode false")
	require.Equal(t, "M a.txt", w.changes(w.script(0, "chmod +x a.txt")))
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
		w.Sh(w.Dir, "rm -rf home/devtask-trees")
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
