package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyDeclaredCachesSurvive(t *testing.T) {
	w := newWorld(t, "workspace: {cache: [target, build/cache]}")
	first := w.script(0,
		"pwd; mkdir -p target build/cache; touch target/x build/cache/x build/other other.log; ls -i a.txt")
	require.Nil(t, first.Result, "a cache is no result")
	w.upstream("echo moved > b.txt")
	for range 2 {
		next := w.script(0, "pwd; test -f target/x -a -f build/cache/x -a ! -e build/other -a ! -e other.log; "+
			"grep -q moved b.txt; ls -i a.txt")
		require.Equal(t, first.Stages[0].Stdout, next.Stages[0].Stdout,
			"the path, and an unchanged file, must stay the same")
	}
	w.script(0, "test ! -e target", "--fresh")
	w.script(0, "test -e target")
	w.upstream("echo tracked > target")
	w.script(0, "grep -q tracked target")
	w.config("workspace: {cache: []}")
	w.script(0, "test ! -e build")
}

func TestADoubtfulTreeIsNotReused(t *testing.T) {
	t.Parallel()
	for name, doubt := range map[string]func(*world){
		"crashed run":     func(w *world) { w.orphan("exec", "hold") },
		"line endings":    func(w *world) { w.sh("git config core.autocrlf true") },
		"info attributes": func(w *world) { w.write(".git/info/attributes", "* eol=crlf") },
		"own attributes":  func(w *world) { w.Write(w.Path("home/.config/git/attributes"), "* eol=crlf") },
		"manifest":        func(w *world) { w.Write(w.glob(cachedTrees + "/manifest")[0], "junk") },
		"index":           func(w *world) { w.Write(w.glob(cachedTrees + "/index")[0], "junk") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.script(0, "true")
			require.Equal(t, "warm", warmth(w.script(0, "true")))
			doubt(w)
			require.Equal(t, "cold", warmth(w.script(0, "touch x")))
		})
	}
}

func TestARunThatFindsNoBaseLeavesThePoolAsItWas(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "true")
	w.start("exec", "--from", "no-such-revision", "true").finishes(2)
	require.Empty(t, w.glob("home/devtask-trees/*/*/.owner"))
	require.Equal(t, "warm", warmth(w.script(0, "true")))
}

func TestAColdStartShowsItsProgress(t *testing.T) {
	w := newWorld(t, "")
	require.Contains(t, w.terminal(80, 24, "exec", "--plain", "true").finishes(0).shows("passed").stdout.String(),
		"Updating files")
}

func TestThePoolIsBounded(t *testing.T) {
	w := newWorld(t, `
jobs: 3
pool_size: 2
tasks: {a: &meet 'touch "$SANDBOX/at-$DEVTASK_TASK"; until test "$(ls "$SANDBOX" | grep -c ^at-)" = 3; do :; done',
	b: *meet, c: *meet}`)
	w.devtask(0, "a", "b", "c", "-p")
	require.Len(t, w.glob(cachedTrees), 2)
	w.Sh(w.Dir, "touch -t 200001010000 home/devtask-trees/*/1/.parked")
	w.script(0, "true")
	require.Len(t, w.glob(cachedTrees), 1, "an idle tree must go")

	w.Sh(w.Path("seed"), "devtask exec true")
	require.Len(t, w.glob(cachedTrees), 2)
	w.Sh(w.Dir, "rm -rf seed")
	w.script(0, "true")
	require.Len(t, w.glob("home/devtask-trees/*"), 1, "a repository that is gone must leave nothing")

	w.devtask(0, "sweep", "--pool").says("Removed 1 cached worktree")
	w.script(0, "true", "--fresh")
	require.Empty(t, w.glob(cachedTrees))
}

// Each git call costs milliseconds, so a new one on this path should be a decision.
func TestTheGitCallsOfAWarmRun(t *testing.T) {
	w := newWorld(t, "sync: none")
	w.program = binary // a large checkout makes other calls
	w.sh("git stash clear")
	w.script(0, "true")
	count := func(script string) string {
		c := w.prepare("exec", "sh", "-c", script)
		c.cmd.Env = w.Env.With("GIT_TRACE=" + w.Path("trace"))
		c.start().finishes(0)
		return w.Sh(w.Dir, "sed -n 's/.*built-in: git \\([a-z-]*\\).*/\\1/p' trace | sort | xargs; rm trace")
	}
	require.Equal(t, "config for-each-ref rev-parse status", count("true"))
	require.Equal(t, "commit-tree config diff-tree diff-tree for-each-ref ls-files ls-tree "+
		"rev-parse status unpack-objects update-index update-ref update-ref",
		count("echo more >> a.txt"))
}

