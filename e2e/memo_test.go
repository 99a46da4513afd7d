package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestAMemoHitNeedsEverythingTheSame(t *testing.T) {
	const config = `
from: work
mirror: false
dotenv: [.env]
workspace: {copy: [ignored.log]}
tasks: {t: {memo: {key: [cat ../version]}, artifacts: [out.log],
	run: 'echo >> "$SANDBOX/ran"; echo "$@" kept > out.log'}}`
	w := newWorld(t, config)
	w.write(".git/info/exclude", "devtask.yaml")
	w.Write(w.Path("version"), "1")
	first := w.run(0, "t")
	w.setenv("SHLVL=9", "SSH_TTY=elsewhere")
	hit := w.devtask(0, "t", "--json", "--worktree-dir", w.Path("unused")).
		says("remembered from run " + string(first.ID)).record()
	require.Equal(t, first.ID, hit.MemoOf)
	require.NoDirExists(t, w.Path("unused"))
	require.Equal(t, "kept\n", w.read(filepath.Join(hit.Dir, "artifacts/out.log")))

	args := []string{"t"}
	for i, change := range []func(){
		func() { w.sh("echo x >> a.txt") },
		func() { w.config(strings.Replace(config, "kept", "other", 1)) },
		func() { args = append(args, "--", "x") },
		func() { w.setenv("ANYTHING=1") },
		func() { w.Write(w.Path("version"), "2") },
		func() { w.write("ignored.log", "another secret") },
		func() { w.write(".env", "A=1") },
	} {
		change()
		require.Empty(t, w.run(0, args...).MemoOf, "change %d", i)
		require.NotEmpty(t, w.run(0, args...).MemoOf, "change %d", i)
		require.Equal(t, i+2, w.timesRun())
	}
	require.Empty(t, w.run(0, append([]string{"--no-cache"}, args...)...).MemoOf)
}

func TestOnlyAPassThatChangedNothingIsRemembered(t *testing.T) {
	w := newWorld(t, `
tasks:
	writes: {memo: true, run: touch x}
	flaky: {memo: true, run: 'echo >> "$SANDBOX/ran"; test ! -e "$SANDBOX/broken"'}
verify: {fallback: {compile: none, test: {task: flaky}, startup: none}}`)
	w.run(0, "writes")
	require.Empty(t, w.run(0, "writes").MemoOf)
	w.run(0, "flaky", "--from", "work")
	w.run(0, "verify")
	w.run(0, "verify")
	require.Equal(t, 3, w.timesRun(), "verify must never use the memo")
	w.Write(w.Path("broken"), "")
	w.run(1, "flaky", "--from", "work", "--no-cache")
	w.run(1, "flaky", "--from", "work")

	w.config(`tasks: {t: {memo: true, timeout: 3, run: 'test -e "$SANDBOX/broken" || sleep 999'}}`)
	w.run(0, "t")
	w.Sh(w.Dir, "rm broken")
	w.run(124, "t", "--no-cache")
	w.run(124, "t")
}

func TestAPassThatReadItsInputIsNotRemembered(t *testing.T) {
	w := newWorld(t, "tasks: {t: {memo: true, interactive: true, run: grep good}}")
	for i, input := range []string{"good", "bad"} {
		c := w.prepare("t")
		c.cmd.Stdin = strings.NewReader(input)
		c.start().finishes(i)
	}
}

func TestFreshRepeatsOnlyAPassThatWasFresh(t *testing.T) {
	w := newWorld(t, `{workspace: {cache: [build]}, `+
		`tasks: {t: {memo: true, run: test -e build/stale}, u: {memo: true, run: 'true'}}}`)
	w.script(0, "mkdir build; touch build/stale")
	w.run(0, "t")
	w.run(1, "t", "--fresh")
	w.run(0, "u", "--fresh")
	require.NotEmpty(t, w.run(0, "u", "--fresh").MemoOf)
}

