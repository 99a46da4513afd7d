// Package policy turns changed paths into the checks that they must pass. The
// plan follows from the policy and the paths, and from nothing else.
package policy

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/config"
	"devtask/config/shell"
	"devtask/internal/text"
	"devtask/task/record"
)

// maxUnreadArgs bounds the bytes of paths that are passed to a check which does not seem to read its arguments.
// Every system can start a command with that many.
const maxUnreadArgs = 64 << 10

// Step is one check of a plan, with the stages that carry it out.
type Step struct {
	record.Check
	Stages []config.Stage
}

// Plan lists the checks for paths, which start at the repository's root: first
// all of compile, then test, then startup. Dir is the config's directory. It fails
// if any path lacks any kind of check.
func Plan(p config.Policy, dir string, paths []string) ([]Step, error) {
	// The last group is for the paths that take no rule.
	groups := make([][]string, len(p.Rules)+1)
	rules := newIndex(p.Rules, dir)
	for _, path := range slices.Sorted(slices.Values(paths)) {
		i := rules.ruleFor(path)
		groups[i] = append(groups[i], path)
	}

	var steps []Step
	var gaps []string
	for _, kind := range config.Kinds() {
		rest := slices.Clone(groups[len(p.Rules)])
		for i, rule := range p.Rules {
			if check, has := rule.Checks[kind]; !has {
				rest = append(rest, groups[i]...)
			} else if len(groups[i]) > 0 {
				reason := fmt.Sprintf("rule %d (%s) matches %s", i+1, text.List(rule.Paths), text.List(groups[i]))
				steps = append(steps, step(fmt.Sprintf("%s:%d", kind, i+1), kind, check, reason, dir, groups[i]))
			}
		}
		slices.Sort(rest)
		switch check, has := p.Fallback[kind]; {
		case len(rest) == 0:
		case has:
			reason := fmt.Sprintf("the fallback: no rule has %s for %s", kind, text.List(rest))
			steps = append(steps, step(string(kind), kind, check, reason, dir, rest))
		default:
			gaps = append(gaps, fmt.Sprintf("\n  verify.fallback.%s, for %s", kind, text.List(rest)))
		}
	}
	if len(gaps) > 0 {
		return nil, record.CodePolicyGap.Errorf(
			"verification fails, because some changes have no check. "+
				"Add these to %s, each as a command, or as none to waive it:%s",
			config.FileName, strings.Join(gaps, ""))
	}
	return steps, nil
}

// sizeOf is the room that arguments take: each has a NUL and a pointer.
func sizeOf(args []string) int {
	size := 0
	for _, arg := range args {
		size += len(arg) + 1 + 8
	}
	return size
}

func step(name string, kind config.Kind, check config.Check, reason, dir string, paths []string) Step {
	args := make([]string, len(paths))
	for i, path := range paths {
		// A candidate chooses its file names, and must not choose a check's options.
		args[i], _ = filepath.Rel(dir, path)
		if strings.HasPrefix(args[i], "-") {
			args[i] = "./" + args[i]
		}
	}
	isShort := sizeOf(args) <= maxUnreadArgs
	rename := func(stage string) string { return name + strings.TrimPrefix(stage, string(kind)) }
	stages := slices.Clone(check.Stages)
	for i := range stages {
		s := &stages[i]
		s.Name = rename(s.Name)
		s.Kind = kind
		s.Needs = slices.Clone(s.Needs)
		for j, need := range s.Needs {
			s.Needs[j] = rename(need)
		}
		// A list that is too long for the system fails the check. It is never cut.
		if !s.Borrowed && (isShort || shell.TakesArgs(*s)) {
			s.Args = args
		}
	}
	planned := record.Check{
		Name: name, Kind: record.Category(kind), Reason: reason, Paths: len(paths), Waived: check.Waived,
	}
	return Step{planned, stages}
}

// index finds a path's rule without matching it against every glob.
type index struct {
	// byStart groups the globs, in the order of their rules, by the file or directory that contains everything
	// they match.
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
	x := index{byStart: map[string][]ruleGlob{}, rules: len(rules)}
	for i, rule := range rules {
		for _, glob := range config.Rooted(dir, rule.Paths) {
			start, stem := config.FixedPart(glob), strings.TrimSuffix(glob, "/**")
			ending := strings.Trim(stem[strings.LastIndexAny(stem, config.GlobSymbols)+1:], "/")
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
