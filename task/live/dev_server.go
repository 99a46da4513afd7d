package live

import (
	"fmt"
	"slices"
	"strings"

	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run"
)

// isNamedLikeServer reports whether a task seems to run until it is stopped, and to
// follow the files meanwhile: dev, docs:serve or test-watch, but not build:dev or dev-setup.
func isNamedLikeServer(task string) bool {
	words := strings.FieldsFunc(strings.ToLower(task), func(r rune) bool { return strings.ContainsRune(":-_./ ", r) })
	among := func(names ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(names, word) })
	}
	ends := among("build", "test", "tests", "lint", "check", "install", "setup", "deps", "clean", "deploy", "stop")
	serves := among("dev", "develop", "devserver", "serve", "server", "runserver", "start", "storybook")
	return among("watch") || serves && !ends
}

// noteServers tells the user who expects a reload on each save that none will come.
func noteServers(planned []plan.Planned, console run.Console) {
	for _, p := range planned {
		if p.Kind == record.KindRun && p.Place.Isolated && p.Place.Repo == "" && isNamedLikeServer(p.Task) {
			showNotes(console, fmt.Sprintf(
				"%s runs on a copy of your files, and will not see later edits. To run it in your checkout: %s",
				p.Task, text.Quote("devtask", "-i", p.Task)))
		}
	}
}
