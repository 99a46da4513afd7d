package e2e

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"devtask/internal/gittest"
	"devtask/internal/text"
)

// seedProperties makes the property tests repeatable and quick, unless the command
// line asks for more, as in: go test ./e2e -run Property -rapid.checks 500 -rapid.seed 0
func seedProperties() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3", "rapid.nofailfile": "true"} {
		_ = flag.Set(name, value) // the command line is parsed later, and wins
	}
}

// fileOperations draws a script. Its few names make the operations collide: a file
// becomes a folder, a folder a symlink, a deleted name comes back.
func fileOperations(t *rapid.T, label string, more ...string) string {
	name := rapid.SampledFrom([]string{"a.txt", "sub", "d", "e f", "-g", "n\nl", "é", "x.log"})
	path := rapid.Custom(func(t *rapid.T) string {
		return text.Quote("./" + strings.Join(rapid.SliceOfN(name, 1, 3).Draw(t, "parts"), "/"))
	})
	operations := append([]string{
		`room; echo one > "$p"`, `room; echo two > "$p"`, `room; printf 'crlf\r\n\0\377' > "$p"`, `room; : > "$p"`,
		`test -L "$p" || echo ONE > "$p"`, `rm -rf "$p"`, `test -L "$p" || chmod +x "$p"`,
		`room; ln -s nowhere "$p"`, `room; mkdir "$p"`, `mv "$p" "$q"`,
	}, more...)
	script := `room() { rm -rf "$p"; d=${p%/*}; ` +
		`while test "$d" != .; do test -d "$d" || rm -f "$d"; d=${d%/*}; done; mkdir -p "${p%/*}"; }` + "\n"
	for range rapid.IntRange(1, 10).Draw(t, label) {
		script += fmt.Sprintf("p=%s q=%s; { %s; } 2>/dev/null || true\n",
			path.Draw(t, "p"), path.Draw(t, "q"), rapid.SampledFrom(operations).Draw(t, "operation"))
	}
	return script
}

func TestPropertyBranchAndPatchGiveBackTheTree(t *testing.T) {
	t.Parallel()
	slow(t)
	rapid.Check(t, func(t *rapid.T) {
		w := makeWorld(t, "", "")
		w.upstream(fileOperations(t, "base") + "touch marker")
		script := fileOperations(t, "task",
			"git add -A", "git add -A; git commit -qm own", `git update-index --skip-worktree "$p"`) + "touch made"

		// The oracle is plain git, in a clone of its own, with the flags taken off.
		oracle := strings.ReplaceAll(script, "--skip-worktree", "--no-skip-worktree")
		want := w.Sh(w.Dir,
			"git clone -q remote.git oracle; cd oracle\n{\n"+oracle+"\n} >/dev/null\ngit add -A; git write-tree")
		require.Equal(t, want, w.sh("git rev-parse "+w.script(0, script).Result.Branch+"^{tree}"))
		patch := w.script(0, script, "--no-auto-commit").Result.Patch
		require.Equal(t, want,
			w.Sh(w.Path("seed"), fmt.Sprintf("git apply --cached --whitespace=nowarn %q; git write-tree", patch)))
	})
}

func TestPropertyAReusedTreeIsLikeAFreshOne(t *testing.T) {
	t.Parallel()
	slow(t)
	rapid.Check(t, func(t *rapid.T) {
		w := makeWorld(t, "", "")
		w.upstream(fileOperations(t, "base") + "touch marker")
		for round := range 2 {
			w.script(0, fileOperations(t, "task",
				`test -L "$p" || chmod 700 "$p"`, `test -L "$p" || chmod g+s,o-r "$p"`,
				`git init -q "$p"`, `room; mkfifo "$p"`, `git update-index --assume-unchanged "$p"`,
				`echo '* text eol=crlf' > .gitattributes; git add -A`, "chmod 711 ."))
			if rapid.Bool().Draw(t, "tampered") {
				w.Sh(w.glob("home/devtask-trees/*/0/.parked/tree")[0], fileOperations(t, "tampering"))
			}
			attributes := rapid.SampledFrom([]string{"", "", "", "echo '*.txt eol=crlf' > .gitattributes\n"}).
				Draw(t, "attributes")
			w.upstream(fileOperations(t, "next") + attributes + fmt.Sprint("echo ", round, " > marker"))

			look := func(flags ...string) (map[string]string, string, string) {
				c := w.start(append(append([]string{"exec", "--json"}, flags...),
					"sh", "-c", "git ls-files -sv; git status --porcelain --ignored; hold")...).await("HOLDING")
				files := gittest.Files(t, w.glob("home/devtask-trees/*/0/my-project")[0])
				w.release()
				run := c.finishes(0).record()
				require.Nil(t, run.Result)
				return files, run.Stages[0].Stdout, warmth(run)
			}
			reusedFiles, reusedIndex, how := look()
			freshFiles, freshIndex, _ := look("--fresh")
			require.Equal(t, freshFiles, reusedFiles)
			require.Equal(t, freshIndex, reusedIndex)
			if attributes == "" {
				require.Equal(t, "warm", how, "the comparison says nothing unless the tree was reused")
			}
		}
	})
}
