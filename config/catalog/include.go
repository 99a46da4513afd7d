package catalog

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"devtask/config"
	"devtask/config/file"
	"devtask/internal/disk"
	"devtask/internal/text"
)

const (
	maxIncludes     = 1000
	maxIncludedSize = 8 << 20
)

// includer adds the tasks of files to a project.
type includer struct {
	catalog *Catalog
	// dirs are the namespaces whose found tasks count too.
	dirs []*namespace
	// stack holds the files that are being read, from the outermost.
	stack []string
	done  map[includeKey]bool
	size  int64
}

// includeKey identifies an include, so that each is read once.
type includeKey struct{ file, prefix, subdir string }

func (c *Catalog) newIncluder() *includer {
	return &includer{catalog: c, done: map[includeKey]bool{}}
}

// add takes what the file at a path declares, and then reads those that it includes.
func (in *includer) add(path string, contents file.Contents, ns *namespace) error {
	c := in.catalog
	for _, t := range contents.Tasks {
		t = ns.place(t)
		if first, taken := c.lookup(t.Name); taken {
			return t.At.Errorf("task %q is also declared at %s:%d. Rename one, or give its include a prefix",
				t.Name, first.At.File, first.At.Line)
		}
		c.byName[t.Name] = len(c.Tasks)
		c.Tasks = append(c.Tasks, t)
	}
	for _, a := range contents.Aliases {
		a.Name = ns.prefix + a.Name
		c.aliases = append(c.aliases, alias{a, ns})
	}
	in.stack = append(in.stack, path)
	defer func() { in.stack = in.stack[:len(in.stack)-1] }()
	return in.read(contents.Includes, ns)
}

// pendingInclude is an include that is being read. Its file is empty for a directory with no config.
type pendingInclude struct {
	file     string
	isDir    bool
	ns       *namespace
	contents file.Contents
	err      error
}

// read adds files, and directories with their configs. They are parsed in parallel.
func (in *includer) read(includes []file.Include, outer *namespace) error {
	var parts []pendingInclude
	for _, i := range includes {
		one, isNew, err := in.locate(i, outer)
		if err != nil {
			return err
		}
		if isNew {
			parts = append(parts, one)
		}
	}
	inParallel(len(parts), func(i int) { parts[i].parse() })
	for _, one := range parts {
		if one.isDir {
			in.dirs = append(in.dirs, one.ns)
		}
		if one.err != nil {
			return one.err
		}
		if err := in.add(one.file, one.contents, one.ns); err != nil {
			return err
		}
	}
	return nil
}

// locate finds the file of an include, and makes the namespace for its tasks.
func (in *includer) locate(i file.Include, outer *namespace) (_ pendingInclude, isNew bool, err error) {
	c := in.catalog
	ns := *outer
	ns.prefix, ns.outer = outer.prefix+i.Prefix, outer
	one := pendingInclude{file: disk.Resolve(i.Path), ns: &ns}
	info, err := os.Stat(one.file)
	if err != nil {
		return one, false, i.At.Errorf("there is no %s; write a path from this file's folder, and no glob",
			c.shown(i.Path))
	}
	one.isDir = info.IsDir()
	if one.isDir {
		if ns.subdir, err = c.subdirOf(one.file); err != nil {
			return one, false, i.At.Errorf("%v", err)
		}
		if one.file, err = configIn(one.file); err != nil {
			return one, false, err
		}
		if one.file != "" {
			ns.owner = &ns
		}
	}
	if at := slices.Index(in.stack, one.file); at >= 0 && one.file != "" {
		return one, false, i.At.Errorf("files include each other in a cycle: %s. Remove one of these", in.cycleFrom(at))
	}
	key := includeKey{one.file, ns.prefix, ns.subdir}
	if in.done[key] { // two files may both need a third
		return one, false, nil
	}
	in.done[key] = true
	info, err = os.Stat(one.file)
	if err == nil {
		in.size += info.Size()
	}
	if len(in.done) > maxIncludes || in.size > maxIncludedSize {
		return one, false, i.At.Errorf("the config includes more than %d files, or %d MiB; "+
			"call the tasks of a folder as ./DIR:TASK", maxIncludes, maxIncludedSize>>20)
	}
	return one, true, nil
}

func (one *pendingInclude) parse() {
	if one.file == "" {
		return
	}
	ns := one.ns
	var shared config.Task
	one.contents, shared, one.err = file.ReadIncluded(ns.source(one.file), one.isDir)
	shared.Artifacts = ns.rooted(shared.Artifacts)
	ns.shared = withShared(shared, ns.shared)
}

// inParallel calls do for each index below count, on all processors.
func inParallel(count int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i := range count {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // none fails
}

func (in *includer) cycleFrom(at int) string {
	var names []string
	for _, file := range slices.Concat(in.stack[at:], in.stack[at:at+1]) {
		names = append(names, in.catalog.shown(file))
	}
	return strings.Join(names, " → ")
}

// alias is an Alias with the namespace in which its task is looked up.
type alias struct {
	file.Alias
	namespace *namespace
}

func (c *Catalog) addAliases() error {
	for _, a := range c.aliases {
		i, found := 0, false
		for ns := a.namespace; ns != nil && !found; ns = ns.outer {
			i, found = c.byName[ns.prefix+a.Task]
		}
		if !found {
			suggestion := text.Suggest(a.Task, c.Names())
			return a.At.Errorf("alias %q stands for %q, which is no task.%s", a.Name, a.Task, suggestion)
		}
		if other, taken := c.byName[a.Name]; taken {
			return a.At.Errorf("alias %q already means task %q; choose another", a.Name, c.Tasks[other].Name)
		}
		c.byName[a.Name] = i
		c.Tasks[i].Aliases = append(c.Tasks[i].Aliases, a.Name)
	}
	return nil
}
