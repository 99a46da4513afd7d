package mirror

import (
	"cmp"
	"strings"

	"devtask/internal/scan"
)

// plan is what turns the ignored files of a worktree into the wanted ones.
type plan struct {
	remove []string
	// removeIfEmpty are directories that are removed if they are empty, the deepest first.
	removeIfEmpty []string
	// directories come before those in them.
	directories []directoryStep
	files       []fileStep
	// builds are the topmost build directories and caches.
	builds scan.Set
}

// directoryStep creates a directory or makes it writable, and sets its mode and time at the end.
type directoryStep struct {
	path string
	// result is its node in the new manifest, and has that mode and time.
	result *scan.Node
	// isNew is set when its time is not the one that it had in this worktree.
	isNew bool
	in    scope
}

type fileStep struct {
	path string
	want scan.Stat
	// result is its node in the new manifest, which the copy fills in.
	result *scan.Node
	in     scope
	// entry is the path that the copy is counted for, against the limit.
	entry string
	// earlierTime is set for a file that was in this worktree, and was withheld from the cached one.
	earlierTime int64
}

// versions are what is known of one path. Each may be nil.
type versions struct {
	// want is the file to have, and have the one that the worktree has.
	want, have *scan.Node
	// wanted and had are the same at the end of the last Sync.
	wanted, had *scan.Node
}

// isIntact reports whether the worktree has the wanted file: its own, or a copy that nothing has touched.
func (v versions) isIntact() bool {
	return v.have != nil &&
		(v.have.Stat == v.want.Stat || statOf(v.wanted) == v.want.Stat && statOf(v.had) == v.have.Stat)
}

// isRebuiltByUser reports whether the user has written one of the worktree's files here since the last Sync, and
// later than any run. Dot files do not count: a tool keeps its notes there, even when it has nothing to build.
func (v versions) isRebuiltByUser() (isRebuilt bool) {
	if v.want == nil || v.have == nil {
		return false
	}
	if !hasChildren(v.want) {
		return v.want.IsRegular() && v.want.Stat != statOf(v.wanted) && v.want.CTime >= v.have.CTime
	}
	for i := 0; i < len(v.want.Children) && !isRebuilt; i++ {
		if want := &v.want.Children[i]; !strings.HasPrefix(want.Name, ".") {
			have, wanted := v.have.ChildNear(i, want.Name), v.wanted.ChildNear(i, want.Name)
			isRebuilt = versions{want: want, have: have, wanted: wanted}.isRebuiltByUser()
		}
	}
	return isRebuilt
}

type planner struct {
	plan
	classifier
	// withheld are the files that were taken out of the cached worktree.
	withheld scan.Set
	// dropped are the paths of build directories and caches for which the tree's own version does not count.
	dropped scan.Set
	// imported are the files of build directories that another worktree had later versions of.
	imported map[string]importedFile
	// restoresBuilds copies a build directory again that a run has deleted.
	restoresBuilds bool
	// began is a time before the tree was scanned.
	began int64
}

// location is a path in a walk, with its scope and its topmost ignored directory.
type location struct {
	path, entry string
	in          scope
}

func (p location) child(name string) location {
	p.path = scan.Join(p.path, name)
	return p
}

// walk plans what is in a directory, and describes that in result. It reports whether it changes the directory.
func (p *planner) walk(dir location, v versions, result *scan.Node) (changed bool) {
	count := 0
	eachPair(v.want, v.have, func(string, *scan.Node, *scan.Node) { count++ })
	result.Children = make([]scan.Node, 0, count) // the steps point into it, so it must not move
	eachPair(v.want, v.have, func(name string, want, have *scan.Node) {
		i := len(result.Children)
		child := versions{want: want, have: have, wanted: v.wanted.ChildNear(i, name), had: v.had.ChildNear(i, name)}
		result.Children = append(result.Children, scan.Node{Name: name, Stat: statOf(have)})
		node := &result.Children[i]
		switch {
		case want == nil:
			if stays := p.unwanted(dir.child(name), child, node, v.want != nil); !stays {
				result.Children, changed = result.Children[:i], true
			}
		case hasChildren(want):
			changed = p.directory(dir.child(name), child, node) || changed
		case !child.isIntact():
			changed = p.file(dir.child(name), child, node) || changed
		}
	})
	return changed
}

