package discover

import (
	"fmt"
	"slices"
	"strings"

	"devtask/internal/text"
)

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
		slices.ContainsFunc(r.partial, func(p string) bool { return fitsWildcards(wildcards.Replace(p), name) })
}

// makeAnswer is an awk program that reads the database of `make -p`, and exits 3 if make lacks the goal.
// A goal counts if it has a prerequisite, or a command that does something: make also passes for a mere file
// of that name, and for the `%: FORCE ; @:` that swallows arguments. So the prerequisite of a rule for any
// name must have the goal in its own. Any error but the lack of the goal is for make to report.
const makeAnswer = `BEGIN { goal = ENVIRON["goal"] } /^$/ { ours = recipe = 0 } ` +
	`recipe && substr($0, 2) !~ /^[\t @+-]*(:|true|#.*)? *$/ { has = 1 } ` +
	`/^[^ \t]*: \*\*\* / && index($0, goal "\047.  Stop") == 0 { has = 1 } ` +
	`/^[^\t]/ && ($1 == goal ":" || $1 == goal "::") && !/ [:+?!]*=( |$)/ { ours = 1; $1 = ""; needs = needs $0 } ` +
	`ours && index($0, "stem: \047" goal "\047") { any = 1 } ` +
	`ours && /^#  (recipe|commands) to execute/ { recipe = 1 } ` +
	`END { exit (has || (any ? index(needs, goal) : needs != "")) ? 0 : 3 }`

// makeQuestion asks make in a dry run. That generates the missing includes. It would also run the
// commands that mention $(MAKE), so the goal gets a shell that does nothing.
func makeQuestion(file, name string) string {
	const form = `{ printf '%%s: %%s\n' %s 'SHELL := true' %[1]s '.SHELLFLAGS := -c :' | ` +
		`LC_ALL=C make -rnp -f %s -f - %s 2>&1 || :; } | goal=%[3]s awk %s; [ $? != 3 ]`
	escaped := strings.NewReplacer("$", "$$", ":", `\:`, "#", `\#`, " ", `\ `).Replace(name)
	return fmt.Sprintf(form,
		text.SingleQuote(escaped), file, text.SingleQuote(name), text.SingleQuote(makeAnswer))
}
