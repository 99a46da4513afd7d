package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestTheFormAsksForParameters(t *testing.T) {
	w := newWorld(t, `
tasks:
	deploy:
		params: {env: {default: qa, choices: [qa, prod], desc: Where to}, tag: {required: true}}
		run: echo "to $env as $tag"`)
	s := w.terminal(80, 24).shows("runs on origin/main", "[env=qa|prod]").press(enter).shows("Run deploy", "● qa")
	s.press("p").shows("● prod").press(enter).shows("tag is required")
	s.press("it's $HOME\tmine"+enter).shows("to prod as it's $HOME", "mine passed").press("q").finishes(0)
}

func TestAPromptTakesApostrophesAndLinesAndComesBack(t *testing.T) {
	w := newWorld(t, `tasks: {agent: 'printf %s "$1" > "prompt$#"'}`)
	const prompt = "Don't \"quote\" me\nsecond $(line)\npasted\ntoo"
	s := w.terminal(80, 24).shows("P prompt").press("agP").shows("Prompt")
	s.press("Don't \"quote\" me\nsecond $(line)\x1b\r").shows("second").press("\x1b[200~pasted\r\ntoo\x1b[201~")
	s.shows("too").press(escape).hides("ctrl+j").press("P").shows("pasted") // a draft is kept
	s.press(enter).shows("result of agent Don't").press("q").finishes(0)
	first := w.run(0, "show")
	require.Equal(t, `Don't "quote" me`, first.Name)
	require.Equal(t, prompt, w.saved(first, "prompt1"))

	s = w.terminal(80, 24).shows("1 run").press("2").shows("F follow up").
		press("F").shows("on the result of", "earlier")
	s.press("\x1b[A").shows("│ pasted").press("!" + enter).shows("+too!").press("q").finishes(0)
	require.Equal(t, first.ID, w.run(0, "show").FollowUpOf)
}

func TestKeysChooseHowATaskRuns(t *testing.T) {
	w := newWorld(t, `tasks: {t: 'cat ignored.log b.txt 2>&1 | tr "\n" " "; true'}`)
	w.sh(stack)
	s := w.terminal(120, 30).shows("runs on origin/main")
	s.press("\t").shows("a mirror of your work").press("\t").shows("runs on origin/main")
	s.press("Bnothing" + enter).shows(`"nothing"`).press(enter + escape).shows("runs on origin/main")
	s.press("M").shows("● mirror", "a mirror of your work").press(enter).shows("secret b unstaged", "t passed")
	s.press(escape).shows("○ mirror").press("I").shows("● in place").press(enter).shows("t passed", ", IN PLACE")
	s.press(escape).shows("○ in place").press("E\x15start..HEAD" + enter).shows("on 4 commits")
	s.press(enter).shows("4 of 4 done").press(escape).shows("○ each commit")
	s.press("W").shows("● watch").press(enter).shows("Watching")
	s.userDoes("echo saved > b.txt")
	s.shows("saved", "watching", "c stop").press("c").hides("Watching").press("q").end()
	w.requireTidy()
	var kinds []string
	for _, run := range w.devtask(0, "runs", "--json").records() {
		kinds = append(kinds, string(run.Kind))
	}
	require.Equal(t, "watch each each each each run run", strings.Join(kinds, " "))
}

func TestAWrongBaseIsLookedUpOnce(t *testing.T) {
	w := newWorld(t, "from: nothing\ntasks: {a: echo first, b: echo second}")
	w.beforeGit(`[ -z "$COUNTED" ] || echo >> "$SANDBOX/calls"`)
	c := w.prepare()
	c.cmd.Env = w.Env.With("COUNTED=1")
	s := c.onTerminal(100, 24).shows(`"nothing"`)
	before := w.read(w.Path("calls"))
	for range 5 {
		s.press("j").shows("echo second").press("k").shows("echo first")
	}
	require.Equal(t, before, w.read(w.Path("calls")))
	s.press("q").finishes(0)
}

func TestTheConfigReloads(t *testing.T) {
	w := newWorld(t, "tasks: {old: echo before}")
	s := w.terminal(100, 24).shows("echo before")
	s.userDoes("echo 'tasks: {old: {rnu: x}}' > devtask.yaml")
	s.shows("the config is broken", `Did you mean "run"`)
	s.userDoes("echo 'tasks: {new: echo first, old: echo after}' > devtask.yaml")
	s.shows("2 of 2", "echo after").hides("broken").hides("Did you mean").press(enter).shows("old passed")
	s.press("q").finishes(0)
	require.Equal(t, record.Pass, w.run(0, "show").Status)
}

func TestTheEditorOpensYourOwnFileAtAFailure(t *testing.T) {
	w := newWorld(t, `tasks: {t: 'echo "$PWD/a.txt:3:2: wrong"; seq 99; echo "c.txt:1: too"; echo gone.c:1; false'}`)
	w.Write(w.Path("bin/editor"), "#!/bin/sh\necho \"editing $1 ${2#$SANDBOX}\"; read -r _\n")
	w.setenv("EDITOR=editor")
	s := w.terminal(100, 30).shows("1 of 1").press(enter).shows("Places", "a.txt:3 wrong", "sub/c.txt:1 too", "1 of 2")
	s.press("n").shows(":3:2: wrong").press("e").shows("editing +3 /my project/a.txt").press(enter).shows("Places")
	s.press("n").shows("2 of 2").press("e").shows("editing +1 /my project/sub/c.txt").press(enter).shows("Places")
	s.press("q").finishes(1)
}

func TestARefusedStartKeepsTheMarks(t *testing.T) {
	w := newWorld(t, `tasks: {a: 'echo "$1"', b: {scope: [a.txt], isolate: false, run: 'echo "$1"'}}`)
	s := w.terminal(100, 30).shows("2 of 2").press("  P").shows("Run a, b").press("fix it" + enter)
	s.shows("did not work").press(escape).hides("did not work").shows("2 marked")
	s.press("P").shows("Run a, b", "│ fix it")
}
