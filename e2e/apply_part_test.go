package e2e

import (
	"slices"
	"strings"
	"testing"

	"devtask/preserve/apply"

	"github.com/stretchr/testify/require"
)

// answering applies with --patch, and one line of stdin for each word of answers.
func (w *world) answering(code int, answers string, flags ...string) *call {
	w.t.Helper()
	c := w.prepare(slices.Concat([]string{"apply", "--patch"}, flags)...).mayEdit()
	c.cmd.Stdin = strings.NewReader(strings.ReplaceAll(answers, " ", "\r\n"))
	return c.start().exits(code)
}

func TestApplyOnlySomeFiles(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0, `mv a.txt moved.txt; echo task >> sub/c.txt; echo new > 'sub/[id].txt'; echo z > z.txt`)
	w.devtask(2, "apply", "--yes", "--only", "z.txt", "--only", "*.go").says(`"*.go" matches no file`)
	w.devtask(2, "apply", "--yes", "--only", "")

	w.editing("apply", "--yes", "--only", "a.*").says("Still to apply, in 3 files")
	require.Equal(t, "moved.txt", w.sh("ls a.txt moved.txt z.txt 2>/dev/null || true"))
	w.editing("-C", "sub", "apply", "--yes", "--only", "[id].txt")
	require.False(t, w.latestResult().Applied)
	w.devtask(0, "runs").says("partly applied")
	w.devtask(0, "show").says("Still to apply: sub/c.txt, z.txt")

	w.write("sub/[id].txt", "reworked\n")
	w.editing("apply", "--yes").says("they stay as they are: sub/[id].txt")
	require.Equal(t, "reworked\nz", w.sh("cat sub/?id?.txt z.txt"))
	require.True(t, w.latestResult().Applied)

	w.editing("apply", "--undo").says("To go further back")
	require.Equal(t, []string{"sub/c.txt", "z.txt"}, w.latestResult().Left)
	w.sh("rm sub/?id?.txt") // a part that was taken out by hand is passed over
	w.editing("apply", "--undo", string(run.ID)).says("a.txt, moved.txt")
	require.Empty(t, w.latestResult().Left)
	require.False(t, w.latestResult().Applied)
}

func TestApplyPicksHunks(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`printf %s "$(seq 30)" > long.txt`)
	w.script(0, `sed -i.bak 's/^2$/two\nmore/; s/^15$/fifteen/; s/^30$/thirty/' long.txt; rm long.txt.bak
		chmod +x b.txt; printf 'a\0b' > data.bin; printf '\033]0;title\a\n' > new.txt`, "--from", "work")
	w.answering(4, "n n d n").says("nothing was chosen", "mode 100644 to 100755", "data.bin (added, binary)")

	c := w.answering(0, "n y ? n y y n").says("leave this and the rest of the file", `\x1b]0;title`)
	require.NotContains(t, c.output(), "\x1b")
	require.Equal(t, "fifteen\nthirty", w.sh("grep '[a-z]' long.txt"))
	require.Equal(t, []string{"b.txt", "long.txt", "new.txt"}, w.latestResult().Left)

	w.sh("sed -i.bak s/fifteen/mine/ long.txt")
	c = w.answering(0, "a", "--only", "long.txt").says("(1/3)")
	require.NotContains(t, c.output(), "fifteen")
	require.Equal(t, w.sh(`seq 30 | sed 's/^2$/two\nmore/; s/^15$/mine/; s/^30$/thirty/'`), w.read("long.txt"))
	require.Equal(t, []string{"b.txt", "new.txt"}, w.latestResult().Left)
	w.editing("apply", "--undo")
	require.Equal(t, "mine\nthirty", w.sh("grep '[a-z]' long.txt"))
}

