package policy

import (
	"path"
	"strings"

	"devtask/config"
)

// index finds a path's rule without matching it against every glob.
type index struct {
	// byStart files the globs, in the order of their rules, under the file or the
	// folder that holds all that they match.
	byStart map[string][]ruleGlob
	rules   int
}

type ruleGlob struct {
	rule int
	glob string
	// ending is text that every matching path holds.
	ending string
}

func newIndex(rules []config.Rule, dir string) index {
	const symbols = `\*?[]{}`
	x := index{byStart: map[string][]ruleGlob{}, rules: len(rules)}
	for i, rule := range rules {
		for _, glob := range config.Rooted(dir, rule.Paths) {
			start := glob
			if first := strings.IndexAny(glob, symbols); first >= 0 {
				start = path.Dir(glob[:first])
			}
			stem := strings.TrimSuffix(glob, "/**")
			ending := strings.Trim(stem[strings.LastIndexAny(stem, symbols)+1:], "/")
			x.byStart[start] = append(x.byStart[start], ruleGlob{i, glob, ending})
		}
	}
	return x
}

// ruleFor is the first rule that matches file, or else the number of rules.
func (x index) ruleFor(file string) int {
	first := x.rules
	for start := file; ; start = path.Dir(start) {
		for _, g := range x.byStart[start] {
			if g.rule >= first {
				break
			}
			if strings.Contains(file, g.ending) && config.Matches([]string{g.glob}, file) {
				first = g.rule
			}
		}
		if start == path.Dir(start) {
			return first
		}
	}
}
