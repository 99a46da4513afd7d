package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
	"devtask/internal/jail"
)

// patience only turns a hang into a failure; no test waits for it.
var patience = time.Minute

// world is a developer's machine: a bare remote, and a clone with unfinished work.
type world struct {
	*gittest.Sandbox
	t gittest.T
	// checkout is the user's, and dir is where devtask is called.
	checkout, dir string
	program       string
	// worktrees is how many the user has registered.
	worktrees int

	mu sync.Mutex
	// open are the calls that have started, and whose end has not been checked.
	open []*call
	// editCutShort is set when the last call that could edit the checkout was killed.
	editCutShort bool
}

const unfinishedWork = `
	echo stashed >> a.txt && git stash -q
	echo staged > staged.txt && git add staged.txt
	echo unstaged >> b.txt
	echo untracked > untracked.txt
	echo secret > ignored.log`

// newWorld makes a world with this devtask.yaml, which is not committed.
func newWorld(t *testing.T, config string) *world {
	t.Helper()
	t.Parallel()
	return makeWorld(t, config, "")
}

func makeWorld(t gittest.T, config, initFlags string) *world {
	t.Helper()
	w := emptyWorld(t)
	w.Sh(w.Dir, `git init -q --template= `+initFlags+` seed && cd seed
		mkdir sub && printf '1\n2\n3\n4\n5\n6\n7\n8\n9\n' > a.txt && echo b > b.txt && echo c > sub/c.txt
		printf '*.log\nbuild/\n.env\nnode_modules/\n' > .gitignore
		git add -A && git commit -qm first && cd ..
		git clone -q --template= --bare seed remote.git &&
		git clone -q --template= remote.git "my project" && cd "my project"`+unfinishedWork)
	w.config(config)
	return w
}

func emptyWorld(t gittest.T) *world {
	t.Helper()
	w := &world{Sandbox: gittest.New(t), t: t, program: binary}
	w.in("my project")
	// A stage calls hold to stop at a known point, until the test calls release.
	w.Write(w.Path("bin/hold"), "#!/bin/sh\necho \"HOLDING $1\"\nread -r _ < \"$SANDBOX/gate\"\n")
	require.NoError(t, syscall.Mkfifo(w.Path("gate"), 0o666))
	gate, err := os.OpenFile(w.Path("gate"), os.O_RDWR, 0) // so that a release waits for its reader
	require.NoError(t, err)
	t.Cleanup(func() { _ = gate.Close() })
	require.NoError(t, os.Symlink(binary, w.Path("bin/devtask")))
	t.Cleanup(func() {
		for _, pid := range append(w.processes(), w.watchers()...) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	if *allLarge {
		w.countAsLarge()
	}
	return w
}

// slow skips a test under -short. The harness calls it for what takes most of the time: other
// projects' tools, terminals, mounts, runners, crash points and random cases.
func slow(t gittest.T) {
	if test, canSkip := t.(interface{ Skip(...any) }); canSkip && testing.Short() {
		test.Skip("this is slow")
	}
}

func (w *world) config(content string) {
	if content != "" {
		w.write("devtask.yaml", strings.ReplaceAll(content, "\t", "  "))
	}
}

func (w *world) write(rel, content string) { w.Write(filepath.Join(w.checkout, rel), content) }

func (w *world) read(path string) string {
	w.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.checkout, path)
	}
	content, err := os.ReadFile(path)
	require.NoError(w.t, err)
	return string(content)
}

func (w *world) sh(script string) string {
	w.t.Helper()
	return w.Sh(w.checkout, script)
}

func (w *world) setenv(pairs ...string) { w.Env = w.Env.With(pairs...) }

// upstream has a colleague push a commit, and returns its id.
func (w *world) upstream(script string) string {
	w.t.Helper()
	return w.Sh(w.Path("seed"),
		script+"\ngit add -A && git commit -qm upstream && git push -q ../remote.git main && git rev-parse HEAD")
}

// release lets the stage that is holding go on.
func (w *world) release() {
	w.t.Helper()
	require.NoError(w.t, os.WriteFile(w.Path("gate"), []byte("\n"), 0))
}

// branches lists those that devtask made.
func (w *world) branches() []string {
	w.t.Helper()
	return strings.Fields(w.sh(`git for-each-ref --format='%(refname:short)' ` +
		`'refs/heads/feat/*' 'refs/heads/wip/*' 'refs/heads/feat-*' 'refs/heads/wip-*'`))
}

