package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestAFoundTaskIsCalledAsItsToolAllows(t *testing.T) {
	needs(t, "make", "just", "task")
	w := newWorld(t, "")
	w.write("Makefile", "X := $(shell touch $$SANDBOX/evaluated)\ninclude $(CURDIR)/more.mk\n")
	w.write("more.mk", "$(addprefix say-,a b):\n\t@echo '$@ $(V)'\nout/app $(CURDIR)/tool:\n\t@echo $(@F)\n")
	w.write("justfile", "mod db\nalias r := db::reset\n")
	w.write("db.just", "url := 'none'\nreset:\n  @echo '{{url}}'\n")
	w.write("Taskfile.yml", "version: '3'\ntasks:\n  default: exit 0\n  'start:*': echo '{{index .MATCH 0}} {{.V}}'\n")
	w.devtask(0, "list").says("say-b")
	w.devtask(2, "out/ap")
	w.devtask(2, "task:V=1")
	require.NoFileExists(t, w.Path("evaluated"))
	for call, want := range map[string]string{
		"say-a|V=x; y": "say-a x; y\n", "out/app": "app\n", w.checkout + "/tool": "tool\n",
		"r|url=$(x) y": "$(x) y\n", "start:web|V=*": "web *\n",
	} {
		require.Equal(t, want, w.devtask(0, strings.Split(call, "|")...).stdout.String())
	}
	w.devtask(0, "start:web", "--", "V=1").says("devtask start:web V=1")
}

func TestMiseTrustsAWorktreeOnlyIfItTrustsTheCheckout(t *testing.T) {
	if _, err := exec.LookPath("mise"); err != nil {
		t.Skip("mise is not installed")
	}
	w := newWorld(t, "")
	// Without paranoid, a newer mise trusts whatever it is asked to run.
	w.setenv("MISE_OFFLINE=1", "MISE_PARANOID=1")
	w.write("mise.toml", "env.A = 'a'\ntasks.t = 'echo ran $A $B'\n")
	w.devtask(1, "t").says("not trusted")
	w.sh("mise trust")
	w.devtask(0, "t", "B=b").says("ran a b")
}

func TestDiscoveredTasksRunWithTheirOwnTool(t *testing.T) {
	needs(t, "make", "just", "task", "npm")
	w := newWorld(t, "tasks: {lint: echo from config}")
	w.write("Makefile", "X := $(shell touch $$SANDBOX/evaluated)\n"+
		"test: ## Test with make\n\t@echo make $(V); cat untracked.txt\nlint:\n\t@echo make lint\n")
	w.write("justfile", "# Test with just\ntest *args:\n\t@echo just {{args}}\n")
	w.write("Taskfile.yml", "version: '3'\ntasks:\n  test: {desc: Test with task, cmds: ['echo task {{.CLI_ARGS}}']}\n")
	w.write("package.json", `{"scripts": {"test": "echo npm"}}`)
	w.devtask(0, "list").says("Test with make", "just:test", "Test with just",
		"task:test", "Test with task", "npm:test", "make:lint")
	require.NoFileExists(t, w.Path("evaluated"))
	for call, want := range map[string]string{
		"test -- V=1": "make 1\nuntracked\n", "make:test": "make\n",
		"just:test -- a": "just a\n", "task:test -- a": "task a\n",
		"npm:test -- --flag": "npm --flag\n", "lint": "from config\n",
	} {
		require.Contains(t, w.devtask(0, strings.Fields(call)...).stdout.String(), want)
	}
}

func TestAMissingToolIsASetupError(t *testing.T) {
	w := newWorld(t, "")
	w.write("Cargo.toml", "")
	w.sh(`for tool in git bash; do ln -s "$(command -v $tool)" ../bin/; done; ln -s /bin/sh ../bin/`)
	c := w.prepare("test", "--json")
	c.cmd.Env = w.Env.With("PATH=" + w.Path("bin"))
	run := c.start().finishes(3).says("cargo was not found").record()
	require.Equal(t, record.CodeToolMissing, run.Error.Code)
	require.Equal(t, record.CategorySetup, run.Category)
	w.devtask(3, "exec", "no-such-program").says("no-such-program was not found")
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

func TestAFoundTaskHasTheSettingsOfItsName(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "tasks: {fmt: {apply: true}}")
	w.write("Makefile", "fmt:\n\t@echo formatted > a.txt\n")
	w.editing("make:fmt").says("a mirror of your work")
	require.Equal(t, "formatted", w.sh("cat a.txt"))
}

