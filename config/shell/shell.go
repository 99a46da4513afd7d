// Package shell knows how shells are started, and parses a stage's command to find the arguments and
// variables that it reads.
package shell

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devtask/config"
)

// maxParsed bounds the commands that are parsed, and so the parser's stack.
const maxParsed = 64 << 10

// IsPOSIX reports whether a shell takes $0 before the arguments. The
// default, nil, does.
func IsPOSIX(shell []string) bool {
	return len(shell) == 0 || namesOneOf(shell, "sh", "bash", "zsh", "dash", "ksh", "ash")
}

func namesOneOf(shell []string, programs ...string) bool {
	return slices.ContainsFunc(shell, func(word string) bool { return slices.Contains(programs, filepath.Base(word)) })
}

// MissingFlags returns the flags that a shell still needs to take a command. A shell given with no flags also
// gets those that make it stop at the first failure.
func MissingFlags(shell []string) []string {
	if len(shell) > 1 {
		commandFlag := regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
		if !IsPOSIX(shell) || commandFlag.MatchString(shell[len(shell)-1]) {
			return nil
		}
		return []string{"-c"}
	}
	switch {
	case namesOneOf(shell, "bash", "zsh", "ksh"):
		return []string{"-e", "-o", "pipefail", "-c"}
	case IsPOSIX(shell):
		return []string{"-e", "-c"}
	}
	return []string{"-c"}
}

// parse returns nil for a command that cannot be read as shell.
func parse(s config.Stage) *syntax.File {
	if s.Argv != nil || !IsPOSIX(s.Shell) || len(s.Run) > maxParsed {
		return nil
	}
	language := syntax.LangBash
	if namesOneOf(s.Shell, "zsh") {
		language = syntax.LangZsh
	}
	script, err := syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(s.Run), "")
	if err != nil {
		return nil
	}
	return script
}

func hasNode(root syntax.Node, wanted func(syntax.Node) bool) bool {
	found := false
	syntax.Walk(root, func(node syntax.Node) bool {
		found = found || wanted(node)
		return !found
	})
	return found
}
