package discover

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"devtask/internal/disk"
	"devtask/internal/text"
)

// rules are the targets of a Makefile and of those that it includes.
type rules struct {
	// targets are in the order of their first rule.
	targets  []string
	byName   map[string]target
	phony    map[string]bool
	patterns []patternRule
	// partial are the targets of which a part is unknown.
	partial []string
	// suffixes are those that an old-style rule such as .c.o can join.
	suffixes map[string]bool
	// forwards are the prerequisites of the rules for any name, such as common-% in `%: common-%`.
	forwards []string
	// absent are the optional includes that are not there, which make may generate.
	absent []string
	// hasUnparsed is set if make reads something that was not understood here.
	hasUnparsed bool
}

type target struct {
	desc, script string
	// active is false if all its rules stand in conditionals that are off.
	active bool
	// certain is set if make surely reads one of them.
	certain bool
}

type patternRule struct{ pattern, desc string }

func readMakefile(dir, file, root string, b *budget) (taskList, error) {
	m := newMakefile(dir, root, b)
	if err := m.read(file); err != nil {
		return taskList{}, err
	}
	m.rules.addForwarded()
	m.rules.hasUnparsed = m.rules.hasUnparsed || m.variables.incomplete || m.work > maxWork ||
		slices.ContainsFunc(m.rules.absent, m.rules.mayMake)
	var found taskList
	isInternal := internalTargets(m.sources[disk.From(dir, file)])
	for _, name := range m.rules.targets {
		if m.rules.isTask(name) && !isInternal(name) && b.admit(name) {
			task := viaTool("make", name, "", m.rules.byName[name].desc)
			task.Script = m.rules.byName[name].script
			found.tasks = append(found.tasks, task)
		}
	}
	found.unlisted = func(name string) (Task, bool) {
		task := makeTask(dir, name)
		var hasRule bool
		task.Desc, hasRule = m.rules.find(name)
		return task, hasRule
	}
	found.probe = func(name string) string {
		if m.rules.byName[name].certain || !m.rules.hasUnparsed && !m.rules.mayHave(name) {
			return ""
		}
		return makeProbe(file, name)
	}
	return found, nil
}

// makeTask hands a goal to make. One below $(CURDIR) has another path in a worktree.
func makeTask(dir, name string) Task {
	task := viaTool("make", name, "", "")
	if filepath.IsAbs(name) && disk.Within(dir, name) {
		below, _ := filepath.Rel(dir, name)
		task.Command = `make "$(pwd -P)"/` + text.SingleQuote(below) + ` "$@"`
	}
	return task
}

func newRules() rules {
	r := rules{byName: map[string]target{}, phony: map[string]bool{}, suffixes: map[string]bool{}}
	const builtIn = ".out .a .ln .o .c .cc .C .cpp .p .f .F .m .r .y .l .s .S .mod .sym .def .h .info .dvi .tex .sh .el"
	for suffix := range strings.FieldsSeq(builtIn) {
		r.suffixes[suffix] = true
	}
	return r
}

// isTask tells a target that people call from a file such as main.o or bin/app.
func (r *rules) isTask(name string) bool {
	isAskedFor := r.phony[name] || !strings.ContainsAny(name, "./") && name[0] != '_'
	return isAskedFor && r.byName[name].active && !filepath.IsAbs(name)
}

// add notes a rule. A description on its line overrides an earlier one, and a comment above it does not.
func (r *rules) add(name, inline, above string, at likelihood) {
	active := at != never
	known, isKnown := r.byName[name]
	if !isKnown {
		r.targets = append(r.targets, name)
	}
	known.active, known.certain = known.active || active, known.certain || at == certain
	switch {
	case inline != "" && active == known.active:
		known.desc = inline
	case known.desc == "":
		known.desc = cmp.Or(inline, strings.TrimPrefix(above, name+":"))
	}
	r.byName[name] = known
}

// addCommand notes the start of a target's recipe.
func (r *rules) addCommand(target, command string) {
	const longest = 2000
	if known, isKnown := r.byName[target]; isKnown && len(known.script)+len(command) < longest {
		known.script += command + "\n"
		r.byName[target] = known
	}
}

// find knows the names that have a rule. One that fits any name would make a task of every typo.
func (r *rules) find(name string) (desc string, found bool) {
	name = withoutDotSlash(name)
	if isSpecialTarget(name) {
		return "", false
	}
	if known, isKnown := r.byName[name]; isKnown {
		return known.desc, true
	}
	for _, rule := range r.patterns {
		subject := name
		if !strings.Contains(rule.pattern, "/") {
			subject = name[strings.LastIndexByte(name, '/')+1:]
		}
		if stem, fits := stemOf(rule.pattern, subject); fits && stem != "" && rule.pattern != "%" {
			return rule.desc, true
		}
	}
	return "", r.hasSuffixRule(filepath.Ext(name)) || r.mayBePartial(name)
}

