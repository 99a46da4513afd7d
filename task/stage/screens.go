package stage

import (
	"regexp"

	"devtask/internal/proc"
)

// showOn gives the stage a terminal for each of its streams that is shown on one.
func (a *attempt) showOn(streams Streams) {
	// Compose takes a terminal on stdout as a promise of one on stdin, and fails without it.
	if a.spec.Stdin == nil && attachesToContainer(a.stage.Command()) {
		return
	}
	a.spec.Screens.Stdout, _ = streams.Stdout.(proc.Screen)
	a.spec.Screens.Stderr, _ = streams.Stderr.(proc.Screen)
	if a.spec.Screens.Stdout != nil {
		a.spec.Env = a.spec.Env.WithoutPagers().PagedThrough()
	}
}

func attachesToContainer(command string) bool {
	return regexp.MustCompile(`(?i)compose\b.*\s(exec|run)\s`).MatchString(command)
}
