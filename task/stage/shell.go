package stage

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devtask/config"
	"devtask/config/shell"
	"devtask/internal/proc"
	"devtask/internal/text"
)

// Argv is the command line that runs a stage. The arguments go to the shell as
// its own, and are never part of the command's text.
func Argv(s config.Stage, args []string, env proc.Env) []string {
	if s.Argv != nil {
		return s.Argv
	}
	words := s.Shell
	if words == nil {
		words = []string{"bash", "-e", "-o", "pipefail", "-c"}
		if _, err := env.Find("bash", "/"); err != nil {
			words = []string{"/bin/sh", "-e", "-c"}
		}
	}
	if s.Args != nil || s.Dependency {
		args = s.Args
	}
	script := s.Run
	if runtime.GOOS == "darwin" && slices.ContainsFunc(words, isBash) {
		script = forOldBash(script)
	}
	if shell.IsPOSIX(words) {
		return slices.Concat(words, []string{restoreLoaderVariables(env) + script, s.Name}, args)
	}
	return slices.Concat(words, []string{script}, args)
}

// Before version 4.1, bash -e goes on after a failed [[ ]] or (( )), and macOS
// ships 3.2. So each of those is followed by a simple command that fails with it,
// which a later bash never reaches.
const (
	beforeCompound = " { "
	afterTest      = "; [ $? = 0 ]; }"
	ifOldBash      = "case $BASH_VERSION in [123].*|4.0.*) "
)

// forOldBash returns a script that stops where a new bash would. Its lines keep
// their numbers. If it cannot be read, an old bash refuses it.
func forOldBash(script string) string {
	if !strings.Contains(script, "[[") && !strings.Contains(script, "((") {
		return script
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
	if err != nil {
		refusal := "devtask: this bash may go on after a failed command, and the script cannot be checked for that (" +
			text.Safe(err.Error()) + "). Fix the script, or put bash 4.1 or newer on your PATH."
		return ifOldBash + "printf '%s\\n' " + text.Quote(refusal) + " >&2; exit 2;; esac; " + script
	}
	type insertion struct {
		at   uint
		text string
	}
	var insertions []insertion
	syntax.Walk(file, func(node syntax.Node) bool {
		statement, isStatement := node.(*syntax.Stmt)
		if !isStatement || statement.Negated {
			return true
		}
		switch statement.Cmd.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd:
			insertions = append(insertions,
				insertion{statement.Cmd.Pos().Offset(), beforeCompound},
				insertion{statement.Cmd.End().Offset(), afterTest})
		}
		return true
	})
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.at, b.at) })
	var fixed strings.Builder
	var done uint
	for _, i := range insertions {
		fixed.WriteString(script[done:i.at] + i.text)
		done = i.at
	}
	return fixed.String() + script[done:]
}

// isBash counts sh too, which on macOS is the same bash.
func isBash(word string) bool { return filepath.Base(word) == "bash" || filepath.Base(word) == "sh" }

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
