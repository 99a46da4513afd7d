package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/scan"
)

func TestApplyingFromABuildFolderKeepsTheBuild(t *testing.T) {
	w := newWorld(t, "mirror: true\n"+
		"tasks: {t: {outputs: [build/app], run: mkdir build; cd build; touch CACHEDIR.TAG app}}")
	w.editing("t", "--apply")
	for range 2 {
		w.mirrored("test -e build/CACHEDIR.TAG")
	}
}

func TestOnlyWhatDiffersIsCopiedAgain(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir node_modules; echo 1 > node_modules/a; echo 1 > node_modules/b")
	w.mirrored("exec 3< node_modules/a; ls -i node_modules/a > inode.log")
	w.sh("echo 2 > node_modules/b")
	require.Equal(t, "2", w.mirrored(`test "$(ls -i node_modules/a)" = "$(cat inode.log)"; cat node_modules/b`))
}

func TestAMirrorLeadsNowhereIntoTheCheckout(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`mkdir -p node_modules/.bin ../outside; echo far > ../outside/file
		printf '%s\n' "$PWD/a.txt" "${PWD}2/a.txt" > node_modules/paths
		ln -s "$PWD/sub" node_modules/absolute; ln -s ../sub node_modules/relative
		ln -s "../../my project/sub" node_modules/around; ln -s ../../outside node_modules/out
		git worktree add -q --detach build/other; mkfifo node_modules/fifo`)
	w.worktrees = 1
	out := w.mirrored(`test "$(head -1 node_modules/paths)" = "$PWD/a.txt"; tail -1 node_modules/paths
		for link in absolute relative around; do echo task >> node_modules/$link/c.txt; done
		test ! -e build/other; test ! -e node_modules/fifo; cat node_modules/out/file sub/c.txt | xargs`)
	require.Equal(t, w.checkout+"2/a.txt\nfar c task task task", out)
}

func TestABuildFolderThatNoRuleIgnoresIsNoResult(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir out; echo one > out/CMakeCache.txt")
	run := w.script(0, "echo o > out/object; mkdir -p new/__pycache__; touch new/__pycache__/a.pyc new/a.py",
		"--mirror")
	require.Equal(t, "A new/a.py", w.changes(run))
	require.Equal(t, "o", w.mirrored("cat out/object; test ! -e new/a.py"))
}

func TestSourcesBesideACMakeCacheStaySources(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0, "mkdir p; touch p/CMakeCache.txt p/CMakeLists.txt", "--mirror")
	require.Equal(t, "A p/CMakeCache.txt, A p/CMakeLists.txt", w.changes(run))

	w.sh(`echo "CMAKE_HOME_DIRECTORY:INTERNAL=$PWD" > CMakeCache.txt
		printf 'all:\n\ttouch "%s/x"\n' "$PWD" > Makefile`)
	require.Equal(t, "A x", w.changes(w.run(0, "all")))
	w.sh("git add CMakeCache.txt Makefile")
	w.devtask(3, "all").says("would make the build write to your checkout")
}

func TestOutputsAreOnlyWhatARunChanged(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir cov; echo mine > cov/old.log; git init -q nested; cd nested; touch f; git add f")
	run := w.script(0, "echo '*' > cov/.gitignore; touch nested/.git/index", "--mirror")
	require.Equal(t, 1, run.Outputs.Files)
	require.Empty(t, run.Outputs.Deleted)
}

func TestAMirroredFileEntersNoResult(t *testing.T) {
	w := newWorld(t, "")
	w.sh("echo secret > .env; git add -A; git commit -qm all")
	run := w.script(0, ": > .gitignore; echo more >> .env; git add -A; git commit -qm oops", "--mirror")
	require.Equal(t, "M .gitignore", w.changes(run))
	require.Empty(t, w.sh("git log --all --oneline -- .env"))
}

func TestWhatIsNoLongerIgnoredBecomesAResultAgain(t *testing.T) {
	w := newWorld(t, "")
	require.Nil(t, w.script(0, "echo one > made.log", "--mirror").Result)
	w.sh("rm ignored.log; : > .gitignore")
	require.Equal(t, "A made.log", w.changes(w.script(0, "echo one > made.log", "--mirror")))

	w.script(0, "echo gen > sub/.gitignore; touch sub/gen", "--mirror")
	require.Equal(t, "A sub/gen", w.changes(w.script(0, "touch sub/gen", "--mirror")))

	w.sh("mkdir -p .git/info; echo local > .git/info/exclude")
	require.Nil(t, w.script(0, "touch local", "--mirror").Result)
	w.sh("rm .git/info/exclude")
	require.Equal(t, "A local", w.changes(w.script(0, "touch local", "--mirror")))
}

