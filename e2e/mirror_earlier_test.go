package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// These tests are about what a mirror has of earlier runs.

func TestTheUsersChangeReplacesARunsAndNoOther(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir -p node_modules/dep; echo 1 > node_modules/dep/a; echo 1 > node_modules/dep/b; echo user > .env")
	const show = "cat .env node_modules/dep/* *.log | xargs"

	w.mirrored("echo run > .env; echo 2 > node_modules/dep/a; echo 3 > node_modules/dep/c; echo built > new.log")
	require.Equal(t, "run 2 1 3 secret built", w.mirrored(show))

	w.sh("echo 4 > node_modules/dep/b")
	require.Equal(t, "run 1 4 secret built", w.mirrored(show))

	w.mirrored("rm .env")
	require.Equal(t, "gone", w.mirrored("test -e .env || echo gone"))
	w.sh("echo again > .env; rm ignored.log")
	require.Equal(t, "again 1 4 built", w.mirrored(show))
	require.Equal(t, "again 1 4", w.mirrored("cat .env node_modules/dep/* | xargs; test ! -e new.log", "--fresh"))
	w.mirrored("test ! -e new.log")
}

func TestFilesThatGoTogetherAreOfOneVersion(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ run, user, check string }{
		"a database and its journal": {"echo run > dev.db", "echo 2 > dev.db-wal", "grep user dev.db"},
		"a journal that the user lacks": {
			"echo run | tee dev.db > dev.db-shm", "echo user2 > dev.db", "grep user dev.db; test ! -e dev.db-shm",
		},
		"a database in a folder": {
			"echo run | tee build/CURRENT > build/2.sst", "echo user2 > build/CURRENT", "test ! -e build/2.sst",
		},
		"a stamp": {"echo run > dev.db; touch migrated.log", "echo user2 > dev.db", "test ! -e migrated.log"},
		"the state of tsc": {
			"echo run | tee a.tsbuildinfo > out.log", "echo user > a.tsbuildinfo", "test ! -e out.log",
		},
		"a deleted folder": {"echo run > build/new", "rm -r build", "test ! -e build"},

		"a server's log beside a build": {"echo run > build/app", "echo line >> build/dev.log", "grep run build/app"},
		"a program and its log": {
			"echo run > build/app; chmod +x build/app", "echo line >> build/app.log", "grep run build/app",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh(`printf 'dev.db*\n*.tsbuildinfo\n' >> .gitignore; mkdir build
				echo user | tee dev.db dev.db-wal > build/CURRENT`)
			w.mirrored(c.run)
			w.sh(c.user)
			w.mirrored(c.check)
		})
	}
}

const buildsAndGenerates = `
from: work
tasks:
	build: cp b.txt app.log
	release: cp b.txt app.log; echo 2 > version
	generate: test -e stamp.log || { echo made >> a.txt; echo 1 > stamp.log; false; }
	format: echo tidy >> a.txt
	read: cat app.log`

func TestARunsChangesStandOrFallTogether(t *testing.T) {
	w := newWorld(t, buildsAndGenerates)
	build := w.run(0, "build")
	w.run(1, "generate")
	w.devtask(1, "generate").says("is without the ignored files of run", "also changed a.txt, and was not applied")
	w.run(0, "format")
	c := w.devtask(0, "read")
	w.devtask(0, "show").says("It had the ignored files of build (run " + string(build.ID))
	require.Equal(t, "b unstaged", c.printed())

	w.devtask(0, "discard", string(build.ID))
	w.devtask(1, "read").says("since it was discarded")
}

func TestAResetPutsNoOlderBuildInPlace(t *testing.T) {
	t.Parallel()
	for way, want := range map[string]string{"apply": "b unstaged", "discard": "old", "--fresh": "old"} {
		t.Run(way, func(t *testing.T) {
			w := newWorld(t, buildsAndGenerates)
			w.sh("echo old > app.log")
			id := string(w.run(0, "release").ID)
			for range 2 {
				w.devtask(4, "read").says("older copy of app.log", "devtask apply "+id, "devtask discard "+id,
					"--fresh")
			}
			id = string(w.run(0, "release").ID) // the task itself makes it again
			switch way {
			case "apply":
				w.editing("apply", id, "--yes")
			case "discard":
				w.devtask(0, "discard", id)
			default:
				w.devtask(0, "read", "--fresh")
			}
			require.Equal(t, want, w.devtask(0, "read").printed())
		})
	}
}

