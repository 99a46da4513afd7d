package e2e

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
)

func TestWatch(t *testing.T) {
	w := newWorld(t, `tasks: {t: 'echo "saw $(cat b.txt new/deep/* 2>/dev/null | xargs)."; `+
		`echo $DEVTASK_RUN_ID > made; ! grep -q slow b.txt || hold'}`)
	w.sh("mkdir build")
	c := w.start("t", "--watch").await("saw b unstaged.").await("Watching")
	c.userDoes("touch build/x x.log .b.txt.swp; echo renamed > ../tmp; mv ../tmp b.txt")
	c.await("saw renamed.").awaitCount("Watching", 2)
	c.userDoes("mkdir -p new/deep; echo 1 > new/deep/f")
	c.await("saw renamed 1.")
	c.userDoes("echo 2 > new/deep/f")
	c.await("saw renamed 2.")
	c.userDoes("echo slow > b.txt")
	c.await("HOLDING")
	c.userDoes("echo 'tasks: [' >> devtask.yaml")
	c.await("you saved a file").await("not valid YAML")
	c.userDoes(`echo 'tasks: {t: echo fixed config}' > devtask.yaml`)
	c.await("fixed config").await("t passed").signal(syscall.SIGINT).finishes(130)

	require.Len(t, w.devtask(0, "runs", "--json").records(), 1)
	require.Empty(t, w.branches())
	require.GreaterOrEqual(t, len(strings.Split(w.sh("git reflog refs/devtask/watch/t"), "\n")), 5,
		"no round's result may be lost")
}

func TestWatchOnTheScreen(t *testing.T) {
	w := newWorld(t, "tasks: {t: cat b.txt}")
	s := w.terminal(80, 24, "t", "--watch").shows("unstaged", "Watching")
	s.userDoes("echo saved > b.txt")
	s.shows("┃saved", "t passed", "Watching").press("q").finishes(130)
}

func TestWatchDoesNotFollowItsOwnApply(t *testing.T) {
	w := newWorld(t, `
tasks:
  grow: {run: "echo again >> grown.txt; echo saw $(cat note.txt)"}
`)
	w.write("note.txt", "one")
	w.beforeGit(`case " $* " in *" config "*) : > "$SANDBOX/asked"; esac`)
	c := w.prepare("grow", "--watch", "--apply").mayEdit().start().await("Watching for saves")
	// Each look reads git's config at most twice, so by the third time one has judged the apply.
	for range 3 {
		w.sh(`rm -f "$SANDBOX/asked"; touch .note.txt.swp; rm .note.txt.swp`)
		require.Eventually(t, func() bool { return disk.Exists(w.Path("asked")) }, patience, 5*time.Millisecond)
	}
	require.Equal(t, "again", w.sh("cat grown.txt"))
	require.Equal(t, 1, strings.Count(c.output(), "▸ grow"), "only a save starts a round")

	// This save may fall into the watcher's last look, and then rightly start two rounds.
	w.write("note.txt", "two")
	c.await("saw two").awaitCount("Watching for saves", 2).signal(syscall.SIGINT).exits(130)
	require.Contains(t, w.sh("cat grown.txt"), "again\nagain")
}

func TestWatchRunsNoRoundWithoutItsGuards(t *testing.T) {
	w := newWorld(t, "tasks: {t: {scope: sub, run: 'true'}}")
	c := w.start("t", "--watch").await("Watching for saves")
	c.userDoes(`echo 'tasks: {t: touch "$SANDBOX/ran"}' > devtask.yaml`)
	c.await("has lost its jail, scope or repo").signal(syscall.SIGINT).end()
	require.NoFileExists(t, w.Path("ran"))
}

func TestWatchPollsWhenInotifyHasRunOut(t *testing.T) {
	linuxOnly(t)
	needs(t, "unshare")
	if out, err := exec.Command("unshare", "-Ur", "true").CombinedOutput(); err != nil {
		t.Skipf("this needs a user namespace, for limits of its own: %s", out)
	}
	for name, limit := range map[string]string{
		"no watches":       "0 > /proc/sys/user/max_inotify_watches",
		"no instances":     "0 > /proc/sys/user/max_inotify_instances",
		"no watches later": "2 > /proc/sys/user/max_inotify_watches",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `tasks: {t: 'echo "saw $(cat new/f 2>/dev/null)."'}`)
			w.program = "unshare"
			c := w.start("-Ur", "sh", "-ec", "echo "+limit+"; exec devtask t --watch").await("saw .").await("Watching")
			c.userDoes("mkdir new; echo 1 > new/f")
			c.await("saw 1.")
			c.userDoes("echo 2 > new/f; echo 'tasks: {t: cat new/f; hold}' > devtask.yaml")
			c.await("HOLDING")
			w.program = binary
			w.start("stop", string(w.start("runs", "--json").exits(0).records()[0].ID)).exits(0)
			c.end()
		})
	}
}

func TestWatchSeesDotenvFiles(t *testing.T) {
	const config = `
dotenv: [shared.log]
tasks:
  dep: {dotenv: [dep.log], run: 'echo "dep saw $D."'}
  t: {deps: [dep], dotenv: [link.log], run: 'echo "t saw $A$B$C."'}
`
	for _, flag := range []string{"--mirror=true", "--mirror=false"} {
		t.Run(flag, func(t *testing.T) {
			w := newWorld(t, config)
			w.sh("echo A=1 > shared.log; : > ../outside; ln -s ../outside link.log")
			c := w.start("t", "--watch", flag).await("t saw 1.")
			for _, step := range []struct{ edit, shown string }{
				{"echo A=2 > shared.log", "t saw 2."},
				{"echo B=3 > ../outside", "t saw 23."},
				{"echo D=4 > dep.log", "dep saw 4."},
				{"rm shared.log", "t saw 3."},
				{`echo 'C="' > new.log; sed -i.log 's/link.log/&, new.log/' devtask.yaml`, "new.log:1"},
				{"echo C=5 > new.log", "t saw 35."},
			} {
				c.userDoes(step.edit)
				c.await(step.shown)
			}
			c.signal(syscall.SIGINT).finishes(130)
		})
	}
}
