package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"devtask/internal/text"
)

// mirrors has the rows for found tasks, with no config.
func mirrors() []row {
	var rows []row
	for _, p := range []project{
		makeProject(), cmakeProject(), cargoProject(), typeScriptProject(), pythonProject(), goProject(),
	} {
		rows = append(rows,
			row{p.name + ", unchanged", needing(p.tools, p.unchanged)},
			row{p.name + ", one file changed", needing(p.tools, p.changed)})
	}
	watched := makeProject()
	return append(rows, row{"`--watch`, from a save to the summary", needing(watched.tools, watched.watch)})
}

// ignoredFiles has the rows for a mirror with many files.
func ignoredFiles() []row {
	return []row{
		{"100,000 ignored files, repeated", needing([]string{"make"}, repeatedAgainstFind)},
		{"100,000 ignored files, first", needing([]string{"make"}, firstAgainstCopy)},
		{"a million ignored files, first", needing([]string{"make"}, firstMillion)},
		// A million take more inotify watches than many machines allow.
		{"400,000 ignored files, repeated", needing([]string{"make"}, repeatedLarger(4))},
		{"a million ignored files, repeated", needing([]string{"make"}, repeatedLarger(10))},
	}
}

// needing says which tool is missing, in place of measuring.
func needing(tools []string, measure func(*lab) string) func(*lab) string {
	return func(l *lab) string {
		for _, tool := range tools {
			if _, err := l.env.Find(tool, l.dir); err != nil {
				return fmt.Sprintf("not measured: `%s` is not on `PATH` | | |", tool)
			}
		}
		return measure(l)
	}
}

// checkout is a clone of a project, whose task has run there once.
type checkout struct {
	project
	dir   string
	value int
}

// checkouts returns a clone for devtask and one for the tool. In a single clone, the mirror would be handed
// what the tool has just built, and have nothing left to do.
func (p project) checkouts(l *lab) (ours, theirs *checkout) {
	return p.checkout(l, "ours"), p.checkout(l, "theirs")
}

func (p project) checkout(l *lab, side string) *checkout {
	name := strings.Fields(strings.ReplaceAll(p.name, "`", ""))[0] + "-" + side
	if c, found := l.checkouts[name]; found {
		return c
	}
	fill := fmt.Sprintf("%s\necho %s > %s", p.fill, text.Quote(fmt.Sprintf(p.format, 0)), p.source)
	c := &checkout{project: p, dir: l.repo(name, fill)}
	l.sh(c.dir, p.install)
	c.tool(l)
	l.checkouts[name] = c
	return c
}

// edit saves a number that no build has seen. The file also grows, because Python takes a source of the same
// size and second for unchanged.
func (c *checkout) edit(l *lab) {
	l.edits++
	c.value = l.edits
	content := fmt.Sprintf(c.format, c.value) + strings.Repeat("\n", c.value)
	check(os.WriteFile(filepath.Join(c.dir, c.source), []byte(content), 0o600))
}

func (c *checkout) proof() string { return fmt.Sprintf("<%d>", c.value) }

func (c *checkout) tool(l *lab) sample { return l.printing(c.proof(), c.dir, c.inPlace...)() }

func (c *checkout) devtask(l *lab) sample {
	return l.printing(c.proof(), c.dir, append([]string{"devtask"}, c.task...)...)()
}

func (c *checkout) afterEdit(l *lab, run func(*lab) sample) trial {
	return func() sample {
		c.edit(l)
		return run(l)
	}
}

func (p project) unchanged(l *lab) string {
	ours, theirs := p.checkouts(l)
	return p.beside(medians(l.rounds,
		func() sample { return ours.devtask(l) }, func() sample { return theirs.tool(l) }))
}

func (p project) changed(l *lab) string {
	ours, theirs := p.checkouts(l)
	return p.beside(medians(l.rounds, ours.afterEdit(l, ours.devtask), theirs.afterEdit(l, theirs.tool)))
}

func (p project) beside(s []sample) string {
	return fmt.Sprintf(
		"%s | %s | %s | %+d ms",
		s[0].time(),
		p.peer(),
		s[1].time(),
		(s[0].took - s[1].took).Milliseconds(),
	)
}

func (p project) peer() string { return "`" + strings.Join(p.inPlace, " ") + "`" }