func TestGivingWayToTheUserPutsNoOlderBuildInPlace(t *testing.T) {
	t.Parallel()
	for name, user := range map[string]string{
		"a new mode": "chmod go-r build/app", "a hard link": "ln build/app ../backup", "a log": "echo 2 >> build/log",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "{from: work, tasks: {build: echo new | tee build/app > build/log, read: cat build/app}}")
			w.sh("mkdir build; echo old | tee build/app > build/log")
			w.run(0, "build")
			w.sh(tick + user)
			w.devtask(4, "read").says("older copy of build/app")
			w.run(0, "build")
			require.Equal(t, "new", w.devtask(0, "read").printed())
		})
	}
}

func TestAnOutputThatBecomesAFolderIsNotWrittenThrough(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{"a symlink": `ln -s "$DEVTASK_CHECKOUT" out.log`,
		"a file": "touch out.log"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "tasks: {t: {from: work, run: sh script}}")
			w.write("script", first)
			earlier := string(w.run(0, "t").ID)
			w.write("script", "rm out.log; mkdir out.log; echo task > out.log/a.txt")
			run := w.run(0, "t")
			require.Equal(t, "task", w.Sh(run.Dir, "cat outputs/out.log/a.txt"))
			w.devtask(0, "show", earlier).says("run " + string(run.ID) + " of the same task has superseded it")
			w.devtask(4, "discard", earlier).says("superseded")
		})
	}
}

func TestAProgramThatCannotBeSharedLeavesNoOlderOne(t *testing.T) {
	const build = "touch build/CMakeCache.txt; printf '#!/bin/sh\\necho %s' > build/app; chmod +x build/app; "
	w := newWorld(t, "")
	w.mirrored("mkdir -p build/empty; " + fmt.Sprintf(build, "old"))
	busy := w.start("exec", "--mirror", "hold").await("HOLDING")
	script := "test -d build/empty; " + fmt.Sprintf(build, "new") + "echo 2 > version"
	w.start("exec", "--mirror", "--", "sh", "-ec", script).exits(0)
	w.release()
	busy.finishes(0)
	w.mirrored("case $PWD in */0/*) ;; *) false ;; esac; if build/app; then false; fi")
}

func TestAFileWithAnOlderTimeResetsTheMirror(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "app.log: b.txt\n\tcp b.txt $@\n")
	w.mirrored("make -s")
	w.sh("mv a.txt moved.txt")
	w.mirrored("make -q")
	w.sh("echo restored > b.txt; touch -t 200001010000 b.txt")
	w.devtask(0, "exec", "--mirror", "--", "sh", "-c", "make -s; grep restored app.log").says("b.txt has changed since")
}

func TestARunSeesWhatRunsInOtherWorktreesBuilt(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "all: app.log build/app\napp.log build/app: b.txt\n"+
		"\t@echo built; mkdir -p build node_modules; touch build/CACHEDIR.TAG; "+
		"pwd | tee node_modules/where; cp b.txt $@\n")
	w.mirrored("make -s")
	busy := w.start("exec", "--mirror", "hold").await("HOLDING")
	beside := func(script string) string {
		return w.start("exec", "--mirror", "--", "sh", "-ec", script).exits(0).printed()
	}
	beside(`make -q; test "$(cat node_modules/where)" = "$PWD"; case $PWD in */1/*) ;; *) false ;; esac`)
	busy.userDoes("echo edited > b.txt")
	require.Contains(t, beside("make -s"), "built")
	w.release()
	busy.finishes(0)
	require.Equal(t, "edited\nedited", w.mirrored("case $PWD in */0/*) make -q; cat app.log build/app ;; esac"))
}

