package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestANewcomerIsToldHowToStart(t *testing.T) {
	w := newWorld(t, "")
	w.devtask(0).says("devtask init", "devtask exec")
	w.devtask(2, "test").says("devtask init")
	w.devtask(0, "--help").says("devtask help run")
	w.devtask(0, "help", "run").says("Examples:", "--from BASE")
	w.devtask(0, "version").says("devtask ")
	w.editing("init")
	w.devtask(0).says("hello")
	w.devtask(0, "hello").says("your checkout is " + w.checkout)
	w.devtask(2, "init").says("already exists")
}

func TestMistakesAreExplainedBeforeAnythingIsDone(t *testing.T) {
	w := newWorld(t, "tasks: {build: 'true', awk: \"awk '{print $1}'\"}")
	for call, want := range map[string]string{
		"biuld":                               `Did you mean "build"?`,
		"build -- x":                          "takes no arguments",
		"awk -- x":                            "takes no arguments",
		"build --timout 1":                    `Did you mean "--timeout"?`,
		"build --timeout soon":                "not a duration",
		"build --jobs 0":                      "at least 1",
		"build --sync strcit":                 `Did you mean "strict"?`,
		"build --from=--all":                  "does not start with a dash",
		"build --artifact ../x":               "reaches outside",
		"build --json --events":               "choose one",
		"build --config none.yml":             "no such file",
		"-C nowhere build":                    "is not a folder",
		"exec":                                "expected: devtask exec",
		"show":                                "no runs yet",
		"help aply":                           `Did you mean "apply"?`,
		"build --watch --from HEAD --dry-run": "does not go with",
		"show zzz":                            `no run "zzz"`,
	} {
		w.devtask(2, strings.Fields(call)...).says(want)
	}
	w.config("tasks:\n\ttest:\n\t\ttimout: 5m\n\t\trun: 'true'")
	require.Equal(t, "devtask.yaml:3:5: unknown key \"timout\" in task \"test\". Did you mean \"timeout\"?\n"+
		"   3 |     timout: 5m\n           ^\n",
		w.devtask(2, "test").stderr.String())
	require.Equal(t, record.CodeConfig, w.run(2, "test").Error.Code)
	w.setenv("DEVTASK_PLAIN=maybe")
	w.devtask(2, "list").says("DEVTASK_PLAIN", "not a boolean")
	require.NoDirExists(t, filepath.Join(w.checkout, ".git/devtask"))
}

func TestSettingsAreLayered(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'true'}")
	timeout := func(flags ...string) record.Millis { return w.run(0, append(flags, "t")...).Stages[0].Timeout }
	require.EqualValues(t, 3600000, timeout())
	w.Write(w.Path("home/.config/devtask/config.yaml"), "timeout: 51")
	require.EqualValues(t, 51000, timeout())
	w.config("timeout: 52\ntasks: {t: 'true'}")
	require.EqualValues(t, 52000, timeout())
	w.config("timeout: 52\ntasks: {t: {timeout: 53, run: 'true'}}")
	w.setenv("DEVTASK_TIMEOUT=")
	require.EqualValues(t, 53000, timeout())
	w.setenv("DEVTASK_TIMEOUT=54")
	require.EqualValues(t, 54000, timeout())
	require.EqualValues(t, 55000, timeout("--timeout", "55"))
	require.Zero(t, timeout("--timeout", "none"))

	w.setenv("DEVTASK_NO_AUTO_COMMIT=Yes", "DEVTASK_OUTPUT_DIR="+w.Path("out"))
	run := w.script(0, "touch x")
	require.Equal(t, w.Path("out/"+string(run.ID)+"/worktree-changes.patch"), run.Result.Patch)
	require.Equal(t, run, w.run(0, "show"))
	require.NotEmpty(t, w.script(0, "touch x", "--no-auto-commit=off").Result.Branch)
	w.editing("exec", "--output-dir", "out", "--from", "work", "--", "test", "!", "-e", "out")
}

func TestATaskNamedLikeANewCommandStillWins(t *testing.T) {
	w := newWorld(t, `tasks: {stop: 'echo "mine $*"', attach: echo mine}`)
	require.Equal(t, "mine x", w.devtask(0, "stop", "--from", "work", "--", "x").printed())
	require.Equal(t, "mine", w.devtask(0, "attach").printed())
	w.devtask(0, "runs", "attach").says("passed")
	w.start("-d", "stop").exits(0).says("devtask runs attach", "devtask runs stop")
	w.awaitEnd()
	w.devtask(2, "runs", "stop", "nothing").says("there is no run")
}

