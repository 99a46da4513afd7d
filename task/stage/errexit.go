package stage

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devtask/internal/text"
)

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
			text.Safe(err.Error()) + "). Mend the script, or put bash 4.1 or newer on your PATH."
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
