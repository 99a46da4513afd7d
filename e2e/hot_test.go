package e2e

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// hotWorld has a task that evaluates the lines which tell sends it, and answers each with a numbered line.
func hotWorld(t *testing.T) (w *world, tell func(c *call, script string)) {
	w = newWorld(t, `
tasks:
  t:
    hot: true
    run: |
      exec 3<> "$SANDBOX/orders" # with a writer of its own, it never reads an end of file
      echo READY
      while read -r n line <&3; do eval "$line"; echo "DONE $n."; done
`)
	w.sh(`mkfifo "$SANDBOX/orders"; printf '.env*\nout\n' >> .gitignore`)
	count := ""
	return w, func(c *call, script string) {
		t.Helper()
		count += "x"
		w.Write(w.Path("order"), count+" "+script+"\n")
		w.sh(`cat "$SANDBOX/order" > "$SANDBOX/orders"`)
		c.await("DONE " + count + ".")
	}
}

func until(condition string) string { return "until " + condition + "; do sleep 0.02; done" }

func TestAHotRunGetsEveryKindOfSave(t *testing.T) {
	w, tell := hotWorld(t)
	w.sh(`mkdir dir; echo 1 > dir/f; echo 1 > gone; echo 1 > old; echo 1 > tool; echo A=1 > .env
		git add -A; git commit -qm more`)
	c := w.start("t").await("READY")
	c.userDoes(`echo saved > b.txt; rm gone; mv old renamed; chmod +x tool; rm -r dir; echo file > dir
		mkdir -p new/deep; echo "$PWD/x" > new/deep/f; echo A=2 > .env`)
	tell(c, until(`grep -qs saved b.txt && [ ! -e gone ] && [ ! -e old ] && [ -f renamed ] && [ -x tool ] && `+
		`[ -f dir ] && grep -qsx "$PWD/x" new/deep/f && grep -q A=2 .env`))
	c.userDoes(`echo B=1 > .env.local`)
	tell(c, until(`[ -f .env.local ]`))
	require.Empty(t, w.start("diff").exits(0).stdout.String())
	id := string(w.start("show", "--json").exits(0).record().ID)
	require.Nil(t, w.start("exec", "--json", "--after", id, "--", "grep", "saved", "b.txt").exits(0).record().Result)
	c.userDoes(`git add -A; git commit -qm saves; git checkout -q HEAD~`)
	tell(c, until(`[ -f gone ] && [ -f dir/f ] && [ ! -e new ]`)+"; echo built > out")
	c.userDoes(`echo last > b.txt`)
	tell(c, until(`grep -q last b.txt`))
	c.signal(syscall.SIGINT).finishes(130).says("on a hot mirror of your work, with")

	run := w.run(0, "show", id)
	require.Nil(t, run.Result)
	require.Equal(t, []string{"out"}, run.Outputs.Made)
	require.True(t, run.Base.Snapshot)
	w.sh(`git checkout -q b.txt; rm .env.local`)
	next := w.script(0, `git diff --quiet && [ ! -e out ] && [ ! -e .env.local ] && [ ! -e renamed ] && grep A=2 .env`,
		"--mirror")
	require.Equal(t, "warm", warmth(next))
}

func TestAHotRunKeepsWhatItsTaskWrote(t *testing.T) {
	w, tell := hotWorld(t)
	w.sh(`mkdir linked "$SANDBOX/elsewhere"; echo 1 > linked/f`)
	c := w.start("t").await("READY")
	tell(c, `echo mine > b.txt; rm -r linked; ln -s "$SANDBOX/elsewhere" linked`)
	c.userDoes(`echo saved > b.txt; echo 2 > linked/f; echo new > added; echo new > dropped`)
	tell(c, until(`grep -q saved b.txt && [ -f added ] && [ -f dropped ] && [ -f linked/f ]`)+
		"; echo task >> b.txt; echo task >> added; rm dropped")
	w.sh(`echo 'x exit 0' > "$SANDBOX/orders"`)
	c.finishes(0).says("replaced what the task had written to b.txt")

	run := w.run(0, "show")
	require.Empty(t, w.sh(`ls "$SANDBOX/elsewhere"`))
	require.Equal(t, "mine", w.sh("cat '"+run.Dir+"'/overwritten/*/b.txt"))
	require.Equal(t, 3, run.Result.Files)
	w.editing("apply", "--yes").exits(0)
	require.Equal(t, "saved\ntask\nnew\ntask\n2", w.sh("cat b.txt added linked/f; [ ! -e dropped ]"))
}

func TestASweepLeavesSavesOutOfAKilledHotRun(t *testing.T) {
	w, tell := hotWorld(t)
	c := w.start("t").await("READY")
	c.userDoes(`echo saved > b.txt; echo A=1 > .env`)
	tell(c, until(`grep -q saved b.txt && [ -f .env ]`)+"; echo task > made")
	c.signal(syscall.SIGKILL).end()
	w.devtask(0, "sweep")
	run := w.run(0, "show")
	require.Equal(t, 1, run.Result.Files)
	require.Nil(t, run.Outputs)
	require.Equal(t, 2, run.Base.Saves)
}

