package e2e

import (
	"strings"
	"testing"

	"devtask/task/record"

	"github.com/stretchr/testify/require"
)

// A call fails its test if the user's refs, stash, config or hooks change, so these need not say so.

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
git config core.hooksPath .husky/_; git config --global filter.lfs.required true
`)
			w.upstream(`echo '{"dependencies": {"dep": "1"}}' > package.json; touch package-lock.json`)
			w.sh("git tag v1; touch package.json; " + setup)
			global := w.read(w.Path("home/.gitconfig"))
			run := w.script(0, "touch x; git add x; git commit -qm mine")
			require.Equal(t, "npm-install:pass exec:pass", statuses(run))
			require.Equal(t, "mine", w.sh("git log -1 --format=%s "+run.Result.Branch))
			require.Equal(t, global, w.read(w.Path("home/.gitconfig")))
			require.Empty(t, messages(run))
		})
	}
}

func TestWhatATaskDoesToItsGitIsDroppedInOneLine(t *testing.T) {
	t.Parallel()
	const script = `git branch -D old; git tag -d v1; git stash clear; git config pull.rebase true
		touch "$(git rev-parse --git-path hooks)/pre-commit"; git reset -q --hard; git gc -q --prune=now`
	for name, setup := range map[string]string{
		"usual":             "true",
		"core.worktree":     `git config core.worktree "$PWD"`,
		"hooks by its path": `mkdir .git/hooks; git config core.hooksPath "$PWD/.git/hooks"`,
		"packed refs":       "git pack-refs --all",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh("git branch old; git tag v1; " + setup)
			for _, from := range []string{"HEAD", "work"} {
				run := w.script(0, script, "--from", from)
				refs := map[string]string{"HEAD": "old, v1", "work": "old, stash, v1"}[from]
				require.Equal(t,
					"The task's changes to git's refs ("+refs+") and config and hooks were dropped. "+
						"To make them in your repository, run it with -i.", messages(run))
			}
			require.Empty(t, messages(w.script(0, "git config core.bare false; git status; git fetch -q")))
			w.sh("git fsck")
		})
	}
}

func TestGitAnswersInAMirrorAsInTheCheckout(t *testing.T) {
	t.Parallel()
	const ask = `test -d .git || test -n "$LINKED"; git status -sb; git rev-parse --abbrev-ref HEAD; git branch -a
		git stash list; git reflog; git describe --always; git config user.email; git config --get-all a.b || true
		git rev-parse -q --verify MERGE_HEAD || true; git ls-remote origin; git status | head -2`
	for name, setup := range map[string]string{
		"on a branch":       "git tag -am one v1; git commit -qm ahead",
		"detached":          "git checkout -q --detach",
		"a relative remote": "git remote set-url origin ../remote.git",
		"odd values":        `git config a.b ' x#"\'; git config --add a.b "$(printf 'two\nlines')"`,
		"includeIf": `git config -f ../work.conf user.email work@example.invalid; git config -f ../work.conf a.b 1
			git config --global "includeIf.gitdir:$PWD/.path" "$SANDBOX/work.conf"`,
		"per worktree": "git config extensions.worktreeConfig true; " +
			"git config --worktree user.email own@example.invalid",
		"in a merge": `git commit -qam one; git checkout -qb side HEAD~; echo x > b.txt; git commit -qam two
			git merge -q main >/dev/null || true`,
		"in a rebase": "git commit -qam one; echo two > b.txt; git commit -qam two; " +
			"git rebase --onto HEAD~2 HEAD~ >/dev/null 2>&1 || true",
		"a linked worktree": "git worktree add -q -b side ../linked origin/main",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh(setup)
			ask := ask
			if name == "a linked worktree" {
				w.in("linked")
				w.worktrees, ask = 1, strings.NewReplacer(`"$LINKED"`, "1", "git branch -a", "true").Replace(ask)
			}
			require.Equal(t, w.sh(ask), w.mirrored(ask))
			require.Equal(t, "HEAD", w.devtask(0, "exec", "git", "rev-parse", "--abbrev-ref", "HEAD").printed())
		})
	}
}

func TestTheUsersHooksRunFromACopy(t *testing.T) {
	t.Parallel()
	const refuse = `printf '#!/bin/sh\necho refused; exit 1\n' > hook; chmod +x hook; `
	for name, setup := range map[string]string{
		"usual":       "mkdir .git/hooks; mv hook .git/hooks/pre-commit",
		"linked":      "mkdir .git/hooks; ln -s ../../hook .git/hooks/pre-commit",
		"ignored":     "mkdir build; mv hook build/pre-commit; git config core.hooksPath build",
		"by its path": `mkdir hooks; mv hook hooks/pre-commit; git config core.hooksPath "$PWD/hooks"`,
		"of a tool": `mkdir -p ~/tool/hooks; mv hook ~/tool/lib; git config core.hooksPath ~/tool/hooks; cd ~/tool/hooks
			printf '#!/bin/sh\nexec "$(dirname "$0")/../lib"\n' > pre-commit; chmod +x pre-commit`,
		"global": "mkdir ~/hooks; mv hook ~/hooks/pre-commit; git config --global core.hooksPath '~/hooks'",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh(refuse + setup)
			const script = `echo 'exit 0' > next; git commit -q --allow-empty -m x 2>&1 | grep refused
				mv next "$(git rev-parse --git-path hooks)/pre-commit"`
			for _, from := range []string{"HEAD", "work"} {
				w.script(0, script, "--from", from)
			}
			require.Equal(t, "refused", w.sh("git commit -q --allow-empty -m x 2>&1 || true"))
		})
	}
}

