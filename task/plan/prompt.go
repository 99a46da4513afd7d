package plan

import (
	"strings"

	"devtask/internal/text"
	"devtask/task/record"
)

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
	return record.NameFromPrompt(r.args[0])
}
