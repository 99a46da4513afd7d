package sync

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"devtask/internal/git"
	"devtask/internal/scan"
)

// Status is what git says of a checkout, with the identity of each file that it looks at.
//
// That of a large checkout is stored. While the index, HEAD and the ignore rules stay the same, git's answer for a
// path can only change with the file, so the next Status asks git about the paths that a scan finds changed.
type Status struct {
	Head git.Commit
	// Dirty has the ignored paths too, and is sorted.
	Dirty []git.Dirty
	// Special are the entries of the index that are hidden, or submodules.
	Special []git.IndexEntry
	// TrackedDirs are the directories that lead to an entry of the index.
	TrackedDirs []string
	// Opaque are the directories that Files does not enter: ignored ones, and other repositories.
	Opaque scan.Set
	Files  *scan.Node
}

// mostPaths is the most that git is asked about by name. It matches each against every entry of the index.
const mostPaths = 100

var errNeedsFullStatus = errors.New("the changes may affect other paths")

// Status looks at the checkout. It writes nothing but devtask's own files.
func (s Source) Status(ctx context.Context) (Status, error) {
	scratch, remove, err := s.Home.Scratch()
	if err != nil {
		return Status{}, err
	}
	defer remove()
	return s.status(ctx, scratch)
}

// status leaves in scratch, which must be new, the copy of the index that belongs to the Status.
func (s Source) status(ctx context.Context, scratch string) (Status, error) {
	r := statusReader{Source: s, began: scan.Lstat(scratch).MTime}
	index := scan.Lstat(s.Repo.UserIndex())
	var group errgroup.Group
	group.Go(func() (err error) { r.view, err = s.OnCopyOfIndex(scratch); return err })
	if s.isLarge() {
		group.Go(func() (err error) { r.key, err = s.statusKey(ctx, index, r.began); return err })
		r.findChanges(ctx)
	}
	if err := group.Wait(); err != nil {
		return Status{}, err
	}
	if scan.Lstat(s.Repo.UserIndex()) != index {
		r.key = ""
	}
	return r.read(ctx)
}

// statusReader makes one Status.
type statusReader struct {
	Source
	view  git.Repo
	began int64
	// key digests what decides git's answers besides the files and HEAD. Without one, nothing is stored.
	key string
	// last is the stored status, if it has Files. Changed are the paths that differ from it, and touched the
	// others that a scan must read again.
	last             storedStatus
	changed, touched []string
	// differing are the files whose identity scanFiles has found to differ from the stored one.
	differing []string
}

func (r *statusReader) findChanges(ctx context.Context) {
	last, err := r.loadStatus()
	if err != nil {
		return
	}
	how := scan.Comparison{Opaque: last.Opaque, ReadOnly: true, Journal: r.Journal}
	changes, err := how.Of(ctx, r.Repo.Root, last.Files)
	if err != nil {
		return
	}
	r.last, r.touched = last, slices.Concat(scan.Paths(changes.Touched), last.Recent)
	r.changed = append(scan.Paths(slices.Concat(changes.Deleted, changes.Added)), last.Recent...)
	// What git does not track stays untracked or ignored, whatever is written to it.
	outsideIndex := scan.Set{}
	for _, d := range last.Dirty {
		outsideIndex[d.Path] = d.Untracked || d.Ignored
	}
	for _, file := range changes.Modified {
		if outsideIndex[file.Path] && file.Now.Storable() && !affectsOthers(file.Path) {
			r.touched = append(r.touched, file.Path)
		} else {
			r.changed = append(r.changed, file.Path)
		}
	}
}

func (r *statusReader) read(ctx context.Context) (Status, error) {
	now, err := r.update(ctx)
	if err != nil {
		now, err = r.fullStatus(ctx)
	}
	if err != nil {
		return Status{}, err
	}
	// No event has reported the other names of such a file.
	isLinked := func(rel string) bool { return scan.IsHardLinked(filepath.Join(r.Repo.Root, rel)) }
	if r.Journal != nil && slices.ContainsFunc(r.differing, isLinked) {
		scanning := statusReader{Source: r.Scanning(true), view: r.view, began: r.began, key: r.key}
		scanning.findChanges(ctx)
		return scanning.read(ctx)
	}
	if r.key != "" {
		if now.isStorable {
			r.storeStatus(now.Status)
		}
		scan.Watch(r.Journal, r.Repo.Root, now.Files, now.Enters)
	}
	return now.Status, nil
}