func TestAChangedFileIsNewerThanTheBuildWhereTimesAreWholeSeconds(t *testing.T) {
	linuxOnly(t)
	needs(t, "make", "mkfs.ext4")
	w := newWorld(t, "workspace: {cache: [build]}")
	w.Sh(w.Dir, "truncate -s 16M image; mkfs.ext4 -q -I 128 image >/dev/null 2>&1")
	w.mountDisk(t, "coarse", "-o", "loop", w.Path("image"))
	w.upstream(`printf 'build/app: b.txt\n\tmkdir -p build; cp b.txt $@\n' > Makefile`)
	w.upstream("echo next > b.txt")
	w.sh("git fetch -q")
	w.devtask(0, "exec", "--each", "HEAD..origin/main", "-j1", "--worktree-dir", w.Path("coarse"),
		"sh", "-c", "make && cmp b.txt build/app")
}

func TestABrokenConfigLeavesThePoolAsItIs(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "true")
	w.Sh(w.Dir, "cd home/devtask-trees/*; mv 0 7")
	w.config("{pool_size: 8, timout: 1}")
	w.devtask(0, "sweep")
	require.Len(t, w.glob(cachedTrees), 1)
	w.devtask(0, "sweep", "--pool")
	require.Empty(t, w.glob(cachedTrees))
}

func TestAFiltersOutputIsNotReused(t *testing.T) {
	w := newWorld(t, "")
	w.upstream("echo 'b.txt filter=key' > .gitattributes")
	w.sh(`git config filter.key.smudge 'cat "$SANDBOX/key"'`)
	for _, key := range []string{"locked", "unlocked"} {
		w.Write(w.Path("key"), key)
		w.script(0, "grep -x "+key+" b.txt")
	}
}

func TestATreeThatADaemonStillHasIsPassedOver(t *testing.T) {
	linuxOnly(t)
	w := newWorld(t, "")
	c := w.start("exec", "sh", "-c", "pwd; hold").await("HOLDING")
	first, _, _ := strings.Cut(c.stdout.String(), "\n")
	daemon := exec.Command("sh", "-c", "echo up; read -r _")
	daemon.Dir = first
	input, _ := daemon.StdinPipe()
	output, _ := daemon.StdoutPipe()
	require.NoError(t, daemon.Start())
	_, _ = bufio.NewReader(output).ReadString('\n')
	w.release()
	c.exits(0)

	next := w.start("exec", "--json", "pwd").exits(0).record()
	require.NotEqual(t, first+"\n", next.Stages[0].Stdout)
	require.Contains(t, messages(next), "still in use by sh")
	_ = input.Close()
	_ = daemon.Wait()
	require.Equal(t, first+"\n", w.script(0, "pwd").Stages[0].Stdout)
}

func TestAWarmTreeOfAPartialCloneConnectsOnce(t *testing.T) {
	w := newWorld(t, "sync: none")
	w.Sh(w.Path("remote.git"), "git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true")
	w.Write(w.Path("bin/counted"), "#!/bin/sh\necho >> \"$SANDBOX/connections\"\nexec git upload-pack \"$@\"\n")
	w.sh("git config remote.origin.promisor true; git config remote.origin.partialclonefilter blob:none")
	w.script(0, "true")
	w.upstream("for i in 1 2 3 4 5 6; do echo $i > f$i; done")
	w.sh("git fetch -q; git config remote.origin.uploadpack counted")
	require.Equal(t, "warm", warmth(w.script(0, "grep 6 f6")))
	require.Equal(t, "\n", w.read(w.Path("connections")))
}

func TestTheWorktreesPathNamesTheRepositoryOnce(t *testing.T) {
	w := newWorld(t, "")
	where := func() string { return strings.TrimSpace(w.script(0, "pwd").Stages[0].Stdout) }
	tree := where()
	require.Equal(t, 1, strings.Count(tree, "my-project"))

	short := filepath.Dir(filepath.Dir(tree))
	long := filepath.Join(filepath.Dir(short), "my-project-"+filepath.Base(short))
	require.NoError(t, os.Rename(short, long))
	require.Equal(t, long+"/0/my-project", where())
	w.devtask(0, "sweep", "--pool").says("Removed 1 cached worktree")
	require.NoDirExists(t, long)
	require.Equal(t, tree, where())
}
