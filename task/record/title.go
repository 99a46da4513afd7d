package record

import (
	"cmp"
	"path/filepath"
	"slices"

	"devtask/internal/text"
)

// longestTitle is in characters.
const longestTitle = 120

// Called is the run's name, or else its task.
func (r Run) Called() string { return cmp.Or(r.Name, r.Task) }

// Title is what a list calls the run: its name, or else its task with the parameters and
// the arguments, or the command of exec. It is one short line, and inert on a terminal.
func (r Run) Title() string {
	title := r.Name
	if title == "" {
		title = r.Task
		if words := slices.Concat(r.Call.Params, r.Call.Args, r.Call.Argv); len(words) > 0 {
			title += " " + text.Quote(text.MaskSecrets(words)...)
		}
	}
	safe := []rune(text.Safe(title))
	if len(safe) > longestTitle {
		return string(safe[:longestTitle-1]) + "…"
	}
	return string(safe)
}

// Subject is what a commit or a pull request says of the run. Those are published, so it has
// none of the call's arguments.
func (r Run) Subject() string {
	about := cmp.Or(r.Desc, r.Task)
	if r.Call.IsCommand() && !r.Is(KindInspect) {
		about = r.Task + " " + filepath.Base(r.Call.Argv[0])
	}
	return "feat: " + text.Safe(text.FirstLine(cmp.Or(r.Name, about)))
}
