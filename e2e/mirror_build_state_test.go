package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// incrementalWorld has a task that takes a state file as proof that its output is current, as tsc does. The user has
// built "old" in place, and a run has then built "new".
func incrementalWorld(t *testing.T, state string) (w *world, build string) {
	t.Helper()
	w = newWorld(t, `
from: work
tasks:
	build: sh build.sh
	read: cat build/out
	generate: cmp -s b.txt `+state+` || { cp b.txt a.txt; cp b.txt `+state+`; }`)
	w.sh(`echo .state >> .gitignore; mkdir -p build node_modules/lib "$(dirname ` + state + `)"
		echo 'cmp -s b.txt ` + state + ` || { cp b.txt build/out; cp b.txt ` + state + `; }' > build.sh
		echo 1 > node_modules/lib/index.js; echo old > b.txt; sh build.sh; echo new > b.txt`)
	return w, string(w.run(0, "build").ID)
}

func TestStateInASharedCacheGoesWithTheOutputs(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]func(w *world, build string){
		"a discard": func(w *world, build string) {
			w.devtask(0, "discard", build)
			w.mirrored("sh build.sh; grep new build/out")
		},
		"a run that is applied": func(w *world, _ string) {
			w.editing("build", "--apply")
			w.sh("grep new build/out")
		},
		"an apply": func(w *world, build string) {
			w.editing("apply", "--outputs", "--yes", build)
			w.sh("grep new build/out; echo old > b.txt; sh build.sh; grep old build/out")
		},
		"a result that is not applied": func(w *world, _ string) {
			w.sh("echo newer > b.txt")
			for range 2 {
				require.NotNil(w.t, w.run(0, "generate").Result)
			}
		},
		"a later run": func(w *world, _ string) { w.mirrored("grep new node_modules/.cache/tool/state") },
	} {
		t.Run(name, func(t *testing.T) { story(incrementalWorld(t, "node_modules/.cache/tool/state")) })
	}
}

func TestACacheIsNoOutputByItself(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir -p node_modules/.cache")
	for _, script := range []string{
		"echo 1 > node_modules/.cache/alone",
		"mkdir -p .turbo/daemon; echo 1 | tee .turbo/turbo-build.log > .turbo/daemon/1.log",
		"mkdir node_modules/.cache/babel-loader; echo 1 | tee node_modules/.cache/babel-loader/x > out.log",
	} {
		summary := w.devtask(0, "exec", "--mirror", "--", "sh", "-c", script).stderr.String()
		require.Contains(t, summary, "passed")
		require.NotRegexp(t, `node_modules|\.turbo`, summary)
	}
	w.mirrored("cat node_modules/.cache/alone node_modules/.cache/babel-loader/x")
}

func TestOutputsGoWhenTheUserRewritesTheirStateFile(t *testing.T) {
	t.Parallel()
	for _, state := range []string{".state/build", "node_modules/.tmp/state", "node_modules/.cache/tsbuildinfo.json"} {
		t.Run(state, func(t *testing.T) {
			w, _ := incrementalWorld(t, state)
			w.sh("echo old | tee b.txt > " + state) // as a build does that has nothing to make for this source
			if !strings.Contains(state, "tsbuildinfo") {
				w.devtask(4, "read").says("older copy of build/out")
				w.run(0, "build")
			}
			require.Equal(t, "old", w.devtask(0, "read").printed())
		})
	}
}

func TestAProgramThatCannotStartInAMirrorIsExplained(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`printf '\177ELF%s\0' "$PWD/data" > tool.log; chmod +x tool.log`)
	w.devtask(3, "exec", "--mirror", "--", "./tool.log").says("tool.log was built for another path")
}

func TestWhatTheUserRebuiltInABoundDirectoryOutdatesTheMirrors(t *testing.T) {
	w := newWorld(t, "")
	w.write("mix.exs", "")
	w.write(".gitignore", "_build\n")
	const build = "mkdir -p _build/dev/lib; cd _build/dev; touch app.tar; cd lib; mkdir -p app/.mix dep; " +
		"touch app/a.beam app/.mix/notes dep/d.beam"
	const list = "cd _build/dev; echo $(find * -type f | sort)"
	const all = "app.tar lib/app/.mix/notes lib/app/a.beam lib/dep/d.beam"
	w.sh(build)
	w.mirrored(build)
	w.sh("echo x > _build/dev/lib/app/.mix/notes")
	require.Equal(t, all, w.mirrored(list))

	w.sh("echo x | tee _build/dev/app.tar > _build/dev/lib/app/a.beam")
	require.Equal(t, "lib/dep/d.beam", w.mirrored(list))
	w.mirrored(build)
	require.Equal(t, all, w.mirrored(list))
}

func TestAnyTaskThatIsAppliedBringsTheArchivesThatItPacks(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.write("pom.xml", "")
	w.write(".gitignore", "target\n")
	w.write("src", "one")
	w.write("Makefile", "target/%.jar: src\n\tmkdir -p target/classes; cp src $@; cp src target/classes/x.jar\n")
	w.mirrored("make target/app.jar target/other.jar")
	w.editing("exec", "--mirror", "--apply", "--", "make", "target/app.jar")
	require.Equal(t, "target/app.jar", strings.TrimSpace(w.sh("find target -type f")))
}

func TestAnEditOfTheSameSizeIsNotInTheSecondOfTheLastBuild(t *testing.T) {
	w := newWorld(t, "")
	w.write("mix.exs", "")
	w.write(".gitignore", "_build\n")
	w.write("src", "one")
	built, err := strconv.ParseInt(w.mirrored("mkdir _build; touch _build/out; date -r _build/out +%s"), 10, 64)
	require.NoError(t, err)
	w.write("src", "two")
	saved := time.Unix(built+1, -1)
	w.asUser(func() { require.NoError(t, os.Chtimes(w.checkout+"/src", saved, saved)) })
	w.mirrored(`test "$(date -r src +%s)" -gt "$(date -r _build/out +%s)"`)
}