// processes lists those that were started in this world and are still alive.
func (w *world) processes() []int { return w.Processes() }

func (w *world) glob(pattern string) []string {
	matches, _ := filepath.Glob(w.Path(pattern))
	return matches
}

// requireTidy fails if anything of a run is left: a process, a registration, a
// worktree or a lease.
func (w *world) requireTidy() {
	w.t.Helper()
	require.Empty(w.t, w.processes(), "a child outlived the run")
	listed, _ := w.Command(w.checkout, "git", "worktree", "list").Output()
	require.LessOrEqual(w.t, bytes.Count(listed, []byte("\n")), 1+w.worktrees,
		"a worktree is still registered:\n%s", listed)
	leftovers := slices.Concat(w.glob("home/devtask-trees/*/[0-9]*/*"), w.glob("home/devtask-trees/*/i-*/*"),
		w.glob("*/.git/devtask/leases/*"), w.glob("*/.git/worktrees/devtask-*"))
	for _, left := range leftovers {
		require.Equal(w.t, ".parked", filepath.Base(left), "%s was left behind", left)
	}
}

// needs skips a test on a machine without a program; in CI that is a failure.
func needs(t *testing.T, programs ...string) {
	t.Helper()
	slow(t)
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			require.Empty(t, os.Getenv("REQUIRE_TOOLS"), "%s is missing", program)
			t.Skipf("%s is not installed", program)
		}
	}
}

func linuxOnly(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("this needs Linux")
	}
}

// in makes the calls that follow in another folder of the world.
func (w *world) in(folder string) { w.checkout, w.dir = w.Path(folder), w.Path(folder) }

// makeTask gives the world the found task t, which runs a script.
func (w *world) makeTask(script string) {
	w.write("Makefile", "t other:\n\t@sh t.sh\n")
	w.write("t.sh", script)
}

// beforeGit has every later git command run a script first, with git's arguments.
func (w *world) beforeGit(script string) {
	w.t.Helper()
	git, err := exec.LookPath("git")
	require.NoError(w.t, err)
	w.Write(w.Path("bin/git"), fmt.Sprintf("#!/bin/sh\n%s\nexec '%s' \"$@\"\n", script, git))
}

// useGo shares the machine's build cache, since an empty one is slow.
func (w *world) useGo() (cache string) {
	w.t.Helper()
	slow(w.t)
	out, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(w.t, err)
	cache = strings.TrimSpace(string(out))
	w.setenv("GOCACHE="+cache, "GOTOOLCHAIN=local", "GOPROXY=off")
	w.Write(w.Path("home/.config/go/telemetry/mode"), "off") // or it leaves a child behind
	return cache
}

// mountDisk mounts a file system at a folder of the world, or skips the test.
func (w *world) mountDisk(t *testing.T, rel string, args ...string) {
	t.Helper()
	linuxOnly(t)
	slow(t)
	require.NoError(t, os.MkdirAll(w.Path(rel), 0o755))
	if out, err := exec.Command("mount", append(args, w.Path(rel))...).CombinedOutput(); err != nil {
		t.Skipf("this needs the right to mount: %s", out)
	}
	t.Cleanup(func() { _ = exec.Command("umount", "-l", w.Path(rel)).Run() })
}

// timesRun counts the lines that tasks have added to $SANDBOX/ran.
func (w *world) timesRun() int { return strings.Count(w.read(w.Path("ran")), "\n") }

// awaitEnd waits until no process of the world is left, and requires that nothing else is.
func (w *world) awaitEnd() {
	w.t.Helper()
	require.Eventually(w.t, func() bool { return len(w.processes()) == 0 }, patience, 5*time.Millisecond)
	w.requireTidy()
}

const cachedTrees = "home/devtask-trees/*/*/.parked"

// stack makes four commits on top of the tag start. The file n holds the number of each.
const stack = "git commit -qm base; git tag start; " +
	"for n in 1 2 3 4; do echo $n > n; git add n; git commit -qm \"step $n\"; done"

// tick returns when the file system's clock has moved, so that no two steps share a time.
const tick = `touch ../before; until test -n "$(touch ../after; find ../after -newer ../before)"; do :; done` + "\n"

func jailedWorld(t *testing.T, config string) *world {
	t.Helper()
	if err := jail.Available(); err != nil {
		t.Skip(err)
	}
	return newWorld(t, config)
}
