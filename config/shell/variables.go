package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devtask/config"
)

// Variables lists the environment variables that a command's text reads. It does not look into the scripts
// and programs that the command starts.
func Variables(s config.Stage) []string {
	script := parse(s)
	if script == nil && s.Argv != nil {
		script = parse(config.Stage{Run: s.Command()})
	}
	var found []string
	if script == nil {
		found = variablesInText(s.Command())
	} else {
		found = readBy(script.Stmts, nil)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// readBy lists what statements read, apart from what is assigned already or what they have surely
// assigned by then.
func readBy(statements []*syntax.Stmt, assigned []string) (found []string) {
	for _, statement := range statements {
		found = append(found, readIn(statement, assigned)...)
		assigned = slices.Concat(assigned, assignedBy(statement))
	}
	return found
}

func readIn(root syntax.Node, assigned []string) (found []string) {
	add := func(names ...string) { found = append(found, names...) }
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			if node.Param != nil {
				add(node.Param.Value)
			}
		case *syntax.ArithmExp, *syntax.ArithmCmd:
			hasNode(node, func(inner syntax.Node) bool {
				if word, isWord := inner.(*syntax.Word); isWord {
					add(word.Lit())
				}
				return false
			})
		case *syntax.Redirect:
			if node.Hdoc != nil {
				add(variablesInText(literalText(node.Hdoc))...)
			}
		case *syntax.UnaryTest:
			if word, isWord := node.X.(*syntax.Word); isWord && node.Op == syntax.TsVarSet {
				add(word.Lit())
			}
		case *syntax.CallExpr:
			add(readByArguments(node)...)
		}
		inner, isCompound := readInCompound(node)
		add(inner...)
		return !isCompound
	})
	return slices.DeleteFunc(found, func(name string) bool {
		return !syntax.ValidName(name) || slices.Contains(assigned, name)
	})
}

// readInCompound handles the nodes in which one part runs after another, and so has its assignments.
func readInCompound(node syntax.Node) (found []string, isCompound bool) {
	switch node := node.(type) {
	case *syntax.Block:
		return readBy(node.Stmts, nil), true
	case *syntax.Subshell:
		return readBy(node.Stmts, nil), true
	case *syntax.CmdSubst:
		return readBy(node.Stmts, nil), true
	case *syntax.CaseItem:
		for _, pattern := range node.Patterns {
			found = append(found, readIn(pattern, nil)...)
		}
		return append(found, readBy(node.Stmts, nil)...), true
	case *syntax.BinaryCmd:
		return readBy([]*syntax.Stmt{node.X, node.Y}, nil), node.Op == syntax.AndStmt
	case *syntax.WhileClause:
		return readBy(slices.Concat(node.Cond, node.Do), nil), true
	case *syntax.IfClause:
		for ; node != nil; node = node.Else {
			found = append(found, readBy(slices.Concat(node.Cond, node.Then), nil)...)
		}
		return found, true
	case *syntax.ForClause:
		if loop, overWords := node.Loop.(*syntax.WordIter); overWords {
			return append(readIn(loop, nil), readBy(node.Do, []string{loop.Name.Value})...), true
		}
	}
	return nil, false
}

// assignedBy lists the variables that a statement sets whenever it succeeds.
func assignedBy(statement *syntax.Stmt) (names []string) {
	var assigns []*syntax.Assign
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt || command.Op == syntax.OrStmt {
			return assignedBy(command.X)
		}
	case *syntax.DeclClause:
		assigns = command.Args
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			assigns = command.Assigns
		} else if slices.Contains([]string{"read", "unset"}, command.Args[0].Lit()) {
			for _, word := range command.Args[1:] {
				names = append(names, word.Lit())
			}
		}
	}
	for _, assign := range assigns {
		if assign.Name != nil && !assign.Naked && !assign.Append {
			names = append(names, assign.Name.Value)
		}
	}
	return names
}

// readByArguments looks at the quoted text that a program gets, since that may be code, as for sh -c.
func readByArguments(call *syntax.CallExpr) (found []string) {
	if len(call.Args) == 0 || givesOnlyText(call.Args[0].Lit()) {
		return nil
	}
	words := make([]string, len(call.Args))
	for i, word := range call.Args {
		words[i] = literalText(word)
		isScript := i > 1 && strings.HasPrefix(words[i-1], "-") && strings.HasSuffix(words[i-1], "c") &&
			IsPOSIX(words[:i])
		if isScript {
			found, words[i] = append(found, Variables(config.Stage{Run: words[i]})...), ""
		}
	}
	return slices.DeleteFunc(append(found, variablesInText(strings.Join(words, " "))...), func(name string) bool {
		return slices.ContainsFunc(call.Assigns, func(a *syntax.Assign) bool { return a.Name.Value == name })
	})
}

func givesOnlyText(program string) bool {
	return slices.Contains([]string{"echo", "printf", "grep", "sed"}, program)
}

// literalText is a word without its quotes and its expansions.
func literalText(word *syntax.Word) (text string) {
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			text += node.Value
		case *syntax.SglQuoted:
			text += node.Value
		case *syntax.Word, *syntax.DblQuoted:
			return true
		}
		return false
	})
	return text
}

// variablesInText finds $NAME, printenv NAME, and how other languages say that: os.environ["NAME"],
// getenv("NAME"), process.env.NAME, ENV["NAME"] and $ENV{NAME}.
func variablesInText(text string) (found []string) {
	pattern := regexp.MustCompile(`(?:(?i:\b(?:get)?env(?:iron)?(?:\.get|\.fetch)?)[\[({]\s*\\?["']?|\$ENV\{["']?|` +
		`\benv\.|\$env:|\bprintenv\s+|\$\{?[#!]?)([A-Za-z_]\w*)`)
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