func TestBranchesAndTagsOfATaskAreItsResult(t *testing.T) {
	w := newWorld(t,
		"tasks: {t: git switch -qc mine; touch x; git add x; git commit -qm mine; git tag -am one v1; touch y}")
	run := w.run(0, "t")
	require.Equal(t, "A x, A y", w.changes(run))
	w.devtask(0, "show").says("The task made branch mine", "tag v1")
	w.sh("git tag v1; git reflog expire --expire=now --all; git gc -q --prune=now")
	w.start("apply", "--yes").exits(1).says("Created branch mine.", "You have another tag v1")
	require.Equal(t, w.sh("git rev-parse HEAD "+run.Result.Branch+"~"), w.sh("git rev-parse v1 mine"))

	w.sh("git tag -d v1")
	w.editing("apply", "--yes").says("Created tag v1.")
	require.Equal(t, "one", w.sh("git tag -l --format='%(subject)' v1"))
}

func TestATagAloneIsAResult(t *testing.T) {
	w := newWorld(t, "{keep_runs: 1, tasks: {t: git tag v2}}")
	run := w.run(0, "t")
	w.script(0, "true")
	w.editing("apply", "--yes", string(run.ID)).says("Created tag v2.")
	w.editing("exec", "--from", "work", "--apply", "git", "branch", "spike")
	require.Equal(t, w.sh("git rev-parse HEAD HEAD"), w.sh("git rev-parse v2 spike"))
}

func TestEveryCommitOfATaskIsKept(t *testing.T) {
	t.Parallel()
	const commits = `commit() { echo $1 > $1; git add $1; git commit -qm $1; git rev-parse HEAD >> "$SANDBOX/ids"; }
		commit left; git reset -q --hard HEAD~; touch stashed; git stash -qu; git rev-parse stash >> "$SANDBOX/ids"
		git checkout -q -B old; commit moved; git checkout -q --detach HEAD~; commit last
		git worktree add -q $DETACH build HEAD~; (cd build; commit inner); `
	for name, end := range map[string]string{
		"a pass": "true", "a repack": "git gc -q", "a deleted git": "rm -rf .git", "a deleted tree": `rm -rf "$PWD"`,
		"SIGKILL": "hold", "the jail": "true",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh("git branch old; touch ../ids")
			// Only on a branch does a commit of an inner worktree survive the outer one's git.
			w.setenv("DETACH=" + map[bool]string{true: "-binner", false: "--detach"}[strings.HasPrefix(end, "rm")])
			args := []string{"exec", "--", "bash", "-ec", commits + end}
			switch name {
			case "SIGKILL":
				w.orphan(args...)
			case "the jail":
				linuxOnly(t)
				w.config("jail: {allow: [" + w.Path("ids") + "]}")
				w.devtask(0, args...)
			default:
				w.start(args...).end()
			}
			w.devtask(0, "sweep")
			w.sh("git gc -q --prune=now")
			require.Equal(t, "5", w.sh("git rev-list --objects --quiet $(cat ../ids) && sort -u ../ids | grep -c ."))
			require.Equal(t, "last", w.saved(w.run(0, "show"), "last"))
		})
	}
}

func TestATaskFetchesPushesAndClones(t *testing.T) {
	w := newWorld(t, "")
	w.upstream("touch ahead")
	w.sh("git -C ../remote.git tag theirs main; git reset -q --hard; git clean -qfd")
	run := w.script(0, `git pull -q --ff-only; touch x; git add x; git commit -qm mine; git push -q
		git clone -q . "$SANDBOX/one"; git clone -q "$PWD" "$SANDBOX/two"`, "--mirror")
	require.Equal(t, "A ahead, A x", w.changes(run))
	require.Empty(t, messages(run))
	require.Empty(t, run.Result.Refs)
	require.Equal(t, "mine mine mine",
		w.Sh(w.Dir, "for r in remote.git one two; do git -C $r log -1 --format=%s; done | xargs"))
}