func TestTwoRunsSideBySideAreBothSeen(t *testing.T) {
	w := newWorld(t, "")
	slow := w.start("exec", "--mirror", "--", "sh", "-c", "echo slow | tee slow.log > both.log; hold").await("HOLDING")
	w.start("exec", "--mirror", "--", "sh", "-c", "echo quick | tee quick.log > both.log").exits(0)
	w.release()
	slow.finishes(0)
	require.Equal(t, "slow quick quick", w.mirrored("cat slow.log quick.log both.log | xargs"))
}

func TestInABuildFolderTheLaterWriteWins(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`mkdir build; cd build; touch CMakeCache.txt; echo user | tee one two > .ninja_log
		printf '\0%s' "$PWD" > state`)
	const show = "cat build/one build/two build/.ninja_log | xargs"
	w.mirrored("test ! -e build/state; echo run | tee build/one build/.ninja_log > build/two; echo changed >> a.txt")
	require.Equal(t, "run run run", w.mirrored(show), "it survives a run that was not applied")

	w.sh("echo editor | tee build/one > build/.ninja_log")
	require.Equal(t, "editor run run", w.mirrored(show))

	c := w.start("exec", "--mirror", "--", "sh", "-c", "hold; echo later > build/two").await("HOLDING")
	c.userDoes("echo earlier > build/two\n" + tick)
	w.release()
	c.finishes(0)
	require.Equal(t, "editor later run", w.mirrored(show))

	w.sh("rm -r build")
	w.mirrored("test ! -e build")
}

func TestAMirrorInDoubtIsMadeAgainWithWhatRunsBuilt(t *testing.T) {
	w := newWorld(t, "")
	w.mirrored("echo run > ignored.log")
	require.NoError(t, os.Truncate(w.glob("home/devtask-trees/*/0/.parked/mirror-had")[0], 9))
	require.Equal(t, "cold", warmth(w.script(0, "grep -x run ignored.log", "--mirror")))
	w.devtask(0, "doctor").says("1 mirror")

	require.NoError(t, os.Truncate(w.glob("home/devtask-trees/*/.earlier-runs/*/layers")[0], 9))
	w.devtask(0, "exec", "--mirror", "grep", "secret", "ignored.log").says("their list is damaged")
}

func TestAnAppliedOutputThatTheUserDeletesIsGone(t *testing.T) {
	w := newWorld(t, "")
	w.editing("exec", "--mirror", "--apply", "--", "touch", "out.log")
	w.sh("rm out.log")
	w.mirrored("test ! -e out.log; touch out.log")
	w.mirrored("test -e out.log")
}

func TestAnApplyBringsOnlyWhatItsTaskDid(t *testing.T) {
	w := newWorld(t, `
from: work
tasks:
	wreck: echo fixtures > ignored.log
	add: echo row >> ignored.log
	report: cp ignored.log report.log`)
	wreck := w.run(0, "wreck")
	report := w.run(0, "report")
	w.devtask(4, "apply", "--outputs", "--yes").says("had the ignored files of run "+string(wreck.ID), "--apply")
	w.run(0, "add")
	w.editing("add", "--apply")
	require.Equal(t, "secret\nrow\n", w.read("ignored.log"))
	require.NoFileExists(t, filepath.Join(w.checkout, "report.log"))

	w.sh("rm ignored.log")
	w.editing("apply", string(wreck.ID), "--outputs", "--yes")
	w.editing("apply", string(report.ID), "--outputs", "--yes")
	require.Equal(t, "fixtures\n", w.read("report.log"))
}

func TestAnApplyLeavesWhatItCannotVouchFor(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir .jj; echo '/*' > .jj/.gitignore; echo mine > .jj/head")
	w.sh("echo 'dev.db*' >> .gitignore; echo mine > dev.db")
	w.editing("exec", "--mirror", "--apply", "--", "sh", "-c", "mv .jj/head .jj/other; touch new")
	w.sh("test -e .jj/head; test ! -e .jj/other")

	w.mirrored("test -e .jj/head; echo task > dev.db")
	w.sh("echo server > dev.db-wal")
	w.devtask(4, "apply", "--outputs", "--yes").says("dev.db-wal")

	w.devtask(4, "exec", "--apply", "--", "sh", "-c", "echo clean > ignored.log").says("never had yours")
	w.editing("apply", "--outputs", "--yes").says("ignored.log")
}

