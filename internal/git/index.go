package git

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// IndexEntry is a path in the index.
type IndexEntry struct {
	Path   string
	Mode   Mode
	Object string
	// Hidden is set under skip-worktree and assume-unchanged.
	Hidden bool
	// Sparse is set under the first of them alone.
	Sparse bool
	// CTime is the file's change time as the index has it. Only EntriesWithTimes sets it.
	CTime int64 `json:"-"`
}

var errUserIndex = errors.New("refusing to write an index that devtask did not make")

// changeIndex runs a command that writes the index, which must be one of ours.
func (r Repo) changeIndex(ctx context.Context, c call) (string, error) {
	if r.index == "" {
		return "", errUserIndex
	}
	// A name that is dangerous only on Windows must still be saved.
	return r.With("core.protectNTFS=false", "index.skipHash=true").run(ctx, c)
}

func (r Repo) feedIndex(ctx context.Context, records []string, args ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := r.changeIndex(ctx, call{args: args, input: []byte(strings.Join(records, "\x00") + "\x00")})
	return err
}

// Entries lists the index.
func (r Repo) Entries(ctx context.Context) ([]IndexEntry, error) {
	out, err := r.line(ctx, "ls-files", "-z", "-s", "-v")
	records := splitNul(out)
	entries := make([]IndexEntry, 0, len(records))
	for _, record := range records {
		if entry, isValid := parseEntry(record); isValid {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

func parseEntry(record string) (_ IndexEntry, isValid bool) {
	meta, path, _ := strings.Cut(record, "\t")
	if len(meta) <= len("H 100644  0") {
		return IndexEntry{}, false
	}
	return IndexEntry{
		Path:   path,
		Mode:   Mode(meta[2:8]),
		Object: meta[9 : len(meta)-2],
		Hidden: meta[0] == 'S' || meta[0] >= 'a',
		Sparse: meta[0] == 'S' || meta[0] == 's',
	}, true
}

// EntriesWithTimes is Entries with the nanoseconds that git stores, and does not compare. With paths, it
// lists only what is at or below those.
func (r Repo) EntriesWithTimes(ctx context.Context, paths ...string) ([]IndexEntry, error) {
	out, err := r.run(ctx, call{args: append([]string{"ls-files", "-z", "-s", "-v", "--debug"}, literally(paths)...)})
	entries := make([]IndexEntry, 0, strings.Count(out, "\x00"))
	for out != "" {
		var record, line string
		record, out, _ = strings.Cut(out, "\x00")
		entry, isValid := parseEntry(record)
		for strings.HasPrefix(out, "  ") { // the lines of its stat data
			line, out, _ = strings.Cut(out, "\n")
			if time, isCTime := strings.CutPrefix(line, "  ctime: "); isCTime {
				entry.CTime = parseTime(time)
			}
		}
		if isValid {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

func parseTime(text string) int64 {
	whole, fraction, _ := strings.Cut(text, ":")
	seconds, _ := strconv.ParseInt(whole, 10, 64)
	nanoseconds, _ := strconv.ParseInt(fraction, 10, 64)
	return seconds*int64(time.Second) + nanoseconds
}

// SetEntries writes entries as they are, with no flags and no stat data, so
// that git reads those files again. ModeAbsent removes a path.
func (r Repo) SetEntries(ctx context.Context, entries []IndexEntry) error {
	records := make([]string, len(entries))
	for i, entry := range entries {
		records[i] = string(entry.Mode) + " " + entry.Object + "\t" + entry.Path
	}
	return r.feedIndex(ctx, records, "update-index", "--replace", "-z", "--index-info")
}

// setEntriesFirst starts an update-index command that finds some entries set. A few are its arguments, which
// spares a process and a write of the index.
func (r Repo) setEntriesFirst(ctx context.Context, entries []IndexEntry) (args []string, err error) {
	const few = 50
	args = []string{"update-index", "--add", "--replace"}
	if len(entries) > few {
		return args, r.SetEntries(ctx, entries)
	}
	for _, entry := range entries {
		args = append(args, "--cacheinfo", string(entry.Mode)+","+entry.Object+","+entry.Path)
	}
	return args, nil
}

// Removal is the entry that takes path out of an index. Sample is any commit of the repository, for the length
// of its ids.
func Removal(path string, sample Commit) IndexEntry {
	return IndexEntry{Path: path, Mode: ModeAbsent, Object: strings.Repeat("0", len(sample))}
}

// Add stores the files at paths, ignored or not, and removes those that are gone.
func (r Repo) Add(ctx context.Context, paths []string) error {
	return r.feedIndex(ctx, paths, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
}

// WriteTree stores the index as a tree.
func (r Repo) WriteTree(ctx context.Context) (Tree, error) {
	out, err := r.changeIndex(ctx, call{args: []string{"write-tree"}})
	return Tree(strings.TrimSpace(out)), err
}

// ReadTree makes the index hold tree. It keeps the stat data of the entries
// that stay the same, and looks at no file.
func (r Repo) ReadTree(ctx context.Context, tree Tree) error {
	_, err := r.changeIndex(ctx, call{args: []string{"read-tree", "--reset", "-i", string(tree)}})
	return err
}

// MoveIndex is ReadTree for an index that holds the tree from. It returns what
// differs, the directories too.
func (r Repo) MoveIndex(ctx context.Context, from, to Tree) ([]Change, error) {
	// Setting a few entries takes a third of the time of reading a large tree. It leaves
	// their directories to be hashed again by each later write-tree, so it is not for many.
	const few = 200
	changes, err := r.DiffWithDirs(ctx, from, to)
	if err != nil {
		return nil, err
	}
	if len(changes) > few {
		return changes, r.ReadTree(ctx, to)
	}
	var removed, set []IndexEntry
	for _, change := range changes {
		switch {
		case change.Old == ModeTree || change.New == ModeTree:
		case change.New == ModeAbsent:
			removed = append(removed, Removal(change.Path, Commit(change.Was)))
		default:
			set = append(set, change.Entry())
		}
	}
	return changes, r.SetEntries(ctx, append(removed, set...))
}

func (r Repo) parallel() Repo {
	return r.With("checkout.workers=" + strconv.Itoa(min(runtime.NumCPU(), 8)))
}

// CheckOut writes a whole tree into an empty work tree.
func (r Repo) CheckOut(ctx context.Context, tree Tree, progress io.Writer) error {
	args := []string{"read-tree", "--reset", "-u", "-v", string(tree)}
	_, err := r.parallel().withEnv("GIT_PROGRESS_DELAY=0").changeIndex(ctx, call{args: args, progress: progress})
	return err
}

// CheckOutPaths writes files from the index.
func (r Repo) CheckOutPaths(ctx context.Context, paths []string) error {
	return r.parallel().feedIndex(ctx, paths, "checkout-index", "-f", "-u", "-z", "--stdin")
}

// Refresh brings the index's stat data up to date, so that no file seems changed that is not. It first
// forgets that of some entries: git reads no file whose size has changed, or whose stat data has not.
func (r Repo) Refresh(ctx context.Context, forget ...IndexEntry) error {
	args, err := r.setEntriesFirst(ctx, forget)
	if err != nil {
		return err
	}
	args = append(args, "--no-split-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
	if _, err = r.changeIndex(ctx, call{args: args}); err != nil && !exitedWithOne(err) {
		return err
	}
	return nil
}

// Differing lists the files that git would not store as the index has them.
func (r Repo) Differing(ctx context.Context) ([]string, error) {
	if err := r.Refresh(ctx); err != nil {
		return nil, err
	}
	out, err := r.line(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules")
	return splitNul(out), err
}

// Switch changes the files from one tree to another. It changes nothing if a
// file that it would write differs from the index.
func (r Repo) Switch(ctx context.Context, from, to Tree) error {
	if err := r.Refresh(ctx); err != nil {
		return err
	}
	_, err := r.changeIndex(ctx, call{args: []string{"read-tree", "-m", "-u", string(from), string(to)}})
	return err
}

// SealIndex writes the checksum that changeIndex leaves out, and that other readers than git insist on.
// Like is any commit of the repository.
func SealIndex(file string, like Commit) error {
	data, err := os.ReadFile(file)
	end := len(data) - len(like)/2
	if err != nil || end < 0 || slices.ContainsFunc(data[end:], func(b byte) bool { return b != 0 }) {
		return err
	}
	sum := hashLike(string(like))
	_, _ = sum.Write(data[:end])
	index, err := os.OpenFile(file, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer index.Close()
	info, err := index.Stat() // from its time git tells which entries to distrust
	if err == nil {
		_, err = index.WriteAt(sum.Sum(nil), int64(end))
	}
	if err != nil {
		return err
	}
	return os.Chtimes(file, info.ModTime(), info.ModTime())
}

// ExportPaths writes files from the index below dir, as a checkout would write them
// into the work tree.
func (r Repo) ExportPaths(ctx context.Context, dir string, paths []string) error {
	return r.feedIndex(ctx, paths, "checkout-index", "--prefix="+dir+"/", "-z", "--stdin")
}
