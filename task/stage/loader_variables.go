package stage

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devtask/internal/proc"
	"devtask/internal/text"
)

// restoreLoaderVariables returns shell commands that set the DYLD_* variables of env again. macOS removes
// them from the environment of its own programs, bash among them. The commands add no line to a script.
func restoreLoaderVariables(env proc.Env) string {
	var commands strings.Builder
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "DYLD_") && syntax.ValidName(name) {
			fmt.Fprintf(&commands, `[ "${%s+set}" ] || export %[1]s=%s; `, name, text.SingleQuote(value))
		}
	}
	return commands.String()
}
