package config

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"devtask/internal/disk"
)

const (
	maxIncludes     = 1000
	maxIncludedSize = 8 << 20
)

// include is an entry of the key include. Its path is absolute.
type include struct {
	prefix, path string
	at           position
}

// contents is what a file declares of tasks.
type contents struct {
	tasks    []Task
	aliases  []alias
	includes []include
}

// includer adds the tasks of files to a project.
type includer struct {
	project *Project
	// folders are the spaces whose found tasks count too.
	folders []*space
	// trail holds the files that are being read, from the outermost.
	trail []string
	done  map[placement]bool
	size  int64
}

// placement is what makes two includes the same.
type placement struct{ file, prefix, folder string }

func (p *Project) newIncluder() *includer {
	return &includer{project: p, done: map[placement]bool{}}
}

// add takes what the file at a path declares, and then reads those that it includes.
func (in *includer) add(file string, c contents, where *space) error {
	p := in.project
	for _, t := range c.tasks {
		t = where.place(t)
		if first, taken := p.lookup(t.Name); taken {
			return t.at.errorf("task %q is also declared at %s:%d. Rename one, or give its include a prefix",
				t.Name, first.at.file, first.at.line)
		}
		p.byName[t.Name] = len(p.Tasks)
		p.Tasks = append(p.Tasks, t)
	}
	for _, a := range c.aliases {
		a.name = where.prefix + a.name
		p.aliases = append(p.aliases, a)
	}
	in.trail = append(in.trail, file)
	defer func() { in.trail = in.trail[:len(in.trail)-1] }()
	return in.read(c.includes, where)
}

// part is an include on its way in. Its file is empty for a folder with no config.
type part struct {
	file     string
	isFolder bool
	where    *space
	contents contents
	err      error
}

// read adds files, and folders with their configs. They are parsed side by side.
func (in *includer) read(includes []include, outer *space) error {
	var parts []part
	for _, i := range includes {
		one, isNew, err := in.locate(i, outer)
		if err != nil {
			return err
		}
		if isNew {
			parts = append(parts, one)
		}
	}
	sideBySide(len(parts), func(i int) { parts[i].parse() })
	for _, one := range parts {
		if one.isFolder {
			in.folders = append(in.folders, one.where)
		}
		if one.err != nil {
			return one.err
		}
		if err := in.add(one.file, one.contents, one.where); err != nil {
			return err
		}
	}
	return nil
}

// sideBySide calls do for each index below count, on all processors.
func sideBySide(count int, do func(i int)) {
	var next atomic.Int64
	take := func() int { return int(next.Add(1)) - 1 }
	var group sync.WaitGroup
	for range min(count, runtime.NumCPU()) {
		group.Go(func() {
			for i := take(); i < count; i = take() {
				do(i)
			}
		})
	}
	group.Wait()
}

// locate finds the file of an include, and makes the space for its tasks.
func (in *includer) locate(i include, outer *space) (_ part, isNew bool, err error) {
	p := in.project
	where := *outer
	where.prefix, where.outer = outer.prefix+i.prefix, outer
	one := part{file: disk.Resolve(i.path), where: &where}
	info, err := os.Stat(one.file)
	if err != nil {
		return one, false, i.at.errorf("there is no %s; write a path from this file's folder, and no glob",
			p.shown(i.path))
	}
	one.isFolder = info.IsDir()
	if one.isFolder {
		if where.folder, err = p.folderOf(one.file); err != nil {
			return one, false, i.at.errorf("%v", err)
		}
		if one.file, err = configIn(one.file); err != nil {
			return one, false, err
		}
		if one.file != "" {
			where.governor = &where
		}
	}
	if at := slices.Index(in.trail, one.file); at >= 0 && one.file != "" {
		return one, false, i.at.errorf("files include each other in a cycle: %s. Remove one of these", in.cycleFrom(at))
	}
	key := placement{one.file, where.prefix, where.folder}
	if in.done[key] { // two files may both need a third
		return one, false, nil
	}
	in.done[key] = true
	info, err = os.Stat(one.file)
	if err == nil {
		in.size += info.Size()
	}
	if len(in.done) > maxIncludes || in.size > maxIncludedSize {
		return one, false, i.at.errorf("the config includes more than %d files, or %d MiB; "+
			"call the tasks of a folder as ./DIR:TASK", maxIncludes, maxIncludedSize>>20)
	}
	return one, true, nil
}

func (one *part) parse() {
	if one.file == "" {
		return
	}
	where, settings := one.where, layer{}
	var shared Task
	one.err = where.project.newReader(one.file, where).readFile(func(r *reader, root *yaml.Node) {
		one.contents = r.included(root, &shared, settings, one.isFolder)
	})
	shared.Artifacts = where.rooted(shared.Artifacts)
	if settings["jail"] == "" {
		shared.blankJail = cmp.Or(shared.blankJail, where.shared.blankJail)
	}
	where.shared = shared.under(where.shared)
	where.settings = settings.over(where.settings)
}

func (in *includer) cycleFrom(at int) string {
	var names []string
	for _, file := range slices.Concat(in.trail[at:], in.trail[at:at+1]) {
		names = append(names, in.project.shown(file))
	}
	return strings.Join(names, " → ")
}
