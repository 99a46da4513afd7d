package git

import (
	"context"
	"slices"
	"strings"
)

// Merged is a merge that went on past its conflicts.
type Merged struct {
	// Tree is only of use at the paths without a conflict.
	Tree      Tree
	Conflicts []Conflict

	// sides are the commits whose ids label the markers.
	sides [2]Commit
}

// Conflict is a path that could not be merged.
type Conflict struct {
	Path string
	// Base, Ours and Theirs are zero where that side has no such file.
	Base, Ours, Theirs IndexEntry
}

// Paths lists the paths with a conflict.
func (m Merged) Paths() []string {
	paths := make([]string, len(m.Conflicts))
	for i, conflict := range m.Conflicts {
		paths[i] = conflict.Path
	}
	return slices.Compact(paths)
}

// IsMovedAside reports whether a path of the tree is one that git made up for a conflict.
func (m Merged) IsMovedAside(path string) bool {
	return slices.ContainsFunc(m.sides[:], func(side Commit) bool { return strings.HasSuffix(path, "~"+string(side)) })
}

// MergeThrough is MergeFrom that describes its conflicts. Union honours merge=union.
func (r Repo) MergeThrough(ctx context.Context, base, ours, theirs Tree, union bool) (m Merged, err error) {
	root, err := r.AsDevtask().CommitTree(ctx, NewCommit{Tree: base, Message: "base"})
	if err != nil {
		return m, err
	}
	if m.sides, err = r.commitSides(ctx, root, ours, theirs); err != nil {
		return m, err
	}
	var stages []string
	m.Tree, stages, err = r.merge(ctx, m.sides, union)
	for _, stage := range stages {
		m.addStage(stage)
	}
	return m, err
}

// addStage takes in one stage of a conflict: "MODE OBJECT STAGE\tPATH".
func (m *Merged) addStage(record string) {
	meta, path, _ := strings.Cut(record, "\t")
	words := strings.Fields(meta)
	if len(words) != 3 {
		return
	}
	// Git moves a file that is in a directory's way to PATH~SIDE.
	for _, side := range m.sides {
		path = strings.TrimSuffix(path, "~"+string(side))
	}
	if len(m.Conflicts) == 0 || m.Conflicts[len(m.Conflicts)-1].Path != path {
		m.Conflicts = append(m.Conflicts, Conflict{Path: path})
	}
	conflict := &m.Conflicts[len(m.Conflicts)-1]
	entry := IndexEntry{Path: path, Mode: Mode(words[0]), Object: words[1]}
	switch words[2] {
	case "1":
		conflict.Base = entry
	case "2":
		conflict.Ours = entry
	default:
		conflict.Theirs = entry
	}
}

// Marked stores the file of a conflict with markers that name the two sides. It reports false where markers
// cannot show the conflict: the file is binary, exists on one side only, or goes through a filter, so that the
// blob differs from what the user sees.
func (r Repo) Marked(ctx context.Context, m Merged, c Conflict, ours, theirs string) (IndexEntry, bool, error) {
	if !c.Ours.Mode.IsRegular() || !c.Theirs.Mode.IsRegular() {
		return IndexEntry{}, false, nil
	}
	filter, err := r.feed(ctx, []string{c.Path}, "check-attr", "-z", "--stdin", "filter")
	if err != nil || !strings.HasSuffix(filter, "\x00unspecified\x00") && !strings.HasSuffix(filter, "\x00unset\x00") {
		return IndexEntry{}, false, err
	}
	content, err := r.readBlob(ctx, string(m.Tree)+":"+c.Path)
	if err != nil || !strings.Contains(content, "< "+string(m.sides[0])) {
		return IndexEntry{}, false, err
	}
	entry := c.Ours
	if c.Ours.Mode == c.Base.Mode {
		entry.Mode = c.Theirs.Mode
	}
	labels := strings.NewReplacer(string(m.sides[0]), ours, string(m.sides[1]), theirs)
	entry.Object, err = r.writeBlob(ctx, labels.Replace(content))
	return entry, err == nil, err
}

// WithMarker lists the paths that still have a closing conflict marker with the label theirs.
func (r Repo) WithMarker(ctx context.Context, commit Commit, paths []string, theirs string) ([]string, error) {
	var marked []string
	const atOnce = 500
	for some := range slices.Chunk(paths, atOnce) {
		args := []string{"grep", "-z", "-l", "-I", "--no-color", "--full-name", "-F", "-e", ">>>>>>> " + theirs}
		args = append(args, string(commit), "--")
		for _, path := range some {
			args = append(args, ":(top,literal)"+path)
		}
		out, err := r.line(ctx, args...)
		if err != nil && !exitedWithOne(err) {
			return nil, err
		}
		for _, name := range splitNul(out) {
			marked = append(marked, strings.TrimPrefix(name, string(commit)+":"))
		}
	}
	return marked, nil
}
