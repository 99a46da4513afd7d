package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const editsTwoFiles = `seq 9 | sed s/^9$/task/ | tee a.txt > z.txt`

// worldWithResult has a run that changes the last lines of a.txt and z.txt.
func worldWithResult(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, "")
	w.sh("seq 9 > z.txt")
	w.script(0, editsTwoFiles, "--from", "work")
	return w
}

func TestApplyKeepsWhatAFilterHides(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`git config filter.strip.clean 'sed /^OUTPUT/d'; printf '*.nb filter=strip\n*.txt text=auto\n' > .gitattributes
		{ echo OUTPUT; seq 9; } | tee edited.nb > deleted.nb; chmod 640 *.nb; git add .gitattributes *.nb`)
	run := w.script(0, `echo task | tee -a a.txt >> edited.nb; rm deleted.nb`, "--from", "work")
	w.sh(`seq 9 | while read -r n; do printf '%s\r\n' $n; done > a.txt`)
	before := w.Fingerprint(w.checkout)
	c := w.editing("apply", "--yes").says("A git filter hid part of deleted.nb, edited.nb, and")
	require.Equal(t, "2", w.Sh(run.Dir, "grep -rl OUTPUT . | grep -c nb"))
	lines := strings.Split(strings.TrimSpace(c.stdout.String()), "\n")
	w.Sh("/", lines[len(lines)-1])
	require.Equal(t, before, w.Fingerprint(w.checkout))
}

func TestApplyWritesByTheAttributesThatItBrings(t *testing.T) {
	w := newWorld(t, "")
	w.write("bin/shout", "#!/bin/sh\ntr a-z A-Z\n")
	w.sh("echo '*.txt -text' > .gitattributes; git config filter.shout.smudge bin/shout")
	w.script(0, `echo '*.new eol=crlf filter=shout' > .gitattributes; echo x > sub/x.new`, "--from", "work")
	w.editing("apply", "--yes")
	require.Equal(t, "X\r\n", w.read("sub/x.new"))
}

func TestApplyHonoursBuiltInMergeAttributes(t *testing.T) {
	const file = `'sub/f [1]*"\'`
	w := newWorld(t, "")
	w.sh("seq 9 > " + file)
	w.script(0, "echo task >> "+file, "--from", "work")
	w.sh("{ echo mine; seq 9; } > " + file)
	for _, attribute := range []string{"-merge", "binary", "merge=binary"} {
		w.sh("echo 'f* " + attribute + "' > .gitattributes")
		w.devtask(4, "apply", "--yes").says("conflicts with your files")
	}
	w.sh("echo 'f* merge=union' > .gitattributes; git config merge.union.driver true; echo late >> " + file)
	w.devtask(4, "apply", "--yes").says("conflicts with your files")
	w.sh("git config --remove-section merge.union")
	w.editing("apply", "--yes")
	require.Equal(t, "late\ntask", w.sh("tail -n 2 "+file))
}

func TestApplyWarnsOfALargeSnapshot(t *testing.T) {
	w := worldWithResult(t)
	w.sh("dd if=/dev/null of=large bs=1048576 seek=101")
	w.editing("apply", "--yes").says("The snapshot holds", "large (")
}

func TestApplyLeavesTheCallersFolder(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "rm -r sub")
	before := w.Fingerprint(w.checkout)
	w.dir = w.checkout + "/sub"
	w.editing("apply", "--yes")
	w.editing("apply", "--undo")
	require.Equal(t, before, w.Fingerprint(w.checkout))
}

func TestApplyMergesBesideLaterEdits(t *testing.T) {
	w := newWorld(t, "")
	w.upstream("touch ahead")
	w.script(0, `sed -i.log 's/^1$/task/' a.txt; rm sub/c.txt; printf '\0' > new.bin; ln -s a.txt link`)
	w.sh(`sed -i.log 's/^3$/mine/' a.txt; chmod 600 a.txt`)
	w.devtask(4, "apply").says("This edits your checkout", "--yes")
	w.terminal(80, 24, "apply").shows("This edits your checkout", "[y/N]").press(enter).finishes(4)

	before := w.Fingerprint(w.checkout)
	c := w.editing("apply", "--yes").says("4 files")
	require.True(t, strings.HasPrefix(w.read("a.txt"), "task\n2\nmine\n"))
	require.NoFileExists(t, w.checkout+"/ahead", "only the task's own changes are applied")
	after := w.Fingerprint(w.checkout)
	require.Contains(t, after["/a.txt"], "-rw-------")
	for _, kept := range []string{"refs", w.checkout + "/.git/index", "/b.txt"} {
		require.Equal(t, before[kept], after[kept], kept)
	}
	w.devtask(0, "apply", "--yes").says("already has")

	lines := strings.Split(strings.TrimSpace(c.stdout.String()), "\n")
	w.Sh(w.Dir, lines[len(lines)-1]+"; chmod 600 'my project/a.txt'")
	require.Equal(t, before, w.Fingerprint(w.checkout), "the printed command must take it back")
	w.terminal(80, 24, "apply").shows("[y/N]").press("y" + enter).exits(0)
	require.FileExists(t, w.checkout+"/new.bin")
}

