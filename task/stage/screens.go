package stage

import (
	"regexp"

	"devtask/internal/proc"
)

// showOn gives the stage a terminal for each of its streams that is shown on one.
func (a *attempt) showOn(streams Streams) {
	// If stdout is a terminal, Compose expects stdin to be one too, and fails otherwise.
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