// Enters reports whether Files has what is in a directory.
func (s Status) Enters(dir string, _ *scan.Node) bool { return !s.Opaque[dir] }

// newStatus is a Status that is storable if it is new, and git has named each of its files as the disk does. Where
// letter case or Unicode forms differ, git would not find a file by the name that a scan reports.
type newStatus struct {
	Status
	isStorable bool
}

func (r *statusReader) fullStatus(ctx context.Context) (now newStatus, err error) {
	var entries []git.IndexEntry
	if now.Head, now.Dirty, entries, err = r.ask(ctx, nil); err != nil {
		return now, err
	}
	now.TrackedDirs = slices.Sorted(maps.Keys(scan.Parents(git.EntryPaths(entries))))
	for _, entry := range entries {
		if entry.Hidden || entry.Mode == git.ModeGitlink {
			now.Special = append(now.Special, entry)
		}
	}
	isWhole := r.scanFiles(ctx, &now.Status, entries)
	if isWhole && r.key != "" {
		named := scan.SetOf(append(git.EntryPaths(entries), dirtyPaths(now.Dirty)...))
		isUnnamed := func(file string) bool { return !named[file] && path.Base(file) != ".git" }
		now.isStorable = !slices.ContainsFunc(now.Files.Select((*scan.Node).Storable), isUnnamed)
	}
	return now, context.Cause(ctx)
}

// update asks git about the changed paths alone, and takes the rest from the last status.
func (r *statusReader) update(ctx context.Context) (now newStatus, err error) {
	paths := slices.Concat(r.changed, r.last.otherRepositories())
	isGitDir := func(dir string) bool { return path.Base(dir) == ".git" }
	if r.key == "" || r.key != r.last.Key || len(paths) > mostPaths ||
		slices.ContainsFunc(r.changed, affectsOthers) || slices.ContainsFunc(r.touched, isGitDir) {
		return now, errNeedsFullStatus
	}
	now.Status = r.last.Status
	var entries []git.IndexEntry
	if len(paths) == 0 {
		now.Head, _, err = r.Repo.Resolve(ctx, "HEAD")
		now.Dirty = nil
	} else {
		now.Head, now.Dirty, entries, err = r.ask(ctx, paths)
	}
	asked := scan.SetOf(paths)
	isOutside := func(rel string) bool { return !asked.Covers(rel) }
	if err != nil || now.Head != r.last.Head || slices.ContainsFunc(dirtyPaths(now.Dirty), isOutside) {
		return now, errNeedsFullStatus
	}
	for _, d := range r.last.Dirty {
		if isOutside(strings.TrimSuffix(d.Path, "/")) {
			now.Dirty = append(now.Dirty, d)
		}
	}
	if !r.scanFiles(ctx, &now.Status, entries) {
		return now, errNeedsFullStatus
	}
	named := scan.SetOf(append(git.EntryPaths(entries), dirtyPaths(now.Dirty)...))
	for _, file := range r.differing {
		if node := now.Files.Find(file); node != nil && node.Storable() && !named[file] {
			return now, errNeedsFullStatus
		}
	}
	now.isStorable = len(r.changed)+len(r.touched) > 0 || !slices.Equal(now.Dirty, r.last.Dirty)
	return now, nil
}

// affectsOthers reports whether a change to a path may change what git says of other paths.
func affectsOthers(rel string) bool {
	return slices.Contains([]string{".", ".git", ".gitignore", ".gitattributes", ".gitmodules"}, path.Base(rel))
}