func TestAMirrorHasTheUsersHeadAndIndex(t *testing.T) {
	t.Parallel()
	const state = "git status --porcelain=v2; git rev-parse HEAD; git ls-files -v; " +
		"git rev-parse -q --verify MERGE_HEAD || :"
	for name, prepare := range map[string]string{
		"unfinished work":  "rm sub/c.txt; git mv a.txt moved.txt",
		"an intent to add": "git add -N untracked.txt",
		"a deleted intent": "git add -N untracked.txt; rm untracked.txt",
		"a hidden change":  "git update-index --assume-unchanged b.txt",
		"a split index":    "git update-index --split-index; git add -N untracked.txt",
		"a conflict": `git commit -qam mine; git checkout -qb other HEAD~; echo theirs >> b.txt
			git commit -qam theirs; git merge -q main >/dev/null || true`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh(prepare)
			want := w.sh(state)
			require.Equal(t, want, w.mirrored(state))
			require.Equal(t, want, w.mirrored(state), "in a cached mirror")
		})
	}
}

func TestACachedMirrorsIndexFollowsTheUsers(t *testing.T) {
	w := newWorld(t, "")
	const state = "git diff-files --name-only; git diff-index --quiet HEAD || echo dirty; " +
		"git status --porcelain=v2; git describe --always --dirty"
	for _, step := range []string{
		"echo '*.txt text' > .gitattributes; git add -A; git commit -qm all",
		"echo 1 > a.txt", "git add a.txt", "echo 2 > a.txt", "git checkout a.txt", "git commit -qm one",
		"echo 3 > a.txt", "git commit -qam three", "echo 4 > a.txt; git add a.txt; echo 3 > a.txt", "git reset -q",
		`printf '3\r\n' > a.txt; git add a.txt`, "echo 5 > a.txt", "rm a.txt; git checkout a.txt",
		"touch b.txt", "rm -r sub; echo > sub", "git add -A", "git reset -q --hard",
	} {
		want := w.sh(step + "; git status > /dev/null; " + state)
		require.Equal(t, want, w.mirrored(state), step)
	}
}

func TestAnUnstagedEditLeavesAMirrorsIndexAlone(t *testing.T) {
	w := newWorld(t, "")
	w.mirrored("true")
	index := w.glob(cachedTrees + "/index")[0]
	before := scan.Lstat(index)
	w.sh(`touch ../then; until [ ../now -nt ../then ] && [ "$(date -r ../now +%s)" != "$(date -r ../then +%s)" ]
		do sleep 0.05; touch ../now; done; echo edit >> a.txt`)
	require.Contains(t, w.mirrored("git diff-files --name-only"), "a.txt")
	require.Equal(t, before, scan.Lstat(index))
}

func TestTheUsersWorkGoesOnNoBranchThroughATasksCommit(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0, "echo task > new.txt; git add -A; git commit -qm all", "--mirror")
	require.Equal(t, "A new.txt", w.changes(run))
	require.Empty(t, w.branches())
	require.Equal(t, "all\n\nnew.txt", w.sh("git show --name-only --format=%s "+string(run.Result.Commit)))
	require.Contains(t, messages(w.script(0, "git commit -qam yours; touch new.txt", "--mirror")), "They are kept")
}

func TestAMirrorHasTheCheckoutsBytesModesAndEmptyFolders(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`echo '*.txt text=auto' > .gitattributes; printf 'c\r\n' > sub/c.txt; chmod 600 a.txt; mkdir -p empty/inner`)
	const state = "cksum sub/c.txt; ls -l a.txt | cut -c1-10; ls empty"
	require.Equal(t, w.sh(state), w.mirrored(state))
	require.Nil(t, w.script(0, "true", "--mirror").Result)
}

func TestWhatDoesNotFitStopsTheRun(t *testing.T) {
	w := newWorld(t, "mirror_limit: 1KiB")
	w.sh(`mkdir -p build node_modules/big; head -c 2000 /dev/zero | tee build/data > node_modules/big/data
		touch .env node_modules/small; dd if=/dev/null of=hole.log bs=1048576 seek=64 2>/dev/null`)
	w.devtask(3, "exec", "--mirror", "true").says("build needs", "mirror_limit", "workspace.exclude", "workspace.share")

	w.config("mirror_limit: 1KiB\nworkspace: {exclude: [.env, node_modules/big], share: [build]}")
	w.mirrored(`test ! -e .env; test ! -e node_modules/big; test -e node_modules/small
		test -L build; test -s build/data
		test $(wc -c < hole.log) = 67108864; test "$(du -k hole.log | cut -f1)" -lt 1024`)
	require.Nil(t, w.script(0, "test -s build/data").Result, "a clean worktree has the link too")

	w.config("mirror_limit: 1KiB\nworkspace: {exclude: [node_modules]}")
	w.sh("touch build/CACHEDIR.TAG")
	w.mirrored("test ! -e build")
}

