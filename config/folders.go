package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"devtask/config/discover"
	"devtask/internal/disk"
	"devtask/internal/text"
)

// folderOf is a folder's path from the project's, and empty for that itself.
func (p *Project) folderOf(dir string) (string, error) {
	if root := p.search.Root; root != "" && !disk.Within(root, dir) {
		return "", outsideRepository(p.shown(dir))
	}
	rel, err := filepath.Rel(p.Dir, dir)
	if rel == "." {
		rel = ""
	}
	return rel, err
}

// otherFolders keeps the folders that were read, each as a project of its own whose tasks
// are placed in the main one.
type otherFolders struct {
	sync.Mutex
	read map[string]*Project
}

// whole is the project that a folder's is a part of.
func (p *Project) whole() *Project { return p.main.project }

// folder reads the config and the found tasks of another folder.
func (p *Project) folder(dir string) (*Project, error) {
	p.others.Lock()
	defer p.others.Unlock()
	return p.readFolder(dir)
}

// spaceAround is that of the config which governs a folder, without its names.
func (p *Project) spaceAround(dir string) (space, error) {
	file := FileFor(dir, p.search.Root)
	if home := filepath.Dir(file); file != "" && home != dir && home != p.Dir && p.search.Root != "" {
		other, err := p.readFolder(home)
		if err != nil {
			return space{}, err
		}
		return space{shared: other.own.shared, settings: other.own.settings, governor: other.own}, nil
	}
	return space{governor: p.main}, nil
}

func (p *Project) readFolder(dir string) (*Project, error) {
	if other := p.others.read[dir]; other != nil {
		return other, nil
	}
	other := &Project{Dir: p.Dir, search: p.search, main: p.main, byName: map[string]int{}}
	around, err := p.spaceAround(dir)
	if err != nil {
		return nil, err
	}
	around.project = other
	in := other.newIncluder()
	if err := in.read([]include{{prefix: addressOf(p.Dir, dir), path: dir}}, &around); err != nil {
		return nil, err
	}
	other.own = in.folders[0]
	if err := other.addAllFound(in.folders); err != nil {
		return nil, err
	}
	for i, t := range other.Tasks {
		other.Tasks[i] = p.Share(t)
	}
	p.others.read[dir] = other
	return other, nil
}

// Start is the folder that the project was looked for from, where a call's addresses start.
func (p *Project) Start() string { return cmp.Or(p.search.Dir, p.Dir) }

// TaskFrom finds the task at an address that starts at a folder, and names it so.
func (p *Project) TaskFrom(start string, a Address) (Task, error) {
	t, err := p.taskAt(a, start)
	if err != nil {
		return t, err
	}
	dir := disk.Resolve(filepath.Join(start, a.Folder))
	return t.Named(addressOf(start, dir) + strings.TrimPrefix(t.Address(), addressOf(p.Dir, dir))), nil
}

// TasksIn lists the tasks of a folder under their own names. It is empty if they cannot be read.
func (p *Project) TasksIn(folder string) (tasks []Task) {
	dir := disk.Resolve(filepath.Join(p.Start(), folder))
	if p.main == nil || !disk.IsDir(dir) {
		return nil
	}
	other, err := p.folder(dir)
	if err != nil {
		return nil
	}
	for _, t := range other.Tasks {
		tasks = append(tasks, t.Named(strings.TrimPrefix(t.Name, other.own.prefix)))
	}
	return tasks
}

// taskAt finds the task at an address that starts at a folder.
func (p *Project) taskAt(a Address, start string) (Task, error) {
	dir := disk.Resolve(filepath.Join(start, a.Folder))
	if !disk.IsDir(dir) || p.main == nil {
		return Task{}, &Error{Message: fmt.Sprintf("there is no folder %s, so no task %q", a.Folder, a)}
	}
	owner, where := p, p.main
	if dir != p.Dir {
		var err error
		if owner, err = p.folder(dir); err != nil {
			return Task{}, err
		}
		where = owner.own
	}
	if t, found := owner.lookup(where.prefix + a.Task); found {
		return t, nil
	}
	if t, found := where.unlisted(where.prefix + a.Task); found {
		return p.settle(t, where), nil
	}
	var names []string
	for _, name := range owner.Names() {
		names = append(names, strings.TrimPrefix(name, where.prefix))
	}
	message := fmt.Sprintf("%s has no task %q.%s To see its tasks: devtask -C %s list",
		a.Folder, a.Task, text.Suggest(a.Task, names), text.Quote(a.Folder))
	// A file that cannot be read may be the one with the task.
	if dir != p.Dir && len(owner.Warnings) > 0 {
		return Task{}, &Error{Message: owner.Warnings[0] + ". So " + message}
	}
	if asking, mayHave := discover.Ask(where.dir(), p.search.Root, a.Task, message); mayHave {
		return p.settle(where.foundTask(asking, where.prefix+a.Task), where), nil
	}
	return Task{}, &Error{Message: message, lack: absentTask}
}
