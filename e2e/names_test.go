package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const deployConfig = `
tasks:
  build: echo "build $#" >> steps.txt
  deploy:
    deps: [build]
    params:
      env: {default: qa, choices: [qa, prod], desc: Where to}
      tag: {required: true}
    run: echo "$env $tag $*"; cat steps.txt; test ! -e "$SANDBOX/broken"
`

func (c *call) printed() string { return strings.Join(strings.Fields(c.stdout.String()), " ") }

func TestParametersArriveAsTextAndAreRepeated(t *testing.T) {
	w := newWorld(t, deployConfig)
	w.Write(w.Path("broken"), "")
	const want = "qa $(touch x)' arg build 0"
	require.Equal(t, want, w.devtask(1, "deploy", "tag=$(touch x)'", "--", "arg").printed())

	w.config(strings.Replace(deployConfig, "default: qa", "default: prod", 1))
	require.Equal(t, want, w.devtask(1, "retry").printed())
	w.Sh(w.Dir, "rm broken")
	require.Equal(t, want, w.devtask(0, "resume").printed())
	require.Equal(t, []string{"env=qa", "tag=$(touch x)'"}, w.devtask(0, "show", "--json").record().Call.Params)
}

func TestAWrongCallIsRefusedBeforeAnythingIsFetched(t *testing.T) {
	w := newWorld(t, deployConfig+"  greet: echo \"$@\"\n  a=b: echo whole\n")
	w.upstream("touch new")
	before := w.sh("git rev-parse origin/main")
	w.devtask(2, "deploy").says("needs tag=TAG")
	w.devtask(2, "deploy", "tga=1").says(`Did you mean "tag"?`)
	w.devtask(2, "deploy", "tag=1", "env=prd").says(`Did you mean "prod"?`)
	w.devtask(2, "deploy", "tag=1", "tag=2").says("given twice")
	w.devtask(2, "deploy", "prod").says("devtask deploy env=prod")
	w.devtask(2, "greet", "bob", "b c").says("devtask greet -- bob 'b c'")
	w.devtask(2, "greet", "x=1").says(`no parameter "x"`)
	w.devtask(2, "x=1").says("name the task")
	require.Equal(t, before, w.sh("git rev-parse origin/main"))
	require.Empty(t, w.devtask(0, "runs", "--json").records())
	require.Equal(t, "whole", w.devtask(0, "a=b").printed())
}

func TestParametersAreShownAndCompleted(t *testing.T) {
	w := newWorld(t, deployConfig)
	w.devtask(0, "list").says("[env=qa|prod] tag=TAG")
	w.devtask(0, "list", "--json").says(`{"name":"tag","required":true}`)
	w.devtask(0, "help", "deploy").
		says("devtask deploy [env=qa|prod] tag=TAG", "Where to (one of qa, prod; default: qa)")
	w.devtask(0, "__complete", "deploy", "t").says("tag=", "ShellCompDirectiveNoSpace")
	w.devtask(0, "__complete", "deploy", "env=p").says("env=prod")
}

func TestARememberedPassIsOfItsParameters(t *testing.T) {
	w := newWorld(t, "tasks: {t: {memo: true, params: {n: 1}, run: 'test $n = 1'}}")
	first := w.run(0, "t")
	require.Equal(t, first.ID, w.run(0, "t", "n=1").MemoOf)
	w.run(1, "t", "n=2")
}

func TestADependencyHasItsOwnDotenv(t *testing.T) {
	w := newWorld(t, `
tasks:
  seed: {dotenv: test.env, run: echo "$DB"}
  serve: {dotenv: prod.env, deps: seed, run: echo "$DB"}`)
	w.sh("echo DB=test > test.env; echo DB=prod > prod.env")
	require.Equal(t, "test prod", w.devtask(0, "serve").printed())
	w.setenv("DB=mine")
	require.Equal(t, "mine mine", w.devtask(0, "serve").printed())
}

func TestSerialTasksShareOneRun(t *testing.T) {
	w := newWorld(t, `
tasks:
  one: echo one > made.txt
  two: cat made.txt; test ! -e "$SANDBOX/broken"
  three: echo three`)
	w.Write(w.Path("broken"), "")
	run := w.run(1, "--serial", "one", "two", "three")
	require.Equal(t, "one:pass two:fail three:skipped", statuses(run))
	require.Equal(t, "one", w.saved(run, "made.txt"))
	w.Sh(w.Dir, "rm broken")
	require.Equal(t, "one three", w.devtask(0, "resume").printed())
}

func TestTheTasksOfOtherFolders(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "tasks: {test: echo root}")
	w.write("apps/a/Makefile", "test:\n\t@echo made in $(notdir $(CURDIR)) $(X)\n")
	w.write("apps/b/devtask.yaml", "from: work\nworkspace: {setup: touch ready}\ntasks: {test: ls ready}")
	w.write("apps/c/Makefile", "other:\n\t@true\n")

	require.Equal(t, "made in a 1", w.devtask(0, "./apps/a:test", "X=1").printed())
	require.Equal(t, "made in a 1", w.devtask(0, "retry").printed())
	runs := w.devtask(0, "./apps/*:test", "--json").records()
	require.Len(t, runs, 2)
	for _, run := range runs {
		require.Equal(t, run.Task, w.run(0, "retry", string(run.ID)).Task)
	}
	w.devtask(2, "./apps/c:test").says(`./apps/c has no task "test"`)
	w.devtask(2, "./apps/*:none").says("no folder that matches")
}

func TestInitChangesNoCommand(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "test fmt:\n\t@echo root $$SECRET\n")
	w.write("p/Makefile", "test:\n\t@echo nearest\n")
	w.sh("echo SECRET=loaded > .env; rm -f devtask.yaml")
	ask := func() []string {
		return []string{
			w.devtask(0, "-C", "p", "test").printed(), w.devtask(0, "retry").printed(),
			w.devtask(0, "-C", "p", "fmt").printed(), w.devtask(0, "test").printed(),
		}
	}
	want := []string{"nearest", "nearest", "root", "root"}
	require.Equal(t, want, ask())
	w.editing("init").exits(0)
	require.Equal(t, want, ask())
}

func TestAFoundTaskHasTheSettingsOfItsName(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "tasks: {fmt: {apply: true}}")
	w.write("Makefile", "fmt:\n\t@echo formatted > a.txt\n")
	w.editing("make:fmt").exits(0).says("a mirror of your work")
	require.Equal(t, "formatted", w.sh("cat a.txt"))
}

func TestAGoPackageIsTakenFromWhereItWasTyped(t *testing.T) {
	w := newWorld(t, "")
	w.write("go.mod", "module x\ngo 1.20\n")
	w.write("sub/a.go", "package sub\n")
	w.Write(w.Path("bin/go"), "#!/bin/sh\necho \"$(basename \"$PWD\") $*\"\n")
	first := w.devtask(0, "-C", "sub", "vet", "--", ".").printed()
	require.Contains(t, first, "sub")
	require.Equal(t, first, w.devtask(0, "retry").printed())
}

func TestAFlagForTheVersionIsNoPass(t *testing.T) {
	w := newWorld(t, "tasks: {t: exit 1}")
	w.devtask(2, "t", "-v").says("devtask t -- -v")
	require.Equal(t, "devtask devel\n", w.devtask(0, "--version").stdout.String())
}