func TestAMemoKeyCoversWhatATaskReachesInItsTurn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ check, before, after string }{
		"a program behind a script": {"cc-of-ours", "", "echo 'exit 1' >> ../bin/cc-of-ours"},
		"the target of a link": {
			"grep good link.log", "echo good > ../far; ln -s ../far link.log", "echo bad > ../far",
		},
		"the branch": {`test "$DEVTASK_BRANCH" = main`, "", "git checkout -qb other"},
		"the branch, read by an ignored script": {
			"sh a.log", `echo 'test "$DEVTASK_BRANCH" = main' > a.log`, "git checkout -qb other",
		},
		"a program of the same size and time": {
			"cc-of-ours", "cd ../bin; echo 'exit 0' > cc-of-ours",
			"cd ../bin; echo 'exit 1' > new; chmod +x new; touch -r cc-of-ours new; mv new cc-of-ours",
		},
		"a build of the user's": {
			"grep good build/app", "mkdir build; touch build/CACHEDIR.TAG; echo good > build/app",
			"echo bad > build/app",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "tasks: {t: {from: work, memo: true, run: sh check.sh}}")
			w.Write(w.Path("bin/cc-of-ours"), "#!/bin/sh\n")
			w.write("check.sh", c.check)
			w.sh(c.before)
			require.Equal(t, w.run(0, "t").ID, w.run(0, "t").MemoOf)
			w.sh(c.after)
			w.run(1, "t")
		})
	}
}

func TestAPassThatBuiltStandsOnlyWhileItsBuildDoes(t *testing.T) {
	t.Parallel()
	for _, memo := range []string{"true", "{sources: [b.txt]}"} {
		t.Run(memo, func(t *testing.T) {
			w := newWorld(t, "tasks: {t: {from: work, memo: "+memo+", run: "+
				"'mkdir -p build; touch build/CMakeCache.txt; cp b.txt build/app'}}")
			for _, version := range []string{"bad", "good", "bad"} {
				w.write("b.txt", version)
				require.Empty(t, w.run(0, "t").MemoOf)
				require.Equal(t, version, w.mirrored("cat build/app"))
			}
			require.NotEmpty(t, w.run(0, "t").MemoOf)
		})
	}
}

func TestAPassThatReadsNoBranchCountsOnAnother(t *testing.T) {
	w := newWorld(t, "tasks: {t: {memo: true, run: 'true'}}")
	first := w.run(0, "t")
	w.sh("git checkout -qb other")
	require.Equal(t, first.ID, w.run(0, "t").MemoOf)
}

func TestAProgramIsFoundAsTheStageWouldFindIt(t *testing.T) {
	w := newWorld(t, "")
	w.config(fmt.Sprintf(
		"tasks: {a: {memo: true, env: {PATH: '%s:%s'}, run: check}, b: {memo: true, run: sh %[1]s/script}}",
		w.Path("tools"), w.Env.Get("PATH")))
	for code, body := range []string{"true", "exit 1"} {
		w.Write(w.Path("tools/check"), "#!/bin/sh\n"+body)
		w.Write(w.Path("tools/script"), body)
		w.run(code, "a")
		w.run(code, "b")
	}
}

func TestARememberedPassIsOfItsParameters(t *testing.T) {
	w := newWorld(t, "tasks: {t: {memo: true, params: {n: 1}, run: 'test $n = 1'}}")
	first := w.run(0, "t")
	require.Equal(t, first.ID, w.run(0, "t", "n=1").MemoOf)
	w.run(1, "t", "n=2")
}

func TestARememberedPassOnAMirrorDependsOnItsIgnoredFiles(t *testing.T) {
	w := newWorld(t, "tasks: {t: {mirror: true, memo: true, run: grep -x good .env}}")
	w.sh("echo good > .env")
	first := w.run(0, "t")
	require.Equal(t, first.ID, w.run(0, "t").MemoOf)
	w.sh("echo bad > .env")
	require.Equal(t, record.Fail, w.run(1, "t").Status)
}

func TestAPassWithANestedProjectsDependenciesIsNotRemembered(t *testing.T) {
	w := newWorld(t, "{from: HEAD, tasks: {t: {memo: true, run: grep -q mine web/node_modules/dep/index.js}}}")
	w.sh(npmProject("web", "1") + npmInstalled("web") + "git add -A; git commit -qm one")
	first := w.run(0, "t")
	w.write("web/node_modules/dep/index.js", "broken\n")
	w.run(1, "t")
	require.Contains(t, messages(first), "not remembered, since it uses a copy of your web/node_modules")

	w.sh(npmProject(".", "1") + npmInstalled(".") + npmInstalled("web") + "git add -A; git commit -qm two")
	w.run(0, "t")
	require.NotEmpty(t, w.run(0, "t").MemoOf, "the key covers what lies below a project of the same kind")
	w.write("web/node_modules/dep/index.js", "broken\n")
	w.run(1, "t")
}
