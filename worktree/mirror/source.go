package mirror

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// Source is a checkout whose ignored files are copied.
type Source struct {
	Root string
	// Entries are its topmost ignored paths.
	Entries []string
	// Excludes says what stays out, and Shares what is linked to. Either may be nil.
	Excludes, Shares func(rel string) bool
	// FollowLinks copies what an entry leads to, where that is a symlink.
	FollowLinks bool
	// Limit is the most that is copied of one entry. Zero is no limit.
	Limit    int64
	Progress io.Writer
	// Journal spares a mirror the scans of installed packages. It may be nil. Rules must then differ whenever
	// Excludes, Shares or the mirror's declared caches do.
	Journal scan.Journal
	Rules   string
}

// Listing is a source's entries at one moment.
type Listing struct {
	Source
	top *scan.Node
	// followed has the targets of the entries that are copied through a symlink.
	followed map[string]string
	shared   scan.Set
	// unreadable are the directories that could not be listed.
	unreadable scan.Set
}

// List scans the entries. It needs no worktree, so it can run while one is checked out. It only fails if ctx ends.
func (s Source) List(ctx context.Context) (*Listing, error) { return s.list(ctx, nil) }

func (s Source) list(ctx context.Context, known map[string][]scan.Node) (*Listing, error) {
	l := &Listing{Source: s, followed: map[string]string{}, shared: scan.Set{}, unreadable: scan.Set{}}
	var mu sync.Mutex
	linked := scan.Set{}
	note := func(set scan.Set, rel string) {
		mu.Lock()
		defer mu.Unlock()
		set[rel] = true
	}
	// A shared path is a symlink whose identity never changes.
	share := func(rel string, n *scan.Node) bool {
		if s.Shares == nil || !s.Shares(rel) {
			return false
		}
		note(l.shared, rel)
		n.Stat, n.Children = scan.Stat{Mode: unix.S_IFLNK | 0o777, MTime: stubTime}, nil
		return true
	}
	enter := func(rel string, dir *scan.Node) bool {
		if ctx.Err() != nil || share(rel, dir) || isOtherWorktree(filepath.Join(s.Root, rel), dir) {
			return false
		}
		if len(dir.Children) == 0 &&
			errors.Is(unix.Access(filepath.Join(s.Root, rel), unix.R_OK|unix.X_OK), fs.ErrPermission) {
			note(l.unreadable, rel)
		}
		dir.Children = slices.DeleteFunc(dir.Children, func(child scan.Node) bool { return s.leavesOut(rel, &child) })
		for i := 0; s.Shares != nil && i < len(dir.Children); i++ {
			share(scan.Join(rel, dir.Children[i].Name), &dir.Children[i])
		}
		for _, child := range dir.Children {
			isLink := child.Storable() && !child.IsRegular()
			if isLink && !strings.Contains(rel, "node_modules") &&
				IsCopiedThrough(s.Root, scan.Join(rel, child.Name)) {
				note(linked, scan.Join(rel, child.Name))
			}
		}
		return true
	}
	// Unreadable directories are recorded above, and a file that has just been deleted is no error.
	entries := topmost(s.Entries)
	if s.Excludes != nil {
		entries = slices.DeleteFunc(entries, s.Excludes)
	}
	outline, _ := scan.OutlineExcept(s.Root, entries, scan.Prior{Children: known}, enter)
	outline.Children = slices.DeleteFunc(outline.Children, func(n scan.Node) bool { return s.leavesOut(".", &n) })
	for i := range outline.Children {
		entry := &outline.Children[i]
		if !entry.IsDir() && !share(entry.Name, entry) && !entry.IsRegular() {
			l.follow(entry.Name, entry, enter)
		}
	}
	l.top = nest(outline)
	for _, rel := range slices.Sorted(maps.Keys(linked)) {
		if !l.shared[rel] {
			l.follow(rel, l.top.Find(rel), enter)
		}
	}
	return l, context.Cause(ctx)
}