// standIn puts a shell script on the PATH in place of a tool.
func (w *world) standIn(tool, script string) {
	w.Write(w.Path("bin/"+tool), "#!/bin/sh\n"+script+"\n")
	w.sh("chmod +x ../bin/" + tool)
}

func TestMakeIsAskedInTheWorktreeWhereOnlyItCanTell(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.standIn("cargo", `echo cargo "$@"`)
	w.write("Cargo.toml", "")
	w.write("test/data", "") // make has nothing to do for it, and passes
	const says = "\n\t@echo make $@ $(V)\n"
	for makefile, want := range map[string]string{
		".DEFAULT:" + says:                           "make check 1",
		"$(shell echo check):" + says:                "make check 1",
		"%: x-% ;\nx-%:" + says:                      "make x-check 1",
		"ifdef V\ncheck:" + says + "endif":           "make check 1",
		"-include gen\ngen:\n\tcp rule gen":          "make check 1",
		"%:\n\t@echo once >>log; cat log; : $(MAKE)": "once",
		"$(shell echo other) check\\:unit:" + says:   "cargo check",
		"%:\n\t@:": "cargo check",
	} {
		w.write("rule", "check:"+says)
		w.write("Makefile", "X := $(shell pwd >>$$SANDBOX/asked)\n"+makefile)
		w.sh("rm -f ../asked")
		w.devtask(0, "list")
		require.NoFileExists(t, w.Path("asked"))
		require.Equal(t, want, strings.TrimPrefix(w.devtask(0, "check", "V=1").printed(), "cp rule gen "), makefile)
		require.NotContains(t, w.read(w.Path("asked")), w.checkout+"\n")
	}
	w.write("Makefile", "$(shell echo deploy):"+says)
	require.Equal(t, "cargo test -q", w.devtask(0, "test", "--", "-q").printed())
	require.Equal(t, "make deploy", w.devtask(0, "deploy").printed())
	require.Equal(t, "make deploy", w.devtask(0, "retry").printed())
	w.devtask(1, "rule").says(`there is no task "rule"`)
	w.write("Makefile", "\ntest"+says)
	w.devtask(1, "test").says("Makefile:2")
}

func TestJustReportsAFileThatMayHideARecipe(t *testing.T) {
	needs(t, "just")
	w := newWorld(t, "")
	w.standIn("cargo", "true")
	w.write("Cargo.toml", "")
	w.write("justfile", "a := 'open\ntest:\n  false\n")
	w.devtask(1, "test").says("justfile:1")
	w.devtask(0, "cargo:test")
}

func TestRakeIsAskedForWhatItsFileDoesNotShow(t *testing.T) {
	w := newWorld(t, "")
	w.standIn("cargo", `echo cargo "$@"`)
	w.standIn("rake", `case $1 in --prereqs) printf 'rake db:reset\n    build\nrake test\n' ;;
		*) echo rake "$@" ;; esac`)
	w.write("Cargo.toml", "")
	w.write("Rakefile", "require 'tasks'")
	for name, want := range map[string]string{
		"test": "rake test", "db:reset": "rake db:reset", "build": "cargo build",
	} {
		require.Equal(t, want, w.devtask(0, name).printed())
	}
	w.devtask(1, "reset").says(`there is no task "reset"`)
}

func TestWhatAToolFillsIsNoOutput(t *testing.T) {
	w := newWorld(t, "")
	w.standIn("mix", `ls _build; mkdir -p _build deps; touch _build/own deps/log`)
	w.write("mix.exs", "")
	w.write(".gitignore", "_build\ndeps\n")
	w.write("_build/users", "")
	first := w.devtask(0, "test", "--json").record()
	require.Nil(t, first.Outputs)
	require.Equal(t, "own", w.devtask(0, "test").printed(), "each tree has its own _build")
	w.editing("test", "--apply")
	require.FileExists(t, w.checkout+"/deps/log")
}
