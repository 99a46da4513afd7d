package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devtask/config"
)

// TakesArgs reports whether the command may read the arguments given after "--".
// It says no only when the whole command was understood.
func TakesArgs(s config.Stage) bool {
	if s.Dependency {
		return false
	}
	script := parse(s)
	return script == nil || hasNode(script, mayReadArgs)
}

// NeedsArgs reports whether the command clearly iterates over its arguments, and so does nothing without
// them. A command that only passes them to a tool as extra options does not.
func NeedsArgs(s config.Stage) bool {
	script := parse(s)
	return script != nil && hasNode(script, worksThroughArgs)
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
