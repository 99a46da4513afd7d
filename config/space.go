package config

import (
	"cmp"
	"path"
	"path/filepath"

	"devtask/internal/text"
)

// space is where the tasks of a file stand: under which names, in which folder, and with
// what from the top of their file. That of the main config has only its project.
type space struct {
	project *Project
	prefix  string
	// folder is the path from the project's folder, or empty.
	folder   string
	shared   Task
	settings layer
	// governor is the space of the config whose entries hold for the found tasks here.
	governor *space
	// outer is that of the file which includes this one.
	outer *space
}

// place gives a task of a space its name, its folder and what its file declares for all.
func (s *space) place(t Task) Task {
	if s.outer == nil {
		return t
	}
	t.Name = s.prefix + t.Name
	if s.folder != "" && t.Repo == "" { // the paths of a task with a repo start at the top of that
		t = s.moveDown(t)
	}
	t.folder, t.isIncluded = s.folder, true
	if t.settings["jail"] == "" {
		t.blankJail = cmp.Or(t.blankJail, s.shared.blankJail)
	}
	t.settings = t.settings.over(s.settings)
	return t.under(s.shared)
}

// moveDown makes the paths of a task, which start at the space's folder, start at the project's.
func (s *space) moveDown(t Task) Task {
	t.defaults.Dir = path.Join(s.folder, t.defaults.Dir)
	t.Artifacts, t.Scope = s.rooted(t.Artifacts), s.rooted(t.Scope)
	t.Outputs, t.Products = s.rooted(t.Outputs), s.rooted(t.Products)
	for i, input := range t.Inputs {
		if filepath.IsLocal(input.Path) { // a run refuses any other
			t.Inputs[i].Path = path.Join(s.folder, input.Path)
		}
	}
	if t.Memo != nil {
		t.Memo.Sources = s.rooted(t.Memo.Sources)
		for i, command := range t.Memo.Key {
			t.Memo.Key[i] = "cd " + text.Quote("./"+s.folder) + " || exit\n" + command
		}
	}
	return t
}

func (s *space) rooted(globs []string) []string {
	if s.folder == "" || len(globs) == 0 {
		return globs
	}
	return Rooted(s.folder, globs)
}

func (s *space) dir() string { return filepath.Join(s.project.Dir, s.folder) }

// under gives a task what the top of its file declares for all.
func (t Task) under(shared Task) Task {
	t = t.sharing(shared)
	t.defaults = inherit(shared.defaults, t.defaults)
	return t
}