// directory plans a wanted directory, and reports whether it is created.
func (p *planner) directory(at location, v versions, result *scan.Node) (isMade bool) {
	if isParentOnly(v.want) && len(v.want.Children) == 0 && v.have == nil {
		return false
	}
	at = p.descend(at, v)
	// One that the user has replaced holds another build, whatever the times in it are.
	isReplaced := at.in.kind == Built && at.in.root == at.path && statOf(v.wanted).IsDir() && v.want.IsDir() &&
		v.wanted.Inode != v.want.Inode
	// The user's later build of a bound part cannot be copied, but the older one must not run in its place.
	isOutdated := at.in.build.IsBound && at.in.depth(at.path) == at.in.build.PartDepth && v.isRebuiltByUser()
	if v.have != nil && (!hasChildren(v.have) || isReplaced || isOutdated) {
		p.remove = append(p.remove, at.path)
		v.have, v.wanted, v.had = nil, nil, nil
	}
	if at.in.kind == Built && v.have == nil {
		isWhole := at.in.root == at.path
		if v.had != nil && isUnchanged(v.want, v.wanted) && (!isWhole || !p.restoresBuilds) && !p.dropped[at.path] {
			return false // a run has deleted it
		}
		v.wanted, v.had = nil, nil
	}
	step := directoryStep{path: at.path, result: result, in: at.in}
	result.Stat = scan.Stat{Mode: v.want.Mode, MTime: v.want.MTime}
	switch {
	case isParentOnly(v.want):
	case at.in.kind == Built && statOf(v.have).IsDir():
		result.Stat = v.have.Stat
	case statOf(v.wanted).MTime == v.want.MTime && statOf(v.had).IsDir():
		result.MTime = v.had.MTime
	default:
		step.isNew = statOf(v.have).MTime != v.want.MTime
	}
	index := len(p.directories)
	p.directories = append(p.directories, step)
	changed := p.walk(at, v, result)
	isRight := v.have != nil && (isParentOnly(v.want) || v.have.Mode == result.Mode && v.have.MTime == result.MTime)
	if isRight && !changed && len(p.directories) == index+1 {
		p.directories = p.directories[:index]
		// Its whole identity spares later scans the reading of its names, if any new name is sure to change that.
		if result.IsDir() && v.have.CTime < p.began {
			result.Stat = v.have.Stat
		}
	}
	return v.have == nil
}

// descend finds the scope and the entry inside a directory.
func (p *planner) descend(at location, v versions) location {
	outer := at.in
	at.in = p.enter(outer, at.path, v.want, v.have)
	if at.in.kind == Built && outer.kind != Built {
		p.builds[at.path] = true
	}
	if at.entry == "" && statOf(v.want).IsDir() {
		at.entry = at.path
	}
	return at
}

// isUnchanged reports whether two manifests have the same files.
func isUnchanged(now, was *scan.Node) bool {
	if now == nil || was == nil || !hasChildren(now) {
		return statOf(now) == statOf(was) && (now == nil) == (was == nil)
	}
	same := true
	eachPair(now, was, func(_ string, a, b *scan.Node) { same = same && isUnchanged(a, b) })
	return same
}

// file plans a wanted file, and reports whether it is written.
func (p *planner) file(at location, v versions, result *scan.Node) bool {
	step := fileStep{path: at.path, want: v.want.Stat, result: result, in: p.ofFile(at.in, at.path)}
	step.entry = cmp.Or(at.entry, at.path)
	if step.in.kind == Built {
		step.entry = step.in.root
	}
	isSame := statOf(v.wanted) == v.want.Stat
	if step.in.kind == Built {
		isWrittenLater := v.have != nil && v.have.Stat != statOf(v.had) && v.have.CTime > v.want.CTime &&
			!step.in.mayBeBuildState(at.path)
		_, isImported := p.imported[at.path]
		isPart := step.in.build.IsBound && step.in.depth(at.path) <= step.in.build.PartDepth
		if isSame && !p.withheld[at.path] && !p.dropped[at.path] || isWrittenLater || isImported ||
			v.have != nil && step.in.isPrivate(at.path) && !isPart {
			return false
		}
	}
	if isSame && v.have == nil && v.had != nil && p.withheld[at.path] {
		step.earlierTime = v.had.MTime
	}
	if v.have != nil {
		p.remove = append(p.remove, at.path)
	}
	p.files = append(p.files, step)
	return true
}

// unwanted plans the removal of a path that is not wanted, and reports whether it stays after all. What runs have
// built stays, unless the user has deleted their own copy. A cache only stays inside a wanted directory.
func (p *planner) unwanted(at location, v versions, result *scan.Node, inWanted bool) (stays bool) {
	isDeletedByUser := v.wanted != nil
	if hasChildren(v.have) {
		at = p.descend(at, v)
	} else {
		at.in = p.ofFile(at.in, at.path)
	}
	switch {
	case at.in.kind == Built && !isDeletedByUser && !p.dropped[at.path] && (inWanted || !at.in.build.IsCache):
		result.Children = v.have.Children
		return true
	case at.in.kind == Plain && hasChildren(v.have):
		mark := len(p.remove)
		if p.walk(at, v, result); len(result.Children) > 0 {
			return true
		}
		if isParentOnly(v.have) {
			p.removeIfEmpty = append(p.removeIfEmpty, at.path)
			return false
		}
		p.remove = p.remove[:mark]
	}
	p.remove = append(p.remove, at.path)
	return false
}
