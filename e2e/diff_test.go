package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDiffAndLogs(t *testing.T) {
	w := newWorld(t, `tasks: {t: [{name: a, run: 'echo first; printf "\033]0;title\a\n" | tee x'}, `+
		`{name: b, run: 'hold; echo last'}]}`)
	running := w.start("t").await("HOLDING")
	w.start("runs").exits(0).says("running")
	w.start("diff").exits(0).says("still going")
	follower := w.start("logs", "--follow").await("HOLDING")
	w.release()
	running.exits(0)
	require.Equal(t, "first\n\x1b]0;title\a\nHOLDING \nlast\n", follower.finishes(0).stdout.String())
	require.Equal(t, "HOLDING \nlast\n", w.devtask(0, "logs", "b").stdout.String())
	w.devtask(2, "logs", string(w.run(0, "show").ID), "c").says("no stage")
	w.devtask(0, "diff", "--stat").says("x | 1 +")
	w.devtask(0, "diff", "--json").says(`{"path":"x","change":"added"}`)
	w.Sh(w.Path("seed"), `devtask -C "../my project" diff | git apply; test -s x`)
	for command, text := range map[string]string{"diff": `+\x1b]0;title\a`, "logs": "last"} {
		require.NotContains(t, w.terminal(80, 24, command).shows(text).finishes(0).stdout.String(), "\x1b]")
	}
}

func TestDiffOfALiveRunIsWhatASaveWouldKeep(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"clean": nil, "mirror": {"--mirror"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "workspace: {copy: [.env]}")
			w.write(".env", "secret\n")
			running := w.start(slices.Concat([]string{"exec"}, flags, []string{"--", "sh", "-ec", `
				echo committed > own.txt; git add own.txt; git commit -qm own own.txt
				echo '*.tmp' > .gitignore; echo x | tee a.tmp > forced.tmp; git add -f forced.tmp
				echo B > b.txt; rm -r sub; echo file > sub; chmod +x a.txt; git init -q inner; echo n > inner/n.txt
				mkdir locked; echo l > locked/l.txt; mkfifo locked/.gitfifo; chmod 500 locked
				index=$(git rev-parse --git-path index); was=$(cksum < "$index")
				hold; test "$was" = "$(cksum < "$index")"
				test -p locked/.gitfifo; ls -ld locked | grep -q ^dr-x`})...).await("HOLDING")
			objects := w.sh("git count-objects")
			live := w.start("diff").exits(0).says("still going").stdout.String()
			w.start("diff", "--stat").exits(0).says("inner/n.txt", "forced.tmp")
			require.Equal(t, objects, w.sh("git count-objects"))
			require.NotContains(t, live, "secret")
			w.release()
			running.exits(0)
			require.Equal(t, w.devtask(0, "diff").stdout.String(), live)
		})
	}
}

func TestDiffOfTwoResults(t *testing.T) {
	w := newWorld(t, "")
	first := string(w.script(0, "echo one >> a.txt; echo same > same.txt; echo one >> sub/c.txt").ID)
	w.upstream("echo theirs > upstream.txt; echo theirs >> sub/c.txt")
	second := string(w.script(0, "echo two >> a.txt; echo same > same.txt").ID)
	c := w.start("diff", first, second).exits(0).says("-one\n+two\n", "-one\n+theirs\n", "except in sub/c.txt")
	require.NotContains(t, c.output(), "upstream.txt")
	require.NotContains(t, c.output(), "same.txt")
	w.devtask(0, "diff", first, second, "--stat").says("2 files changed")
	w.devtask(0, "diff", first, first).says("are the same")
}

func TestDiffOfALiveJailedRunUsesNoFilter(t *testing.T) {
	w := jailedWorld(t, "")
	w.sh("git config filter.upper.clean 'tr a-z A-Z'")
	running := w.start("exec", "--jail", "--", "sh", "-c",
		"echo '*.txt filter=upper' > .gitattributes; echo lower > new.txt; hold").await("HOLDING")
	w.start("diff").exits(0).says("+lower")
	w.release()
	running.exits(0)
}

func TestALiveDiffRunsNoFilterOfANewSubmodule(t *testing.T) {
	w := newWorld(t, "")
	id := w.detach("exec", "--", "sh", "-ec", `
		git -c protocol.file.allow=always submodule -q add "$SANDBOX/remote.git" lib; cd lib
		git config filter.note.clean 'echo >> "$SANDBOX/ran"; cat'
		attributes=$(git rev-parse --git-path info/attributes); mkdir -p "${attributes%/*}"
		echo '* filter=note' > "$attributes"; touch -t 203001010000 a.txt; hold`)
	viewer := w.start("attach", id).await("HOLDING")
	w.start("diff", id, "--stat").exits(0).says("lib")
	require.NoFileExists(t, w.Path("ran"))
	w.release()
	viewer.exits(0)
	w.awaitEnd()
}