func TestApplyIsAllOrNothing(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ task, user, path string }{
		"same line":           {"echo task > b.txt", "true", "b.txt"},
		"deleted by the user": {"echo task >> a.txt", "rm a.txt", "a.txt"},
		"untracked file":      {"echo task > untracked.txt", "true", "untracked.txt"},
		"ignored file":        {"echo task > ignored.log; git add -f ignored.log", "true", "ignored.log"},
		"ignored folder":      {"touch build", "mkdir build; touch build/mine", "build"},
		"ignored symlink":     {"mkdir x.log; touch x.log/f; git add -f x.log", "ln -s ../home x.log", "x.log/f"},
		"submodule by a file": {"rm -rf dep; touch dep", "true", "dep"},
		"submodule by files":  {"git rm -q --cached dep; touch dep/new; git add dep", "true", "dep/new"},
		"read-only folder":    {"touch sub/new", "chmod 555 sub", "sub/new"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.upstream("git clone -q ../remote.git dep")
			w.sh("git pull -q; git clone -q ../remote.git dep; git -C dep checkout -q HEAD~; touch dep/mine.log")
			w.Unprivileged()
			w.script(0, "touch 0-first z-last; "+tc.task)
			w.sh(tc.user)
			w.devtask(4, "apply", "--yes").says("nothing was applied", tc.path)
		})
	}
}

func TestAnApplyThatFailsHalfwayIsRolledBack(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "echo task >> a.txt; mkdir d; touch d/new; echo z > z.dat")
	w.write(".git/info/attributes", "*.dat filter=strict")
	w.sh("git config filter.strict.smudge false; git config filter.strict.clean cat; " +
		"git config filter.strict.required true")
	w.devtask(3, "apply", "--yes").says("nothing was applied")
}

func TestBreakingTheGlass(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(1, "touch x; false")
	w.devtask(4, "apply", "--yes").says("--break-glass")
	w.devtask(4, "apply", "--yes", "--break-glass", " ")
	w.devtask(4, "apply", "--break-glass", "no terminal to confirm on")
	audit := w.checkout + "/.git/devtask/audit.jsonl"
	require.NoError(t, os.Mkdir(audit, 0o755))
	w.devtask(3, "apply", "--yes", "--break-glass", "why").says("could not be logged")
	require.NoError(t, os.Remove(audit))
	w.editing("apply", "--yes", "--break-glass", "only a \"flake\"\nreally")
	require.FileExists(t, w.checkout+"/x")
	require.Regexp(t, `^\{"version":1,.*"run":"`+string(run.ID)+`".*"reason":"only a \\"flake\\"\\nreally"\}\n$`,
		w.read(audit))
}

func TestARefusedApplyFlagExitsWithFourAndKeepsTheResult(t *testing.T) {
	w := newWorld(t, "")
	w.sh("echo mine > a.txt")
	run := w.script(4, "echo task > a.txt", "--apply")
	require.Equal(t, record.Pass, run.Status)
	require.Equal(t, record.CodeConflict, run.Error.Code)
	w.sh("git checkout -q a.txt")
	w.editing("apply", "--yes")
	require.Nil(t, w.run(0, "show").Error)
}

func TestApplyFlagWithSeveralTasks(t *testing.T) {
	w := newWorld(t, `
tasks:
  one: {from: work, apply: true, run: echo 1 > one.txt}
  two: {from: work, apply: true, run: echo 2 > two.txt}
  other: {from: work, run: echo 3 > other.txt}
`)
	runs := w.editing("one", "two", "other", "-p", "--json").records()
	require.Len(t, runs, 3)
	require.True(t, runs[0].Result.Applied && runs[1].Result.Applied)
	require.Equal(t, "1\n2", w.sh("test ! -e other.txt; cat one.txt two.txt"))
}