func TestAMirrorLeavesRoomOnTheDisk(t *testing.T) {
	w := newWorld(t, "")
	w.mountDisk(t, "small", "-t", "tmpfs", "-o", "size=8m", "tmpfs")
	w.sh("for n in 1 2 3 4; do head -c 2050000 /dev/urandom > $n.log; done")
	w.devtask(3, "exec", "--mirror", "--worktree-dir", w.Path("small"), "true").says("no room for a copy of 4.log")
	w.Sh(w.Dir, "head -c 7000000 /dev/zero > small/mine")
}

func TestTheLimitHoldsWhereFilesAreCloned(t *testing.T) {
	linuxOnly(t)
	needs(t, "mkfs.xfs")
	w := newWorld(t, "mirror_limit: 1MiB")
	w.Sh(w.Dir, "dd if=/dev/null of=xfs.img bs=1048576 seek=320 2>/dev/null; mkfs.xfs -q -m reflink=1 xfs.img")
	w.mountDisk(t, "xfs", "-o", "loop", w.Path("xfs.img"))
	w.Sh(w.Dir, `cp -a "my project" xfs/project`)
	w.in("xfs/project")
	w.setenv("DEVTASK_WORKTREE_DIR=" + w.Path("xfs/trees"))
	w.sh("mkdir build; head -c 3000000 /dev/urandom > build/data")
	w.mirrored("test -s build/data")
	w.sh(`yes "$PWD/a.txt" | head -c 2000000 > build/paths || true`)
	w.devtask(3, "exec", "--mirror", "true").says("build needs", "mirror_limit")
}

func TestAMirrorHasModesThatGitIgnores(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`git config core.fileMode false; chmod +x a.txt; mkdir -p build/locked; touch build/locked/f
		chmod 555 sub build/locked`)
	t.Cleanup(func() { w.Sh(w.Dir, "chmod -R u+w .") })
	const modes = "ls -ld a.txt sub build/locked | cut -c1-10"
	for range 2 {
		require.Equal(t, w.sh(modes), w.mirrored(modes))
	}
	run := w.script(0, "echo more >> a.txt; chmod +x b.txt", "--mirror")
	require.Equal(t, "100644 100755", w.sh("git ls-tree "+string(run.Result.Commit)+" a.txt b.txt | cut -c1-6 | xargs"))
}

func TestAMirrorFollowsTheSparseCheckout(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir other; touch other/f; git add -A; git commit -qm other; git sparse-checkout set sub")
	steps := []string{"true", "echo x >> a.txt", "git sparse-checkout set other", "git sparse-checkout disable"}
	for _, step := range steps {
		w.sh(step)
		require.Equal(t, w.sh("echo */; git status --short"), w.mirrored("echo */; git status --short"), step)
		require.Equal(t, "A new", w.changes(w.script(0, "touch new", "--mirror")))
	}
}

func TestLinkedDependenciesAreCopied(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`mkdir -p ../deps/lib ../env/bin; echo 1 > ../deps/lib/a; ln -s ../deps node_modules
		touch ../env/pyvenv.cfg; echo "#!$SANDBOX/env/bin/python" > ../env/bin/pip; ln -s "$SANDBOX/env" .venv`)
	w.mirrored(`grep -q 1 node_modules/lib/a; rm -r node_modules/lib; grep -qF "$PWD/.venv/bin/python" .venv/bin/pip`)
	require.FileExists(t, w.Path("deps/lib/a"))
}

func TestFilesThatNameTheCheckoutLeadIntoTheMirror(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`ln -s "my project" ../link; ln -s . ../above; ln -s "my project/sub" ../inside
		echo "$SANDBOX/link/a.txt" > .env; echo "$SANDBOX/above/my project/b.txt" > above.log
		echo "$SANDBOX/inside/c.txt" > inside.log; echo "$PWD/staged.txt" > generated`)
	const write = `for list in .env above.log inside.log generated; do echo task >> "$(cat $list)"; done`
	for range 2 {
		require.Equal(t, "M a.txt, M b.txt, M staged.txt, M sub/c.txt", w.changes(w.script(0, write, "--mirror")))
	}
	w.editing("exec", "--mirror", "--apply", "--", "sh", "-c", "echo more >> generated; pwd -P > new")
	require.Equal(t, w.checkout+"/staged.txt\nmore\n"+w.checkout, w.sh("cat generated new"))
}