// otherRepositories lists the submodules and the nested repositories, whose changes no scan of Files shows.
func (s Status) otherRepositories() (dirs []string) {
	for _, entry := range s.Special {
		if entry.Mode == git.ModeGitlink {
			dirs = append(dirs, entry.Path)
		}
	}
	for _, d := range s.Dirty {
		if dir, isDir := strings.CutSuffix(d.Path, "/"); isDir && !d.Ignored {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func dirtyPaths(dirty []git.Dirty) []string {
	paths := make([]string, len(dirty))
	for i, d := range dirty {
		paths[i] = strings.TrimSuffix(d.Path, "/")
	}
	return paths
}

// ask asks git about some paths, or with none about all.
func (r *statusReader) ask(
	ctx context.Context, paths []string,
) (head git.Commit, dirty []git.Dirty, entries []git.IndexEntry, err error) {
	var group errgroup.Group
	group.Go(func() (err error) { entries, err = r.view.EntriesWithTimes(ctx, paths...); return err })
	head, dirty, err = r.view.StatusAt(ctx, true, paths...)
	if err = cmp.Or(err, group.Wait()); err != nil {
		return "", nil, nil, err
	}
	// Git does not list an ignored directory that has taken the place of a tracked file.
	var replaced []string
	for _, d := range dirty {
		if d.Deleted && !d.Submodule && scan.Lstat(filepath.Join(r.Repo.Root, d.Path)).IsDir() {
			replaced = append(replaced, d.Path)
		}
	}
	ignored, _ := r.view.Ignored(ctx, replaced) // it refuses a path behind a symlink, which is not ours to copy
	for dir := range ignored {
		dirty = append(dirty, git.Dirty{Path: dir + "/", Ignored: true})
	}
	return head, dirty, entries, nil
}

// scanFiles gives a status its files, adds the changes among entries that git has missed, and sorts it. It reports
// whether all could be read.
func (r *statusReader) scanFiles(ctx context.Context, now *Status, entries []git.IndexEntry) (isWhole bool) {
	now.Opaque = scan.SetOf(now.otherRepositories())
	for _, d := range now.Dirty {
		if dir, isDir := strings.CutSuffix(d.Path, "/"); isDir {
			now.Opaque[dir] = true
		}
	}
	stale := slices.Concat(r.changed, r.touched)
	for dir := range r.last.Opaque {
		if !now.Opaque[dir] {
			stale = append(stale, dir)
		}
	}
	for dir := range now.Opaque {
		if !r.last.Opaque[dir] {
			stale = append(stale, dir)
		}
	}
	reread := scan.Parents(stale)
	maps.Copy(reread, scan.SetOf(stale))
	isOpaque := func(dir string) bool { return now.Opaque[dir] || path.Base(dir) == ".git" }
	var err error
	now.Files, err = scan.RetakeOutside(ctx, r.Repo.Root, r.last.Files, reread, isOpaque)
	for _, dir := range now.Files.Select(func(n *scan.Node) bool { return n.Name == ".git" }) {
		now.Opaque[dir] = true
	}
	r.differing = now.Files.FilesUnlike(cmp.Or(r.last.Files, now.Files))
	now.addMissed(r.Repo.Root, entries)
	slices.SortStableFunc(now.Dirty, func(a, b git.Dirty) int { return strings.Compare(a.Path, b.Path) })
	return err == nil
}

// addMissed adds the files that have changed within the second that their entries record. Git compares whole
// seconds, and so misses them.
func (s *Status) addMissed(root string, entries []git.IndexEntry) {
	const second = int64(time.Second)
	known := map[string]int{}
	for i, d := range s.Dirty {
		known[d.Path] = i
	}
	for _, e := range entries {
		// Some programs that write the index store no fractions.
		if e.Hidden || e.Mode == git.ModeGitlink || e.CTime%second == 0 {
			continue
		}
		file := s.Files.Find(e.Path)
		if file == nil {
			file = &scan.Node{Stat: scan.Lstat(filepath.Join(root, e.Path))}
		}
		if file.CTime/second != e.CTime/second || file.CTime == e.CTime ||
			file.IsRegular() && git.IsBlob(filepath.Join(root, e.Path), e.Object) {
			continue
		}
		if i, isKnown := known[e.Path]; isKnown {
			s.Dirty[i].Unstaged = true
		} else {
			e.CTime = 0
			s.Dirty = append(s.Dirty, git.Dirty{Path: e.Path, Unstaged: true, Index: e})
		}
	}
}

// Unignored is Dirty without the ignored paths.
func (s Status) Unignored() []git.Dirty {
	return slices.DeleteFunc(slices.Clone(s.Dirty), func(d git.Dirty) bool { return d.Ignored })
}
