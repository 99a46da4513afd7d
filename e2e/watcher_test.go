package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"devtask/internal/jail"

	"github.com/stretchr/testify/require"
)

// watchedWorld has run in a mirror, and its watcher knows the checkout and the cached tree.
func watchedWorld(t *testing.T) *world {
	t.Helper()
	linuxOnly(t)
	w := newWorld(t, "")
	w.countAsLarge()
	w.sh("mkdir -p node_modules/dep/lib; echo 0 > node_modules/dep/lib/f")
	w.runUntilWatched("sub", "node_modules")
	return w
}

func (w *world) awaitNoWatcher() {
	w.t.Helper()
	require.Eventually(w.t, func() bool { return len(w.watchers()) == 0 }, patience, 10*time.Millisecond)
}

func TestOnlyALargeCheckoutGetsAWatcher(t *testing.T) {
	linuxOnly(t)
	slow(t)
	w := newWorld(t, "")
	w.program = binary
	w.mirrored("true")
	require.Empty(t, w.watchers())

	w.sh("mkdir -p node_modules/dep; cd node_modules/dep; seq 10000 | xargs touch")
	w.mirrored("true", "--no-watcher")
	w.config("watcher: false")
	w.mirrored("true")
	w.config("watcher: true")
	w.setenv("CI=true")
	w.mirrored("true")
	require.Empty(t, w.watchers())

	w.setenv("CI=false")
	w.mirrored("true")
	require.Len(t, w.watchers(), 1)
	w.devtask(0, "sweep", "--pool")
	w.awaitNoWatcher()
}

func TestAWatcherEndsWithItsRepository(t *testing.T) {
	w := watchedWorld(t)
	require.NotEmpty(t, w.watchers())
	w.sh("rm -rf .git")
	w.awaitNoWatcher()
}

func TestPropertyARunSeesEveryEditWhateverBecomesOfTheWatcher(t *testing.T) {
	slow(t)
	w := watchedWorld(t)
	random := rand.New(rand.NewPCG(1, 0))
	const show = "cat sub/c.txt node_modules/dep/lib/f; ls -R sub node_modules"
	for step := range 24 {
		signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGCONT, syscall.SIGCONT}[random.IntN(4)]
		for _, pid := range w.watchers() {
			_ = syscall.Kill(pid, signal) // it may have lost the race to be the watcher
		}
		dir := []string{"sub", "node_modules/dep/lib"}[random.IntN(2)]
		edit := fmt.Sprintf([]string{
			`for f in $(find %s -type f); do echo %d > $f; done`,
			`d=%s; mv $d $d.old; cp -r $d.old $d; rm -r $d.old; touch $d/%d`,
			`mkdir %s/new%d`,
		}[random.IntN(3)], dir, step)
		if random.IntN(3) == 0 { // what a process leaves in the cached tree must go too
			w.Sh(w.glob(cachedTrees)[0]+"/tree", edit)
		} else {
			w.sh(edit)
		}
		require.Equal(t, w.sh(show), w.mirrored(show), "%s, after %v", edit, signal)
	}
}

func TestAWriteThroughAHardLinkIsSavedWithAWatcher(t *testing.T) {
	w := watchedWorld(t)
	run := w.script(0, `ln sub/c.txt "$SANDBOX/link"; echo more >> "$SANDBOX/link"; rm "$SANDBOX/link"`, "--mirror")
	require.Equal(t, "M sub/c.txt", w.changes(run))

	w.sh("mkdir new; ln sub/c.txt new/link; echo mine > new/link")
	require.Equal(t, "mine", w.mirrored("cat sub/c.txt"))
}

func TestAnEditThroughAnIgnoredHardLinkIsSeenWithAWatcher(t *testing.T) {
	w := watchedWorld(t)
	w.sh("mkdir build")
	w.runUntilWatched("sub")
	w.sh("ln sub/c.txt build/link; echo mine > build/link")
	require.Equal(t, "mine", w.mirrored("cat sub/c.txt"))
	w.requireTidy()
}

func TestOnlyItsUserCanUseAWatcher(t *testing.T) {
	w := watchedWorld(t)
	if err := jail.Available(); err != nil {
		t.Skip(err)
	}
	info, err := os.Stat(w.checkout + "/.git/devtask/watchers")
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o700), info.Mode().Perm())

	require.Eventually(t, func() bool { return len(w.watchers()) == 1 }, patience, 10*time.Millisecond)
	watchers := w.watchers()
	w.setenv("DEVTASK=" + crashable)
	const stop = `env -i PATH="$PATH" HOME="$HOME" "$DEVTASK" -C "$DEVTASK_CHECKOUT" sweep --pool || true`
	w.script(0, stop, "--jail", "--mirror")
	require.Equal(t, watchers, w.watchers())
	require.Eventually(t, func() bool { return w.isWatched(w.checkout, "sub") }, patience, 10*time.Millisecond)
}
