package discover

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/text"
	"devtask/worktree/deps"
)

// CalledFrom is the task for a call that was typed in the directory dir, from which CommandFor then takes a
// relative Go package.
func (t Task) CalledFrom(dir string) Task {
	t.callDir, _ = filepath.Rel(filepath.Dir(t.file), dir)
	return t
}

// CommandFor returns the task's command and the variables that it needs in its environment,
// so that the tool gets these NAME=value pairs as its own variables. Args are those that
// "$@" will hold.
func (t Task) CommandFor(variables, args []string) (command string, env []string) {
	switch {
	case t.fallback != nil:
		asked, other := t, *t.fallback
		asked.Command, asked.fallback, other.callDir = t.probedCommand, nil, t.callDir
		command, env = asked.CommandFor(variables, args)
		otherCommand, otherEnv := other.CommandFor(variables, args)
		return ifElse(t.probe, command, otherCommand), append(env, otherEnv...)
	case t.Tool == "go":
		return deps.GoCommandFor(t.Command, t.callDir, args), variables
	case len(variables) == 0:
		return t.Command, nil
	case t.Tool == "make":
		return strings.TrimSuffix(t.Command, `"$@"`) + quoted(variables) + ` "$@"`, nil
	case t.Tool == "task":
		return strings.TrimSuffix(t.Command, `-- "$@"`) + quoted(variables) + ` -- "$@"`, nil
	case t.Tool == "just":
		return "just " + quoted(justOverrides(t, variables)) + strings.TrimPrefix(t.Command, "just"), nil
	default:
		return t.Command, variables
	}
}

func quoted(words []string) string {
	all := make([]string, len(words))
	for i, word := range words {
		all[i] = text.SingleQuote(word)
	}
	return strings.Join(all, " ")
}

// Notices says what the tool would do with these arguments that the user may not expect.
// Name is what the user calls the task.
func (t Task) Notices(name string, args []string) []string {
	pairs := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		variable, _, isPair := strings.Cut(arg, "=")
		return !isPair || variable == "" || nameLength(variable) < len(variable)
	})
	switch {
	case len(pairs) == 0:
		return nil
	case t.Tool == "task":
		return notVariables("Task", name, taskfileIgnores(t, pairs), args)
	case t.Tool == "just":
		return justNotices(t, name, pairs, args)
	default:
		return nil
	}
}

// notVariables warns about the pairs among args that were meant as variables, and suggests the call that sets them.
func notVariables(tool, name string, pairs, args []string) []string {
	if len(pairs) == 0 {
		return nil
	}
	call := append([]string{"devtask", name}, pairs...)
	rest := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return slices.Contains(pairs, arg) })
	if len(rest) > 0 {
		call = slices.Concat(call, []string{"--"}, rest)
	}
	var variables []string
	for _, pair := range pairs {
		variables = append(variables, variableOf(pair))
	}
	const form = "%s sets no variable from what follows --. To set %s: %s"
	return []string{fmt.Sprintf(form, tool, text.List(variables), text.Quote(call...))}
}

func variableOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

// nameLength measures the name, such as a_b-2, at the start of a text.
func nameLength(s string) int {
	for i := range len(s) {
		isLetter := s[i] == '_' || 'a' <= s[i] && s[i] <= 'z' || 'A' <= s[i] && s[i] <= 'Z'
		if !isLetter && (i == 0 || s[i] != '-' && (s[i] < '0' || s[i] > '9')) {
			return i
		}
	}
	return len(s)
}
