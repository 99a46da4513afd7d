package discover

import "strings"

// reach says whether make would read a line. Where that depends on a command's output,
// the targets of both branches count, and the variables of the likelier one.
type reach int

const (
	certain reach = iota
	likely
	unlikely
	// never is read too, since a variable on the command line can turn it on.
	never
)

// branch is the part of a conditional that is being read.
type branch struct {
	outer, own reach
	// Of the conditions so far: taken is set if one seems to hold, settled if one surely
	// does, and doubtful if one depends on a value that make may not share.
	taken, settled, doubtful bool
	// mark and inRule are what to go back to, after a branch that is not taken.
	mark   int
	inRule bool
}

func (m *makefile) conditional(p *passage, word, rest string) {
	if word != "else" && word != "endif" {
		p.branches = append(p.branches, branch{outer: m.reach})
		m.enter(p, word, rest)
		return
	}
	if len(p.branches) == 0 {
		return
	}
	m.leave(p)
	if word == "endif" {
		p.branches = p.branches[:len(p.branches)-1]
		return
	}
	word, rest = firstWord(rest)
	m.enter(p, word, rest)
}

func (m *makefile) enter(p *passage, word, rest string) {
	b := &p.branches[len(p.branches)-1]
	var holds, doubted bool
	if b.outer != never && !b.settled {
		doubted = m.doubts(func() { holds = m.holds(word, strings.TrimSpace(rest)) })
	}
	b.doubtful = b.doubtful || doubted
	switch {
	case !holds && !doubted:
		b.own = never
	case !holds || b.taken:
		b.own = unlikely
	case b.doubtful:
		b.own = likely
	default:
		b.own = certain
	}
	b.taken = b.taken || holds
	b.settled = b.settled || holds && !doubted
	m.reach = max(b.outer, b.own)
	if b.own >= unlikely {
		b.mark, b.inRule = m.variables.begin(), p.inRule
	}
}

func (m *makefile) leave(p *passage) {
	b := p.branches[len(p.branches)-1]
	m.reach = b.outer
	if b.own < unlikely {
		return
	}
	changed := m.variables.undo(b.mark)
	if b.own == never {
		p.inRule = b.inRule
	} else if m.spend(len(changed) * stepCost) {
		m.variables.doubt(changed)
	}
}

func (m *makefile) holds(word, condition string) bool {
	switch word {
	case "ifdef", "ifndef":
		v := m.lookUp(strings.TrimSpace(m.expand(condition)))
		isSet := len(v.parts) > 1 || len(v.parts) == 1 && v.parts[0] != ""
		return isSet == (word == "ifdef")
	case "ifeq", "ifneq":
		left, right, isValid := operands(condition)
		m.doubted = m.doubted || !isValid
		return (m.expand(left) == m.expand(right)) == (word == "ifeq")
	default: // a plain else
		return true
	}
}

// operands takes apart (a,b), or "a" "b" with either kind of quote.
func operands(condition string) (left, right string, isValid bool) {
	if len(condition) < 2 {
		return "", "", false
	}
	first, inner, last := condition[0], condition[1:len(condition)-1], condition[len(condition)-1:]
	if first == '(' {
		both := splitArguments(inner, '(', 2)
		if len(both) < 2 {
			return "", "", false
		}
		return strings.TrimRight(both[0], blanks), strings.TrimLeft(both[1], blanks), last == ")"
	}
	left, rest, _ := strings.Cut(inner, string(first))
	right, isValid = strings.CutPrefix(strings.TrimLeft(rest, blanks), last)
	return left, right, isValid
}
