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
	dir     string
	read    map[string]bool
	targets []string
	desc    map[string]string
	phony   map[string]bool
}

func readMakefile(path, _ string) ([]Task, error) {
	m := makefile{dir: filepath.Dir(path), read: map[string]bool{}, desc: map[string]string{}, phony: map[string]bool{}}
	if err := m.scan(path); err != nil {
		return nil, err
	}
	var tasks []Task
	for _, name := range m.targets {
		// A target such as main.o or bin/app is a file, not something to ask for.
		if m.phony[name] || !strings.ContainsAny(name, "./") && name[0] != '_' {
			tasks = append(tasks, viaTool("make", "", name, "", m.desc[name]))
		}
	}
	return tasks, nil
}

func (m *makefile) scan(path string) error {
	if m.read[path] || len(m.read) > maxIncludes {
		return nil
	}
	m.read[path] = true
	source, err := readText(path)
	if err != nil {
		return err
	}
	rule := regexp.MustCompile(`^([^:=#\t(][^:=#(]*?)\s*&?::?($|[^:=].*)`)
	above, defining := "", false
	for line := range strings.SplitSeq(strings.ReplaceAll(source, "\\\n", " "), "\n") {
		words := append(strings.Fields(line), "", "")
		comment := above
		above = ""
		switch {
		case defining || words[0] == "define" || words[1] == "define" && (words[0] == "export" || words[0] == "override"):
			defining = words[0] != "endef"
		case strings.HasPrefix(line, "\t"):
		case strings.HasPrefix(words[0], "#"):
			if above = comment; above == "" && !strings.HasPrefix(words[0], "##@") {
				above = strings.Trim(line, "#-= \t")
			}
		case slices.Contains([]string{"include", "-include", "sinclude"}, words[0]):
			m.include(words[1:])
		case slices.Contains([]string{"ifeq", "ifneq", "ifdef", "ifndef", "else", "export", "vpath"}, words[0]):
		default:
			if match := rule.FindStringSubmatch(line); match != nil {
				above = m.rule(strings.Fields(match[1]), match[2], comment)
			}
		}
	}
	return nil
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
	for _, name := range targets {
		if strings.ContainsAny(name, `%$\`) {
			continue
		}
		if _, known := m.desc[name]; !known {
			m.targets = append(m.targets, name)
		}
		m.desc[name] = cmp.Or(strings.TrimSpace(inline), m.desc[name], strings.TrimPrefix(comment, name+":"))
	}
	return ""
}

func (m *makefile) include(patterns []string) {
	for _, pattern := range patterns {
		if pattern != "" && !strings.Contains(pattern, "$") {
			paths, _ := filepath.Glob(filepath.Join(m.dir, pattern))
			for _, path := range paths {
				_ = m.scan(path) // make may generate an included file
			}
		}
	}
}