// leavesOut is true of excluded paths, sockets, FIFOs and devices.
func (s Source) leavesOut(dir string, n *scan.Node) bool {
	return !n.Storable() && !n.IsDir() || s.Excludes != nil && s.Excludes(scan.Join(dir, n.Name))
}

// isOtherWorktree reports whether a directory is a linked worktree, and if so empties its listing.
func isOtherWorktree(full string, dir *scan.Node) bool {
	if link := dir.Child(".git"); link != nil && link.IsRegular() {
		const longest = 8 << 10
		if text, _ := disk.ReadRegular(full+"/.git", longest); bytes.Contains(text, []byte("/worktrees/")) {
			dir.Stat, dir.Children = scan.Stat{}, nil
			return true
		}
	}
	return false
}

// follow replaces an entry that is a symlink by its target, where that is to be copied.
func (l *Listing) follow(link string, entry *scan.Node, enter func(string, *scan.Node) bool) {
	if !l.FollowLinks && !IsCopiedThrough(l.Root, link) {
		return
	}
	target := disk.Resolve(filepath.Join(l.Root, link))
	outline, _ := scan.Outline(target, []string{"."}, func(rel string, dir *scan.Node) bool {
		return enter(path.Join(link, rel), dir)
	})
	if found := outline.Child("."); found != nil && (found.IsDir() || found.IsRegular()) {
		l.followed[link] = target
		entry.Stat, entry.Children = found.Stat, found.Children
	}
}

// pathOf is where a listed file can be read.
func (l *Listing) pathOf(rel string) string {
	if target, isFollowed := l.followed[rel]; isFollowed {
		return target
	}
	return l.Root + "/" + rel
}

// listEntries is listTree for the mirror's tree, and ends with ctx.
func (m *Mirror) listEntries(ctx context.Context, entries []string) (*scan.Node, error) {
	top, err := listTree(m.tree, entries, m.prior(), func(string, *scan.Node) bool { return ctx.Err() == nil })
	return top, cmp.Or(context.Cause(ctx), err)
}

// prior is what a scan of the tree need not read.
func (m *Mirror) prior() scan.Prior {
	return scan.Prior{Children: m.unchanged(m.tree, m.had), Names: m.had}
}

// listTree scans some paths of a worktree. It unlocks the directories that a task made unreadable.
func listTree(
	tree string, entries []string, prior scan.Prior, enter func(rel string, dir *scan.Node) bool,
) (*scan.Node, error) {
	entries = slices.DeleteFunc(topmost(entries), func(entry string) bool {
		return disk.IsBehindSymlink(tree, entry)
	})
	if enter == nil {
		enter = func(string, *scan.Node) bool { return true }
	}
	outline, err := scan.OutlineExcept(tree, entries, prior, enter)
	if errors.Is(err, fs.ErrPermission) {
		for _, entry := range entries {
			disk.MakeAccessible(filepath.Join(tree, entry))
		}
		outline, err = scan.OutlineExcept(tree, entries, prior, enter)
	}
	return nest(outline), err
}

// Entries turns ignored paths of root into entries. Those in a directory that ignores all of
// itself, as a virtualenv does, become that directory. The directories in mixed hold something
// that is not ignored.
func Entries(root string, ignored []string, mixed scan.Set) []string {
	entries := slices.Clone(ignored)
	for i, p := range entries {
		dir := path.Dir(p)
		if path.Base(p) == ".gitignore" && dir != "." && !mixed[dir] && ignoresAll(filepath.Join(root, p)) {
			entries[i] = dir
		}
	}
	return topmost(entries)
}

func ignoresAll(file string) bool {
	const longest = 64 << 10
	data, _ := disk.ReadRegular(file, longest) // what cannot be read has no rule
	rules := strings.Split(string(data), "\n")
	isAll := func(rule string) bool { return strings.TrimSpace(rule) == "*" }
	isException := func(rule string) bool { return strings.HasPrefix(rule, "!") }
	return slices.ContainsFunc(rules, isAll) && !slices.ContainsFunc(rules[1:], isException)
}
