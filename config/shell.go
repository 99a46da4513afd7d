package config

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxParsed bounds the commands that are parsed, and so the parser's stack.
const maxParsed = 64 << 10

// IsPOSIXShell reports whether a shell takes $0 before the arguments. The
// default, nil, does.
func IsPOSIXShell(shell []string) bool {
	return len(shell) == 0 || namesOneOf(shell, "sh", "bash", "zsh", "dash", "ksh", "ash")
}

func namesOneOf(shell []string, programs ...string) bool {
	return slices.ContainsFunc(shell, func(word string) bool { return slices.Contains(programs, filepath.Base(word)) })
}

// TakesArgs reports whether the command may read the arguments given after "--".
// It says no only when the whole command was understood.
func (s Stage) TakesArgs() bool {
	if s.Dependency {
		return false
	}
	script := s.script()
	return script == nil || hasNode(script, mayReadArgs)
}

// idlesWithoutArgs reports whether the command plainly works through its
// arguments, and does not only hand them to a tool as extra options.
func (s Stage) idlesWithoutArgs() bool {
	script := s.script()
	return script != nil && hasNode(script, worksThroughArgs)
}

// script is the parsed command, or nil for one that cannot be read as shell.
func (s Stage) script() *syntax.File {
	if s.Argv != nil || !IsPOSIXShell(s.Shell) || len(s.Run) > maxParsed {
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

func mayReadArgs(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.ParamExp:
		isIndirect := node.Excl || node.Param == nil || node.Flags != nil
		return isIndirect || namesArgs(node.Param.Value) || hasSliceOfArgs(node)
	case *syntax.WordIter:
		return !node.InPos.IsValid()
	case *syntax.CallExpr:
		return mayRunUnseenCode(node.Args)
	}
	return false
}

func hasSliceOfArgs(p *syntax.ParamExp) bool {
	if p.Slice == nil {
		return false
	}
	return slices.ContainsFunc([]syntax.ArithmExpr{p.Slice.Offset, p.Slice.Length}, func(bound syntax.ArithmExpr) bool {
		return bound != nil && hasNode(bound, mayReadArgs)
	})
}

func namesArgs(parameter string) bool {
	isPosition := parameter != "0" && strings.Trim(parameter, "0123456789") == ""
	return isPosition || slices.Contains([]string{"@", "*", "#", "BASH_ARGV", "BASH_ARGC", "argv", "ARGC"}, parameter)
}

// mayRunUnseenCode reports whether a command may be a builtin that reads the
// arguments, or that runs text which was not parsed.
func mayRunUnseenCode(words []*syntax.Word) bool {
	for _, word := range words {
		name := word.Lit()
		switch {
		case name == "builtin" || name == "command" || strings.HasPrefix(name, "-"):
		case name == "" || strings.Contains(name, `\`):
			return !hasNode(word, isPartOfPath)
		default:
			builtins := []string{"eval", "source", ".", "trap", "alias", "getopts", "shift", "zparseopts"}
			return slices.Contains(builtins, name)
		}
	}
	return false
}

func isPartOfPath(node syntax.Node) bool {
	literal, ok := node.(*syntax.Lit)
	return ok && strings.HasPrefix(literal.Value, "/")
}

func worksThroughArgs(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.WordIter:
		return !node.InPos.IsValid() || len(node.Items) == 1 && isAllArgs(node.Items[0].Parts)
	case *syntax.WhileClause:
		return slices.ContainsFunc(node.Cond, func(test *syntax.Stmt) bool { return hasNode(test, countsArgs) })
	case *syntax.BinaryCmd:
		return node.Op == syntax.Pipe && givesArgsTo(node.X.Cmd, "printf", "echo")
	case *syntax.CallExpr:
		// Without files these read their stdin, which is empty.
		return givesArgsTo(node,
			"grep", "egrep", "fgrep", "cat", "sed", "awk", "perl", "head", "tail", "wc", "jq", "gofmt")
	}
	return false
}

func countsArgs(node syntax.Node) bool {
	p, ok := node.(*syntax.ParamExp)
	return ok && p.Param != nil && (p.Param.Value == "#" || p.Param.Value == "1")
}

func givesArgsTo(command syntax.Command, programs ...string) bool {
	call, ok := command.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && slices.Contains(programs, filepath.Base(call.Args[0].Lit())) &&
		slices.ContainsFunc(call.Args, func(word *syntax.Word) bool { return isAllArgs(word.Parts) })
}

func isAllArgs(parts []syntax.WordPart) bool {
	if len(parts) != 1 {
		return false
	}
	switch part := parts[0].(type) {
	case *syntax.DblQuoted:
		return isAllArgs(part.Parts)
	case *syntax.ParamExp:
		return part.Param != nil && part.Exp == nil && (part.Param.Value == "@" || part.Param.Value == "*")
	}
	return false
}
