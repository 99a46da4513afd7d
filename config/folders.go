package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/config/discover"
	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/internal/text"
)

const (
	// maxFolders bounds what a glob of folders matches, and maxSearched what it looks at.
	maxFolders  = 1000
	maxSearched = 100_000
)

// Address is the task of another folder, as in ./apps/web:test. Folder may be a glob.
type Address struct{ Folder, Task string }

// ParseAddress reads a name that starts with a path from "." or "..".
func ParseAddress(name string) (_ Address, isAddress bool) {
	folder, task, _ := strings.Cut(name, ":")
	first, _, _ := strings.Cut(folder, "/")
	return Address{Folder: folder, Task: task}, task != "" && (first == "." || first == "..")
}

func (a Address) String() string { return a.Folder + ":" + a.Task }

// addressOf is what stands before the name of a task of dir, for a call from start.
func addressOf(start, dir string) string {
	rel, _ := filepath.Rel(start, dir)
	if filepath.IsLocal(rel) && rel != "." {
		rel = "./" + rel
	}
	return rel + ":"
}

// Expand lists an address for each folder that a's glob matches from start. It reports
// false if a names one folder.
func (a Address) Expand(start, root string) (all []Address, isGlob bool, err error) {
	if !strings.ContainsAny(a.Folder, globSymbols) || disk.IsDir(filepath.Join(start, a.Folder)) {
		return []Address{a}, false, nil
	}
	fixed, pattern := doublestar.SplitPattern(strings.TrimSuffix(a.Folder, "/"))
	if pattern, err = ParseGlob(pattern); err != nil {
		return nil, true, &Error{Message: err.Error()}
	}
	top := disk.Resolve(filepath.Join(start, fixed))
	if root != "" && !disk.Within(root, top) {
		return nil, true, outsideRepository(fixed)
	}
	searched := 0
	err = filepath.WalkDir(top, func(dir string, entry fs.DirEntry, walkErr error) error {
		searched++
		if searched > maxSearched || len(all) > maxFolders {
			return &Error{Message: fmt.Sprintf("%s matches more than %d folders, or needs a search of more than "+
				"%d files; write a narrower glob", a.Folder, maxFolders, maxSearched)}
		}
		rel, _ := filepath.Rel(top, dir)
		switch {
		case walkErr != nil && dir != top:
			return &Error{Message: fmt.Sprintf("cannot search for %s: %v", a.Folder, walkErr)}
		case dir == top || !entry.IsDir():
			return nil
		case strings.HasPrefix(entry.Name(), ".") || ecosystem.IsInstalled(dir):
			return fs.SkipDir
		case doublestar.MatchUnvalidated(pattern, rel):
			all = append(all, Address{Folder: strings.TrimSuffix(addressOf(start, dir), ":"), Task: a.Task})
		}
		if !strings.Contains(pattern, "**") && strings.Count(rel, "/") >= strings.Count(pattern, "/") {
			return fs.SkipDir
		}
		return nil
	})
	return all, true, err
}

// NoFolderHas is the error for a glob that gave no task.
func (a Address) NoFolderHas() error {
	return &Error{Message: fmt.Sprintf("no folder that matches %s has a task %q. To see a folder's tasks: "+
		"devtask -C DIR list", a.Folder, a.Task)}
}

func outsideRepository(folder string) error {
	return &Error{Message: fmt.Sprintf("%s is outside this repository; call its tasks with -C", folder)}
}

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
	return Task{}, &Error{Message: message, lack: absentTask}
}

// tasks is the task of a mention, or those of the folders that its glob matches.
func (r mention) tasks() ([]mention, error) {
	address, isAddress := ParseAddress(r.name)
	if !isAddress {
		return []mention{r}, nil
	}
	addresses, isGlob, err := address.Expand(r.space.dir(), r.space.project.search.Root)
	if err != nil || !isGlob {
		return []mention{r}, r.at.locate(err)
	}
	var all []mention
	for _, one := range addresses {
		r.name = one.String()
		if _, err = r.task(); !IsAbsent(err) {
			all = append(all, r)
		}
	}
	if len(all) == 0 {
		return nil, r.at.locate(address.NoFolderHas())
	}
	return all, nil
}

// FileFor is the config that a call from a folder would read, or empty.
func FileFor(dir, root string) string {
	for _, folder := range (Search{Dir: dir, Root: root}).folders() {
		if file, err := configIn(folder); file != "" || err != nil {
			return cmp.Or(file, filepath.Join(folder, FileName))
		}
	}
	return ""
}

// projectsAround lists the project's folder, and the others from the current folder up to
// the top whose found tasks a call can mean. Another config ends the list.
func (p *Project) projectsAround() []string {
	if p.search.File != "" || p.search.Root == "" || !disk.Within(p.search.Root, p.search.Dir) {
		return []string{p.Dir}
	}
	folders := p.search.folders()
	own := slices.Index(folders, p.Dir)
	var found []string
	for rest := folders; len(rest) > 0; {
		dir, has := nearestProject(rest, p.search.Root)
		at := slices.Index(folders, dir)
		if has && at > own && FileFor(filepath.Dir(p.Dir), dir) != "" || !has {
			break
		}
		if at > own && !slices.Contains(found, p.Dir) {
			found = append(found, p.Dir)
		}
		found, rest = append(found, dir), folders[at+1:]
	}
	if !slices.Contains(found, p.Dir) {
		found = append(found, p.Dir)
	}
	return found
}

// withExtras adds the other folders on the way up that have tasks of Deno or mise. They come
// last, so that they get only free names.
func (p *Project) withExtras(projects []string) []string {
	if p.search.File != "" || p.search.Root == "" || !disk.Within(p.search.Root, p.search.Dir) {
		return projects
	}
	for _, dir := range p.search.folders() {
		if slices.Contains(projects, dir) || !discover.HasExtras(dir) {
			continue
		}
		if !disk.Within(p.Dir, dir) && FileFor(filepath.Dir(p.Dir), dir) != "" {
			break
		}
		projects = append(projects, dir)
	}
	return projects
}