func TestAShallowFetchLosesNothing(t *testing.T) {
	w := newWorld(t, "sync: none")
	w.upstream("touch one")
	w.upstream("touch two")
	const fetch = `git fetch -q --depth 1 "file://$SANDBOX/remote.git" main:other; touch x; `
	require.Equal(t, "A x", w.changes(w.script(0, fetch)))
	run := w.script(0, fetch+"git checkout -q other; git add x; git commit -qm mine; git rev-parse HEAD")
	require.Equal(t, "A one, A two, A x", w.changes(run))
	w.sh("git fsck; git fetch -q; git unpack-objects -q < '" + run.Dir + "/shallow-commits.pack'")
	require.Equal(t, "mine", w.sh("git log -1 --format=%s "+run.Stages[0].Stdout))
}

func TestAPopInATaskMakesNoneOfTheUsersStashACommit(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git stash -qu")
	require.Nil(t, w.script(0, "git stash -q; git stash pop -q || true").Result)
	require.Nil(t, w.script(0, "git stash drop -q", "--mirror").Result)
}

func TestNoApplyTagsASnapshot(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0, "git tag v1", "--from", "work", "--no-mirror")
	require.Nil(t, run.Result)
	require.Contains(t, messages(run), "refs (v1) were dropped")
}

func TestATaskCannotPruneTheUsersLFSStore(t *testing.T) {
	needs(t, "git-lfs")
	w := newWorld(t, "")
	w.sh(`git lfs install; git config lfs.storage "$SANDBOX/store"; git lfs track '*.big'; echo old > old.big
		git add .gitattributes old.big; git commit -qm lfs; echo staged > new.big; git add new.big; rm new.big`)
	run := w.script(0, "rm old.big; git checkout old.big; grep old old.big; git lfs prune; "+
		"echo own > own.big; git add own.big; git commit -qm own; rm own.big", "--from", "HEAD")
	require.Equal(t, "staged\nown",
		w.sh("git cat-file --filters :new.big; git cat-file --filters "+run.Result.Branch+"~:own.big"))
}

func TestATaskCanPushTheUsersLFSFiles(t *testing.T) {
	needs(t, "git-lfs")
	w := newWorld(t, "")
	w.sh(`git lfs install; git lfs track '*.big'; git add .gitattributes
		for name in pushed unpushed staged; do
			echo $name > $name.big; touch -t 202001010000 $name.big; git add $name.big
			test $name = staged || git commit -qm $name
			test $name != pushed || git push -q
		done`)
	const countFiles = "find lfs/objects -type f | grep -c ."
	require.Equal(t, "2", w.mirrored("cd .git; "+countFiles), "what the remote has is not linked")
	w.mirrored("git commit -qm staged; git push -q")
	require.Equal(t, "3", w.Sh(w.Path("remote.git"), countFiles))
}

func TestWithoutARemoteNoLFSFileIsLinked(t *testing.T) {
	needs(t, "git-lfs")
	w := newWorld(t, "")
	w.sh(`git remote remove origin; git lfs install; git lfs track '*.big'
		echo 1 > old.big; git add -A; git commit -qm add; git rm -q old.big; git commit -qm remove`)
	w.mirrored(`test -z "$(find .git/lfs/ -type f)"`)
}

func TestUncommittedFilesAreOnNoRef(t *testing.T) {
	w := newWorld(t, "{from: work, tasks: {t: [touch x, git add -A; git commit -qm all; hold]}}")
	w.sh("echo hunter2 > key")
	isSeen := "git rev-list --all --objects | grep $(git hash-object key) || true"
	var run record.Run
	for _, kind := range []string{"--mirror", "--no-mirror"} {
		c := w.start("t", kind, "--json").await("HOLDING")
		require.Empty(t, w.sh(isSeen))
		w.release()
		run = c.finishes(0).record()
	}
	w.editing("apply", "--yes")
	w.editing("apply", "--undo")
	require.Empty(t, w.sh(isSeen))
	require.Equal(t, "refs/devtask/kept", w.sh("git for-each-ref --format='%(refname)' refs/devtask"))

	w.sh("git gc -q --prune=now; git cat-file -e " + string(run.Result.Commit))
	w.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
	w.editing("apply", "--yes", string(run.ID)).says("1 file: x")
}

func TestATasksIndexHasAChecksum(t *testing.T) {
	w := newWorld(t, "")
	for _, from := range []string{"HEAD", "work"} {
		w.script(0, `test -n "$(tail -c 20 .git/index | od -An -tx1 | tr -d ' 0\n')"; git fsck`, "--from", from)
	}
}

func TestATaskCannotDropTheUsersAnnexedContent(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir -p .git/annex/objects/k; echo data > .git/annex/objects/k/key; ln -s .git/annex/objects/k/key big")
	w.mirrored("grep data big; rm -r .git/annex/objects/k")
	require.Equal(t, "data", w.sh("cat big"))
}

func TestWarningsAreBounded(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`for i in $(seq 300); do echo "create refs/tags/v$i HEAD"; done | git update-ref --stdin`)
	run := w.script(0,
		`git tag | xargs git tag -d >/dev/null; cd "$DEVTASK_ARTIFACTS"; for i in $(seq 50); do ln -s x $i; done`)
	require.Less(t, len(run.Warnings), 40)
	require.Contains(t, messages(run), "and 292 more")
}
