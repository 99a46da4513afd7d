package record

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"devtask/internal/text"
)

// longestPromptName, in characters, keeps a commit's subject within the usual 72.
const longestPromptName = 60

// NameFromPrompt returns the first line of a prompt, shortened and without the values that look secret.
func NameFromPrompt(prompt string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(strings.ToValidUTF8(prompt, " ")), "\n")
	words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	name := []rune(text.Safe(text.MaskSecrets([]string{strings.Join(words, " ")})[0]))
	if len(name) <= longestPromptName {
		return string(name)
	}
	start := string(name[:longestPromptName-1])
	if space := strings.LastIndexByte(string(name[:longestPromptName]), ' '); space > len(start)/2 {
		start = start[:space]
	}
	return strings.TrimRight(start, ",;:. ") + "…"
}

// Called is the run's name, or else its task. It is both where other tasks may have been given the same name:
// one that came from a prompt, or from a call that started several runs.
func (r Run) Called() string {
	isPrompt := func(arg string) bool { return NameFromPrompt(arg) == r.Name }
	if r.Name != "" && (r.Call.With != "" || slices.ContainsFunc(r.Call.Args, isPrompt)) {
		return r.Task + " " + r.Name
	}
	return r.NameOrTask()
}

// NameOrTask is what a commit's subject calls the run.
func (r Run) NameOrTask() string { return cmp.Or(r.Name, r.Task) }

// longestTitle is in characters.
const longestTitle = 120

// Title is what a list calls the run: Called, and for one without a name the parameters and the arguments, or the
// command of exec. It is one short line, with control characters escaped.
func (r Run) Title() string {
	title := r.Called()
	if r.Name == "" {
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