func TestANameIsWhatARunIsCalled(t *testing.T) {
	w := newWorld(t, holdingTask)
	orphan := w.orphan("t", "--name", "left behind")
	w.devtask(0, "sweep").says("wip/left-behind-" + string(orphan.ID))

	w.setenv("DEVTASK_NAME=no such variable")
	named := w.script(0, "touch x", "--name", " Fix $(it) / now ")
	require.Regexp(t, `(?i)^feat/fix-+it-+now-`+string(named.ID)+"$", named.Result.Branch)
	require.Contains(t, w.sh("git log -1 --format=%s "+named.Result.Branch), "feat: Fix $(it) / now")
	require.Equal(t, named.Name, w.run(0, "retry", string(named.ID)).Name)
	w.devtask(0, "show", string(named.ID)).says("Fix $(it) / now passed", "of exec")

	require.Empty(t, w.script(0, "true \x1b[2J").Name)
	list := w.devtask(0, "runs").says("Fix $(it) / now", "left behind", "exec bash -ec").output()
	require.NotContains(t, list, "\x1b")

	for _, bad := range []string{" ", "two\nlines", "\x1b[2J", strings.Repeat("x", 101)} {
		w.devtask(2, "t", "--name", bad).says("--name: ")
	}
}

func TestUsersTextStaysText(t *testing.T) {
	name := "a/../$(touch x); é.lock " + strings.Repeat("n", 300)
	w := newWorld(t, fmt.Sprintf(
		`tasks: {%q: {desc: "\e]0;title\a", run: "touch $'evil\\e[2J'", scope: [none]}}`, name))
	c := w.devtask(4, name, "--json")
	require.Regexp(t, `^wip/a-touch-x-é-lock-n+-\w{6}$`, c.record().Result.Branch)
	require.NotContains(t, c.stderr.String()+w.devtask(0, "list").output()+w.devtask(0, "show").output(), "\x1b")
}

func TestCompletion(t *testing.T) {
	w := newWorld(t, "tasks: {build: {desc: Build it, run: 'true'}, 'b$(touch x)': 'true'}")
	id := w.run(0, "build").ID
	require.Equal(t, "build\tBuild it\n", strings.Split(w.devtask(0, "__complete", "b").stdout.String(), ":")[0])
	w.devtask(0, "__complete", "apply", "").says(string(id) + "\tbuild pass")
	w.devtask(0, "__complete", "logs", string(id), "").says("build\n")
	w.sh("devtask completion bash | bash -n")
	needs(t, "fish", "zsh")
	require.Contains(t, w.sh(`fish --no-config -c 'devtask completion fish | source; `+
		`complete -C "devtask bu"; complete -C "devtask show "'`), "Build it\n"+string(id))
	w.sh(`zsh -fc 'autoload -U compinit; compinit -uD; source <(devtask completion zsh); ` +
		`test $_comps[devtask] = _devtask'`)
}

func TestJSONOnEveryCommandThatReports(t *testing.T) {
	w := gatedWorld(t)
	w.write("Makefile", "t:\n")
	id := string(w.script(0, "echo out; touch x").ID)
	for _, call := range []string{
		"list", "runs", "show", "logs", "diff", "version", "doctor", "sweep", "t --dry-run",
		"promote " + id, "apply --yes " + id, "discard " + id,
	} {
		reports := decodeLines[struct{ Version int }](w.editing(append(strings.Fields(call), "--json")...))
		require.NotEmpty(t, reports, call)
		require.Equal(t, record.Version, reports[0].Version, call)
	}
}

func TestRunsFitATerminalAndStayWholeInAPipe(t *testing.T) {
	const name = "a name that takes up much of the line"
	w := newWorld(t, "")
	w.script(0, "true", "--mirror", "--name", name)
	run := w.script(1, "echo task >> a.txt; false")
	w.devtask(0, "runs").says(name, "a mirror of your work", run.Result.Branch)

	for columns, wanted := range map[int][]string{
		200: {name, "a mirror of your work", run.Result.Branch},
		80:  {"a name that", "fail", run.Result.Branch},
		40:  {string(run.ID), "fail"},
	} {
		printed := w.terminal(columns, 24, "runs").finishes(0).shows(wanted...).shows("pass").stdout.String()
		for line := range strings.Lines(printed) {
			require.LessOrEqual(t, ansi.StringWidth(line), columns, printed)
		}
	}
}
