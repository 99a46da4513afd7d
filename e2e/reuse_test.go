package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever is reused must depend on all that made it.

// circumstances change what a stage that runs `tool` would do, and not the code.
func circumstances() map[string]func(*world) {
	return map[string]func(*world){
		"a variable":           func(w *world) { w.setenv("SSH_HOST=prod") },
		"a variable like ours": func(w *world) { w.setenv("DEVTASK_MODE=strict") },
		"a dotenv file":        func(w *world) { w.write(".env", "A=1") },
		"a copied file":        func(w *world) { w.write("ignored.log", "other") },
		"a filter":             func(w *world) { w.sh("git config filter.x.smudge cat") },
		"the program":          func(w *world) { w.Write(w.Path("bin/tool"), "#!/bin/sh\ntrue upgraded\n") },
	}
}

func TestNothingIsReusedUnderOtherCircumstances(t *testing.T) {
	t.Parallel()
	const config = `
dotenv: [.env]
workspace:
	copy: [ignored.log]
	setup: [{name: install, run: 'tool; mkdir -p build; touch build/dep', key: [a.txt], cache: [build]}]
tasks:
	remembered: {memo: true, run: tool}
	steps: [{name: tool, run: tool; touch one}, 'false']`
	for name, change := range circumstances() {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, config)
			w.Write(w.Path("bin/tool"), "#!/bin/sh\n")
			w.run(0, "remembered")
			id := string(w.run(1, "steps").ID)
			w.setenv("TMUX_PANE=%9")
			require.NotEmpty(t, w.run(0, "remembered").MemoOf)
			require.Equal(t, "install:skipped tool:pass false:fail", statuses(w.run(1, "resume", id)))
			require.NotEmpty(t, w.run(0, "show").Stages[0].CarriedFrom)

			change(w)
			resumed := w.run(1, "resume", id)
			require.Equal(t, "install:pass tool:pass false:fail", statuses(resumed))
			require.Empty(t, resumed.Stages[0].CarriedFrom)
			require.Contains(t, messages(resumed), "every stage runs again")
			require.Empty(t, w.run(0, "remembered").MemoOf)
		})
	}
}
