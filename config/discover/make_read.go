package discover

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// makefile reads a Makefile as make does before it builds anything, but runs no command.
type makefile struct {
	*expander
	budget *budget
	rules  rules
	// included has its own budget, so that $(wildcard) cannot use up that of the includes.
	included *globber
	sources  map[string]string
	// open holds the files that are being read, which stops a cycle of includes.
	open map[string]bool
	// likelihood is that of the current line.
	likelihood likelihood
}

// scanState is the state of reading one file, or the text of one $(eval).
type scanState struct {
	// target is the last one of the rule that is being read.
	target   string
	lines    lines
	branches []branch
	// inRule is set where a line that starts with a tab is a command.
	inRule bool
	// comment may describe the next rule.
	comment string
}

func newMakefile(dir, root string, b *budget) *makefile {
	m := &makefile{
		budget: b, rules: newRules(), included: newGlobber(dir), sources: map[string]string{}, open: map[string]bool{},
	}
	m.expander = newExpander(dir, root, func(source string) {
		// A conditional that is off may be all that ends a recursion.
		if m.likelihood != never {
			m.scan(source)
		}
	})
	return m
}

func (m *makefile) read(name string) error {
	path := unmask(disk.From(m.dir, name))
	source, again := m.sources[path]
	if m.open[path] || again && (m.likelihood == never || !m.spend(len(source))) {
		return nil
	}
	if !again {
		var err error
		if source, err = m.budget.read(path); err != nil {
			return err
		}
		m.sources[path] = source
	}
	m.open[path] = true
	defer delete(m.open, path)
	list := m.variables.get("MAKEFILE_LIST")
	list.parts = append(list.parts, withoutDotSlash(name))
	m.variables.set("MAKEFILE_LIST", list)
	m.scan(source)
	return nil
}

func (m *makefile) scan(source string) {
	p := &scanState{lines: lines{source}}
	for line, more := p.lines.next(); more; line, more = p.lines.next() {
		m.line(p, line)
	}
	for len(p.branches) > 0 {
		m.rules.hasUnparsed = true
		m.conditional(p, "endif", "")
	}
}

func (m *makefile) line(p *scanState, line string) {
	above := p.comment
	p.comment = ""
	isIndented := strings.HasPrefix(line, m.recipePrefix())
	if isIndented && p.inRule {
		m.rules.addCommand(p.target, line[len(m.recipePrefix()):])
		return
	}
	code, comment := cutOutside(strings.TrimLeft(line, blanks), "#")
	if code == "" {
		if comment != "" && !isIndented {
			p.comment = description(above, comment)
		}
		return
	}
	if a, isAssignment := parseAssignment(code); isAssignment {
		if a.isBlock {
			a.value = p.lines.block()
		}
		m.assign(a)
		p.inRule = false
		return
	}
	word, rest := firstWord(code)
	switch word {
	case "ifeq", "ifneq", "ifdef", "ifndef", "else", "endif":
		m.conditional(p, word, rest)
	case "include", "-include", "sinclude":
		m.include(rest, word == "include")
		p.inRule = false
	case "undefine":
		m.variables.set(strings.TrimSpace(m.expand(rest)), variable{uncertain: m.likelihood != certain})
		p.inRule = false
	case "export", "unexport", "vpath", "load", "-load":
		p.inRule = false
	default:
		if !isIndented {
			p.target = ""
			m.rule(p, code, comment, above)
		} else if m.likelihood != never {
			m.rules.hasUnparsed = true
		}
	}
}

func (m *makefile) recipePrefix() string {
	if parts := m.variables.byName[".RECIPEPREFIX"].parts; len(parts) > 0 && parts[0] != "" {
		return parts[0][:1]
	}
	return "\t"
}

// description keeps the first line of a comment. One that starts with ##@ is a heading.
func description(above, comment string) string {
	if above != "" || strings.HasPrefix(comment, "##@") {
		return above
	}
	return strings.Trim(comment, "#-= \t")
}

// rule notes a rule's targets. A line with no colon may have one once it is expanded.
func (m *makefile) rule(p *scanState, code, comment, above string) {
	code, _ = cutOutside(code, ";")
	written, rest := cutOutside(code, ":")
	targets, more := cutOutside(m.expand(written), ":")
	rest = more + rest
	p.inRule = rest != ""
	if !p.inRule { // a mistake, or the output of a command
		m.rules.hasUnparsed = m.rules.hasUnparsed || m.likelihood != never && strings.TrimSpace(targets) != ""
		return
	}
	prerequisites := strings.TrimLeft(rest, ":")
	if _, isVariable := parseAssignment(strings.TrimLeft(prerequisites, blanks)); isVariable {
		p.inRule, p.comment = false, above
		return
	}
	_, inline, _ := strings.Cut(comment, "##")
	inline = strings.TrimSpace(inline)
	names := fileNames(strings.TrimSuffix(targets, "&"))
	if slices.Contains(names, ".PHONY") {
		m.mark(m.rules.phony, prerequisites)
		p.comment = above
	}
	if slices.Contains(names, ".SUFFIXES") {
		m.mark(m.rules.suffixes, prerequisites)
	}
	if slices.Contains(names, "%") && m.likelihood == certain {
		if needed := fileNames(m.expand(prerequisites)); len(needed) == 1 && strings.Contains(needed[0], "%") {
			m.rules.forwards = append(m.rules.forwards, unmask(needed[0]))
		}
	}
	for _, name := range names {
		switch {
		case strings.Contains(name, unknown):
			m.rules.partial = append(m.rules.partial, unmask(name))
		case strings.Contains(name, "%"):
			m.rules.patterns = append(m.rules.patterns, patternRule{unmask(name), cmp.Or(inline, above)})
		default:
			m.rules.add(unmask(name), inline, above, m.likelihood)
			p.target = unmask(name)
		}
	}
}