func TestAHotRunGetsSavesInSubmodulesAndFromBeforeItWatches(t *testing.T) {
	w, tell := hotWorld(t)
	w.sh(`git init -q ../lib; cd ../lib; echo 1 > f; git add f; git commit -qm f; cd - >/dev/null
		git -c protocol.file.allow=always submodule -q add "$SANDBOX/lib" lib; git commit -qm lib; echo 1 > gone`)
	w.beforeGit(`case " $* " in *" commit-tree "*) if mkdir "$SANDBOX/once" 2>/dev/null; then
		echo early > '` + w.checkout + `/b.txt'; rm '` + w.checkout + `/gone'; fi; esac`)
	c := w.prepare("t").mayEdit().start().await("READY")
	tell(c, `grep -q early b.txt && [ ! -e gone ] && echo CAUGHT UP`)
	c.says("CAUGHT UP")
	w.sh(`echo 2 > lib/f; echo new > lib/g`)
	tell(c, until(`grep -q 2 lib/f && [ -f lib/g ]`))
	c.signal(syscall.SIGINT).exits(130)
	require.Nil(t, w.run(0, "show").Result)
}

func TestWhichRunsAreHot(t *testing.T) {
	w := newWorld(t, "tasks: {t: {run: 'true', hot: true}, plain: 'true', serve: {hot: false}}")
	w.write("Makefile", "dev:\n\t@true\nui:\n\tvite\nbundle:\n\tvite build\nunit:\n\tvitest\nserve:\n\t@true\n")
	for _, call := range [][]string{{"t"}, {"dev"}, {"ui"}, {"plain", "--hot"}, {"bundle", "dev"}} {
		w.devtask(0, append(call, "--dry-run")...).says("hot mirror")
	}
	for _, call := range [][]string{
		{"bundle"}, {"unit"}, {"serve"}, {"dev", "--hot=false"}, {"dev", "--from", "HEAD"}, {"t", "--from", "HEAD"},
		{"t", "--hot", "-i"},
	} {
		require.NotContains(t, w.devtask(0, append(call, "--dry-run")...).output(), "hot mirror", call)
	}
	for _, flag := range []string{"--from=HEAD", "--watch", "--each=HEAD", "--no-mirror"} {
		w.devtask(2, "plain", "--hot", flag).says("a hot run")
	}
	w.devtask(0, "list").says("work, hot")
}

func TestTasksInPlaceRunSideBySideWhenAsked(t *testing.T) {
	w := newWorld(t, `
tasks:
  a: echo > "$SANDBOX/meet"
  b: cat "$SANDBOX/meet"
  c: mkdir "$SANDBOX/first"
  d: rmdir "$SANDBOX/first"
`)
	w.sh(`mkfifo "$SANDBOX/meet"`)
	w.devtask(0, "-p", "-i", "a", "b")
	w.devtask(0, "-i", "c", "d")
}

func TestAResumeDoesNotCountTheSavesOfTheRunBeforeIt(t *testing.T) {
	w, tell := hotWorld(t)
	c := w.start("t").await("READY")
	c.userDoes(`echo saved > b.txt`)
	tell(c, until(`grep -q saved b.txt`))
	c.signal(syscall.SIGINT).finishes(130).says("saved meanwhile")
	c = w.start("resume").await("READY")
	c.signal(syscall.SIGINT).finishes(130)
	require.NotContains(t, c.output(), "saved meanwhile")
}

func TestAKillWhileASaveIsCopiedLosesNothingOfTheTasks(t *testing.T) {
	t.Parallel()
	for _, to := range []string{"pending", "my-project", "copied"} {
		t.Run(to, func(t *testing.T) {
			w, tell := hotWorld(t)
			c := w.prepare("t").mayEdit().crashingAt(0)
			c.cmd.Env = append(c.cmd.Env, "CRASH_AT=before a save is moved to "+to)
			tell(c.start().await("READY"), "echo mine > b.txt")
			w.sh("echo saved > b.txt")
			c.end()
			w.devtask(0, "sweep")
			if run := w.run(0, "show"); to == "copied" {
				require.False(t, run.HasChanges())
				require.Equal(t, "mine", w.sh("cat '"+run.Dir+"'/overwritten/*/b.txt"))
			} else {
				w.devtask(0, "diff").says("+mine")
			}
		})
	}
}

func TestAHotRunThatGotSavesIsNotAppliedUnasked(t *testing.T) {
	w, tell := hotWorld(t)
	c := w.start("t", "--apply").await("READY")
	c.userDoes(`echo saved > b.txt`)
	tell(c, until(`grep -q saved b.txt`)+"; echo task > made")
	w.sh(`echo 'x exit 0' > "$SANDBOX/orders"`)
	c.finishes(4).says("you saved files while it ran")
	w.sh("[ ! -e made ]")
}