func TestAnApplyThatLeavesACommitOfANestedRepositoryOutSaysSo(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git init -q build; git -C build commit -q --allow-empty -m first")
	const commit = "cd build; touch new; git add new; git commit -qm second"
	w.prepare("exec", "--mirror", "--apply", "--", "sh", "-c", commit).mayEdit().start().exits(4).says("build/.git")
}

func TestLinkedPackagesBelowAnIgnoredFolderAreCopied(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`mkdir -p build/web ../store; echo mine > ../store/dep; ln -s "$SANDBOX/store" build/web/node_modules`)
	w.mirrored("grep mine build/web/node_modules/dep; echo task > build/web/node_modules/dep")
	require.Equal(t, "mine", w.sh("cat ../store/dep"))
}

func TestACachedMirrorHasNoUntrackedEnvFile(t *testing.T) {
	w := newWorld(t, "")
	w.sh("echo A=1 > sub/local.env")
	for range 2 {
		w.mirrored("grep A=1 sub/local.env")
		require.Empty(t, w.Sh(w.Dir, "find home -name local.env"))
	}
}

func TestAnApplyReplacesAFolderOfIgnoredFiles(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir lib; touch lib/a.log")
	w.editing("exec", "--mirror", "--apply", "--", "sh", "-c", "rm -r lib; ln -s sub lib; mkdir -p build/empty")
	w.sh("test -L lib; test -d build/empty")
}

func TestIgnoredFilesAreKeptOnEveryOutcome(t *testing.T) {
	t.Parallel()
	const write = "mkdir -p node_modules build; touch node_modules/dep; echo notes > build/notes; " +
		"echo more >> ignored.log; "
	for _, flag := range []string{"--mirror", "--no-mirror"} {
		signals := map[string]syscall.Signal{"failed": 0, "stopped": syscall.SIGTERM, "killed": syscall.SIGKILL}
		for outcome, signal := range signals {
			t.Run(flag+" "+outcome, func(t *testing.T) {
				w := newWorld(t, "workspace: {copy: [ignored.log]}")
				c := w.start("exec", flag, "--", "sh", "-c", write+"hold; false").await("HOLDING")
				if signal == 0 {
					w.release()
				} else {
					c.signal(signal)
				}
				c.end()
				w.devtask(0, "sweep", "--pool")
				w.devtask(0, "show").says("build/notes", "ignored.log")
				kept := w.Sh(w.run(0, "show").Dir, "find outputs -type f | sort | xargs; cat outputs/ignored.log")
				require.Equal(t, "outputs/build/notes outputs/ignored.log\nsecret\nmore", kept)
			})
		}
	}
}

func TestOnlyCopiesOutlastKeepRuns(t *testing.T) {
	w := newWorld(t, `
keep_runs: 1
tasks:
	train: echo "$@" > model.log
	rewrite: {from: work, run: echo task > ignored.log}`)
	superseded, latest, otherArguments := w.run(0, "train"), w.run(0, "train"), w.run(0, "train", "--", "x")
	first, second := w.script(0, "echo 1 > notes.log"), w.script(0, "echo 1 > notes.log")
	replaced := w.editing("rewrite", "--apply", "--json").record()
	discarded := w.script(0, "echo 2 > notes.log")
	w.devtask(0, "discard", string(discarded.ID))
	w.script(0, "true")
	require.NotContains(t, w.devtask(0, "exec", "true").output(), "beyond the limit")
	require.Subset(t, w.storedRuns(), []record.ID{latest.ID, otherArguments.ID, first.ID, second.ID, replaced.ID})
	require.NoDirExists(t, superseded.Dir)
	require.NoDirExists(t, discarded.Dir)
}