func (m *makefile) mark(set map[string]bool, names string) {
	for _, name := range fileNames(m.expand(names)) {
		set[unmask(name)] = true
	}
}

func (m *makefile) include(patterns string, required bool) {
	for _, pattern := range fileNames(m.expand(patterns)) {
		if isDependencyFile(pattern) || m.budget.err() != nil {
			continue
		}
		if isWild(pattern) {
			m.budget.files++ // a search costs something when it finds nothing, too
		}
		names, complete := m.included.glob(pattern)
		for _, name := range names {
			if err := m.read(name); err != nil {
				complete = false
			}
		}
		// Make may generate a file that it needs.
		if m.likelihood != never && (!complete || required && len(names) == 0) {
			m.variables.incomplete = true
		} else if m.likelihood != never && len(names) == 0 {
			m.rules.absent = append(m.rules.absent, unmask(pattern))
		}
	}
}

// isDependencyFile is true of what a compiler writes for each object. There may be
// thousands, and they hold no task.
func isDependencyFile(name string) bool {
	return slices.Contains([]string{".d", ".dep", ".P", ".Po", ".Plo"}, filepath.Ext(name))
}

func (m *makefile) assign(a assignment) {
	name := strings.TrimSpace(m.expand(a.name))
	old := m.variables.get(name)
	if old.override && !a.override {
		return
	}
	v := variable{parts: []string{a.value}, override: a.override, uncertain: m.likelihood != certain}
	switch {
	case a.operator == "?=" && old.isDefined():
		return
	case a.operator == "?=":
		v.uncertain = v.uncertain || old.uncertain
	case a.operator == "!=":
		v = m.expandNow(v, "$(shell "+a.value+")")
	case a.operator == "+=":
		if old.simple {
			v = m.expandNow(v, a.value)
		}
		old.parts = append(old.parts, v.parts...)
		v.parts = old.parts
		v.uncertain = v.uncertain || old.uncertain
	case a.operator != "=" && m.likelihood != never: // what is off is expanded only if a name needs it
		v = m.expandNow(v, a.value)
	}
	m.variables.set(name, v)
}

// expandNow expands a text now, and makes that the variable's value.
func (m *makefile) expandNow(v variable, text string) variable {
	var value string
	doubted := m.isUncertain(func() { value = m.expand(text) })
	v.parts, v.simple = []string{value}, true
	v.uncertain = v.uncertain || doubted
	return v
}

// likelihood says whether make would read a line. Where that depends on a command's output,
// the targets of both branches count, and the variables of the likelier one.
type likelihood int

const (
	certain likelihood = iota
	likely
	unlikely
	// never is read too, since a variable on the command line can turn it on.
	never
)

// branch is the part of a conditional that is being read.
type branch struct {
	outer, own likelihood
	// Of the conditions so far: taken is set if one seems to hold, settled if one surely does, and uncertain
	// if one depends on a value that may differ in make.
	taken, settled, uncertain bool
	// mark and inRule are what to go back to, after a branch that is not taken.
	mark   int
	inRule bool
}

func (m *makefile) conditional(p *scanState, word, rest string) {
	if word != "else" && word != "endif" {
		p.branches = append(p.branches, branch{outer: m.likelihood})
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

func (m *makefile) enter(p *scanState, word, rest string) {
	b := &p.branches[len(p.branches)-1]
	var holds, doubted bool
	if b.outer != never && !b.settled {
		doubted = m.isUncertain(func() { holds = m.holds(word, strings.TrimSpace(rest)) })
	}
	b.uncertain = b.uncertain || doubted
	switch {
	case !holds && !doubted:
		b.own = never
	case !holds || b.taken:
		b.own = unlikely
	case b.uncertain:
		b.own = likely
	default:
		b.own = certain
	}
	b.taken = b.taken || holds
	b.settled = b.settled || holds && !doubted
	m.likelihood = max(b.outer, b.own)
	if b.own >= unlikely {
		b.mark, b.inRule = m.variables.begin(), p.inRule
	}
}

func (m *makefile) leave(p *scanState) {
	b := p.branches[len(p.branches)-1]
	m.likelihood = b.outer
	if b.own < unlikely {
		return
	}
	changed := m.variables.undo(b.mark)
	if b.own == never {
		p.inRule = b.inRule
	} else if m.spend(len(changed) * stepCost) {
		m.variables.markUncertain(changed)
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
		m.uncertain = m.uncertain || !isValid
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