func (r *rules) hasSuffixRule(suffix string) bool {
	return r.suffixes[suffix] && slices.ContainsFunc(r.targets, func(rule string) bool {
		source, ends := strings.CutSuffix(rule, suffix)
		return ends && r.suffixes[source]
	})
}

// mayBePartial fits app-linux to app-$(shell go env GOOS), and nothing to bin/$(shell ls cmd).
func (r *rules) mayBePartial(name string) bool {
	wildcards := strings.NewReplacer(unknown, "*", "%", "*")
	return slices.ContainsFunc(r.partial, func(partial string) bool {
		isTelling := strings.ContainsFunc(filepath.Base(partial), unicode.IsLetter)
		return isTelling && matchesWildcards(wildcards.Replace(partial), name)
	})
}

// isSpecialTarget is true of .PHONY, .DEFAULT and their like.
func isSpecialTarget(name string) bool {
	rest, dotted := strings.CutPrefix(name, ".")
	return dotted && strings.Trim(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
}

// withoutDotSlash spells a name as make keeps it.
func withoutDotSlash(name string) string {
	for len(name) > 2 && strings.HasPrefix(name, "./") {
		name = name[2:]
	}
	return name
}

// stemOf is what the % of a pattern stands for in a word.
func stemOf(pattern, word string) (stem string, fits bool) {
	prefix, suffix, isPattern := strings.Cut(pattern, "%")
	if !isPattern {
		return "", pattern == word
	}
	stem, fits = strings.CutPrefix(word, prefix)
	if !fits {
		return "", false
	}
	return strings.CutSuffix(stem, suffix)
}

// addForwarded makes a target of build, given `%: common-%` and a task common-build.
func (r *rules) addForwarded() {
	const mostPatterns = 10
	for _, pattern := range r.forwards[:min(len(r.forwards), mostPatterns)] {
		for _, name := range slices.Clone(r.targets) {
			stem, fits := stemOf(pattern, name)
			_, isKnown := r.byName[stem]
			// make looks for no pattern rule for a phony target.
			if fits && stem != "" && !isKnown && !r.phony[stem] && r.isTask(name) {
				r.targets, r.byName[stem] = append(r.targets, stem), r.byName[name]
			}
		}
	}
}

// mayMake reports whether a rule is written for a name, or for some that may be it.
func (r *rules) mayMake(name string) bool {
	_, found := r.find(name)
	return found
}

// mayHave also counts the rules that fit any name.
func (r *rules) mayHave(name string) bool {
	wildcards := strings.NewReplacer(unknown, "*", "%", "*")
	_, hasDefault := r.byName[".DEFAULT"]
	return hasDefault || r.mayMake(name) ||
		slices.ContainsFunc(r.patterns, func(rule patternRule) bool { return rule.pattern == "%" }) ||
		slices.ContainsFunc(r.partial, func(p string) bool { return matchesWildcards(wildcards.Replace(p), name) })
}

// makeProbeScript is an awk program that reads the database of `make -p`, and exits 3 if make lacks the goal.
// A goal counts if it has a prerequisite, or a command that does something: make also passes for a mere file
// of that name, and for the `%: FORCE ; @:` that swallows arguments. So the prerequisite of a rule for any
// name must have the goal in its own. Any error but the lack of the goal is for make to report.
const makeProbeScript = `BEGIN { goal = ENVIRON["goal"] } /^$/ { ours = recipe = 0 } ` +
	`recipe && substr($0, 2) !~ /^[\t @+-]*(:|true|#.*)? *$/ { has = 1 } ` +
	`/^[^ \t]*: \*\*\* / && index($0, goal "\047.  Stop") == 0 { has = 1 } ` +
	`/^[^\t]/ && ($1 == goal ":" || $1 == goal "::") && !/ [:+?!]*=( |$)/ { ours = 1; $1 = ""; needs = needs $0 } ` +
	`ours && index($0, "stem: \047" goal "\047") { any = 1 } ` +
	`ours && /^#  (recipe|commands) to execute/ { recipe = 1 } ` +
	`END { exit (has || (any ? index(needs, goal) : needs != "")) ? 0 : 3 }`

// makeProbe asks make in a dry run. That generates the missing includes. It would also run the
// commands that mention $(MAKE), so the goal gets a shell that does nothing.
func makeProbe(file, name string) string {
	const form = `{ printf '%%s: %%s\n' %s 'SHELL := true' %[1]s '.SHELLFLAGS := -c :' | ` +
		`LC_ALL=C make -rnp -f %s -f - %s 2>&1 || :; } | goal=%[3]s awk %s; [ $? != 3 ]`
	escaped := strings.NewReplacer("$", "$$", ":", `\:`, "#", `\#`, " ", `\ `).Replace(name)
	return fmt.Sprintf(form,
		text.SingleQuote(escaped), file, text.SingleQuote(name), text.SingleQuote(makeProbeScript))
}
