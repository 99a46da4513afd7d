package discover

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// makefile collects the targets of a Makefile and of those that it includes.
type makefile struct {
	dir      string
	budget   *budget
	ruleLine *regexp.Regexp
	read     map[string]bool
	targets  []string
	desc     map[string]string
	phony    map[string]bool
}

// maxWildLevels bounds the levels of an include that have a wildcard.
const maxWildLevels = 3

func readMakefile(path, _ string, b *budget) ([]Task, error) {
	m := makefile{
		dir:      filepath.Dir(path),
		budget:   b,
		ruleLine: regexp.MustCompile(`^([^:=#\t(][^:=#(]*?)\s*&?::?($|[^:=].*)`),
		read:     map[string]bool{},
		desc:     map[string]string{},
		phony:    map[string]bool{},
	}
	if err := m.scan(path); err != nil {
		return nil, err
	}
	var tasks []Task
	for _, name := range m.targets {
		// A target such as main.o or bin/app is a file, not something to ask for.
		isTask := m.phony[name] || !strings.ContainsAny(name, "./") && name[0] != '_'
		if isTask && b.admit(name) {
			tasks = append(tasks, viaTool("make", name, "", m.desc[name]))
		}
	}
	return tasks, nil
}

func (m *makefile) scan(path string) error {
	if m.read[path] {
		return nil
	}
	m.read[path] = true
	source, err := m.budget.read(path)
	if err != nil {
		return err
	}
	above, defining := "", false
	for line := range strings.SplitSeq(strings.ReplaceAll(source, "\\\n", " "), "\n") {
		words := append(strings.Fields(line), "", "")
		comment := above
		above = ""
		switch {
		case defining || startsDefine(words[0], words[1]):
			defining = words[0] != "endef"
		case strings.HasPrefix(line, "\t"):
		case strings.HasPrefix(words[0], "#"):
			above = comment
			if above == "" && !strings.HasPrefix(words[0], "##@") {
				above = strings.Trim(line, "#-= \t")
			}
		case slices.Contains([]string{"include", "-include", "sinclude"}, words[0]):
			m.include(words[1:])
		case slices.Contains([]string{"ifeq", "ifneq", "ifdef", "ifndef", "else", "export", "vpath"}, words[0]):
		default:
			if match := m.ruleLine.FindStringSubmatch(line); match != nil {
				above = m.rule(strings.Fields(match[1]), match[2], comment)
			}
		}
	}
	return nil
}

func startsDefine(first, second string) bool {
	return first == "define" || second == "define" && (first == "export" || first == "override")
}

// rule notes a rule's targets, and returns the comment if it is for a later line.
func (m *makefile) rule(targets []string, rest, comment string) string {
	prerequisites, inline, _ := strings.Cut(rest, "##")
	prerequisites, _, _ = strings.Cut(prerequisites, "#")
	prerequisites, _, _ = strings.Cut(prerequisites, ";")
	if slices.Contains(targets, ".PHONY") {
		for name := range strings.FieldsSeq(prerequisites) {
			m.phony[name] = true
		}
		return comment
	}
	if strings.Contains(prerequisites, "=") { // a variable for this target
		return comment
	}
	inline = strings.TrimSpace(inline)
	for _, name := range targets {
		if strings.ContainsAny(name, `%$\`) {
			continue
		}
		if _, known := m.desc[name]; !known {
			m.targets = append(m.targets, name)
		}
		m.desc[name] = cmp.Or(inline, m.desc[name], strings.TrimPrefix(comment, name+":"))
	}
	return ""
}

func (m *makefile) include(patterns []string) {
	for _, pattern := range patterns {
		levels := wildLevels(pattern)
		if pattern == "" || strings.Contains(pattern, "$") || levels > maxWildLevels || m.budget.err() != nil {
			continue
		}
		if levels > 0 {
			m.budget.files++ // a search costs something when it finds nothing, too
		}
		paths, _ := filepath.Glob(filepath.Join(m.dir, pattern))
		for _, path := range paths {
			_ = m.scan(path) // make may generate an included file
		}
	}
}

func wildLevels(pattern string) int {
	levels := 0
	for level := range strings.SplitSeq(pattern, "/") {
		if strings.ContainsAny(level, "*?[") {
			levels++
		}
	}
	return levels
}
