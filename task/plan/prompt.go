package plan

import (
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

// isProse reports whether a task's arguments are one sentence that is fit to be published.
func isProse(args []string) bool {
	if len(args) != 1 {
		return false
	}
	arg := strings.TrimSpace(args[0])
	return strings.Contains(arg, " ") && arg[0] != '-' && text.MaskSecrets(args)[0] == args[0]
}

// promptName is the name that a run gets from its argument, and empty unless that is a prompt.
func (p Plan) promptName(r request) string {
	if r.task.Found || r.argv != nil || !p.isInteractive() || !isProse(r.args) {
		return ""
	}
	return NameFromPrompt(r.args[0])
}