func TestApplyWritesConflicts(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`printf 'a\0' > data.bin; echo old > up.rot; echo '*.rot filter=rot' > .gitattributes
		git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'`)
	w.script(0, `for f in a.txt data.bin up.rot sub/c.txt place clean.txt; do echo task >> $f; done; rm b.txt`,
		"--from", "work")
	w.sh(`for f in a.txt b.txt data.bin up.rot; do echo mine >> $f; done; rm sub/c.txt; mkdir place; echo x > place/x`)
	const contents = "cat b.txt up.rot place/x; cksum data.bin .git/index; ls sub"
	before, mine := w.sh(contents), w.read("a.txt")
	w.devtask(4, "apply", "--yes").says("--conflicts", "--only", "--patch")

	c := w.prepare("apply", "--yes", "--conflicts", "--json").mayEdit().start().exits(1)
	done := decodeLines[apply.Report](c)[0]
	require.Equal(t, []string{"a.txt", "clean.txt"}, done.Files)
	require.Equal(t, []string{"a.txt"}, done.Conflicts)
	require.Equal(t, []string{"b.txt", "data.bin", "place", "sub/c.txt", "up.rot"}, done.Skipped)
	require.Equal(t, append([]string{"a.txt"}, done.Skipped...), w.latestResult().Left)
	marked := w.read("a.txt")
	require.Contains(t, marked, "9\n<<<<<<< yours\nmine\n=======\ntask\n>>>>>>> run "+string(done.Run)+"\n")
	require.Equal(t, before, w.sh(contents))

	w.devtask(1, "apply", "--yes", "--conflicts").says("Markers cannot show")
	require.Equal(t, marked, w.read("a.txt"))
	w.editing("apply", "--undo")
	require.Equal(t, mine, w.read("a.txt"))
}

func TestMarkersCountAsLeftUntilTheyAreGone(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "echo task >> a.txt")
	w.sh("echo mine >> a.txt")
	w.prepare("apply", "--yes", "--conflicts").mayEdit().start().exits(1)
	w.devtask(1, "apply", "--yes").says("Resolve the conflict markers")
	w.devtask(1, "apply", "--yes", "--conflicts", "--only", "a.txt")
	require.False(t, w.latestResult().Applied)
	w.write("a.txt", "resolved\n")
	w.devtask(0, "apply", "--yes").says("--conflicts --only FILE")
	require.True(t, w.latestResult().Applied)

	w.devtask(4, "apply", "--yes", "--only", "a.txt").says("conflicts with your files")
	w.prepare("apply", "--yes", "--conflicts", "--only", "a.txt").mayEdit().start().exits(1)
	require.Contains(t, w.read("a.txt"), "task\n>>>>>>>")
}

func TestApplyWarnsOfTheRunThatAResultBeganOn(t *testing.T) {
	w := newWorld(t, "")
	first := w.script(0, "echo one > one.txt")
	second := w.script(0, "echo two > two.txt", "--from", first.Result.Branch)
	w.editing("apply", "--yes").says("which your checkout lacks", "devtask apply "+string(first.ID))
	w.editing("apply", "--undo")
	w.editing("apply", "--yes", string(first.ID))
	require.NotContains(t, w.editing("apply", "--yes", string(second.ID)).output(), "lacks")
}

func TestAPartThatWasRevertedWithGitIsMergedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		// beforeRun and beforeApply are the user's edits, and exit is that of the first apply.
		beforeRun, beforeApply string
		exit                   int
	}{
		"with the edit that the run began on": {"echo mine >> a.txt", "true", 0},
		"with its markers":                    {"true", "echo mine >> a.txt; git commit -qm mine a.txt", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh(c.beforeRun)
			w.script(0, "echo task >> a.txt", "--from", "work")
			w.sh(c.beforeApply)
			w.prepare("apply", "--yes", "--only", "a.txt", "--conflicts").mayEdit().start().exits(c.exit)
			w.sh("git checkout -q a.txt")
			w.prepare("apply", "--yes", "--conflicts").mayEdit().start().exits(1).says("Resolve the conflict markers")
			require.Contains(t, w.read("a.txt"), "task\n>>>>>>>")
			require.False(t, w.latestResult().Applied)
		})
	}
}

func TestApplyDoesNotSayThatAReworkedFileHasTheResult(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "echo task >> a.txt")
	w.editing("apply", "--yes", "--only", "a.txt")
	w.sh("echo reworked > a.txt; git commit -qm reworked a.txt")
	c := w.devtask(0, "apply", "--yes", "--conflicts").says("they stay as they are: a.txt")
	require.NotContains(t, c.output(), "already has")
}