func TestACachedMirrorHoldsNoFileOfVariables(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "dotenv: [vars.log]")
	w.sh("mkdir build; echo A=hunter2 | tee .env build/.env.local > vars.log")
	w.write("Makefile", "app.log: .env vars.log\n\t@echo built; touch $@\n")
	for _, printed := range []string{"built", ""} {
		require.Equal(t, printed, w.mirrored("make -s; grep -q hunter2 build/.env.local"))
		require.Empty(t, w.Sh(w.Dir, "grep -rl hunter2 home/.local || true"))
	}
}

const printsItsHome = `printf '#include <stdio.h>\nint main(void) { return puts(HOME) < 0; }\n' > main.c` + "\n"

func TestAProgramWithTheCheckoutsPathFailsUntilItIsBuiltAgain(t *testing.T) {
	linuxOnly(t)
	needs(t, "cc", "make")
	w := newWorld(t, "")
	w.sh(printsItsHome + `cc -DHOME="\"$PWD\"" -o bound.log main.c; cc -g -DHOME='"free"' -o free.log main.c`)
	w.write("Makefile", "bound.log: main.c\n\tcc -DHOME='\"$(CURDIR)\"' -o $@ $<\n")
	require.Equal(t, "free", w.mirrored("./free.log"))
	for _, shell := range []string{"sh", "bash"} {
		w.devtask(1, "exec", "--mirror", "--", shell, "-c", "./bound.log").says("bound.log was built for another path")
	}
	w.mirrored(`make -s; test "$(./bound.log)" = "$PWD"`)

	w.editing("apply", "--outputs", "--yes")
	require.Equal(t, w.checkout, filepath.Clean(w.sh("./bound.log")))
}

func TestAProgramThatCannotLeaveItsWorktreeIsNotApplied(t *testing.T) {
	linuxOnly(t)
	needs(t, "cc")
	w := newWorld(t, "")
	w.sh(printsItsHome)
	w.Sh(w.Dir, `mkdir a-folder-whose-name-is-longer-than-that-of-any-slot; mv "my project" a-folder-*`)
	w.in("a-folder-whose-name-is-longer-than-that-of-any-slot/my project")
	w.devtask(4, "exec", "--mirror", "--apply", "--", "sh", "-c", `cc -DHOME="\"$PWD\"" -o bound.log main.c`).
		says("bound.log has the path of the worktree compiled in")
}

func TestAProgramFindsTheMirrorsLibraries(t *testing.T) {
	linuxOnly(t)
	needs(t, "cc")
	w := newWorld(t, "")
	const library = "echo 'int n(void) { return %d; }' | cc -shared -fPIC -o build/libn.so -xc -"
	w.sh("mkdir build; " + fmt.Sprintf(library, 1) + `
		echo 'int n(void); int main(void) { return n(); }' | cc -o build/app -xc - -Lbuild -ln -Wl,-rpath,"$PWD/build"`)
	w.mirrored("! build/app; " + fmt.Sprintf(library, 0) + "; build/app")
}

func TestMirrorsAndCleanTreesStayApart(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git worktree add -q --detach ../second")
	w.worktrees = 1
	w.mirrored("echo first > built.log")
	clean := w.script(0, "test ! -e built.log; test ! -e ignored.log", "--from", "work", "--no-mirror")
	require.False(t, clean.Base.Mirror)

	w.in("second")
	w.mirrored("test ! -e built.log; test ! -e ignored.log")
	w.in("my project")
	require.Equal(t, "first", w.mirrored("cat built.log"))
}

func TestAnLFSFileHasTheContentThatTheCheckoutHas(t *testing.T) {
	needs(t, "git-lfs")
	w := newWorld(t, "")
	w.sh(`git lfs install --local --skip-smudge --skip-repo
		git lfs track '*.bin'; echo content > model.bin; git add -A`)
	for _, flags := range [][]string{{"--mirror"}, {"--from", "work"}, {"--from", "staged"}} {
		require.Nil(t, w.script(0, "grep -x content model.bin; git diff --quiet", flags...).Result)
	}
}
