package git

import (
	"context"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
)

// This file reads and writes refs as gitrepository-layout(5) describes them. That takes no call of git,
// and none in a git dir whose settings a task may have chosen.

// RefValues has the object that each ref points at, or "ref: " and the target of a symbolic one.
type RefValues map[Ref]string

// SymbolicPrefix starts the value of a symbolic ref.
const SymbolicPrefix = "ref: "

const (
	maxRefSize     = 4 << 10
	maxRefListSize = 256 << 20
	// usualLine is the length of a line of packed-refs, to size what holds them.
	usualLine = 80
)

// ReadRefs reads the refs in a git dir, apart from devtask's own. What is damaged is left out.
func ReadRefs(dir string) RefValues { return readRefs(dir, &refCache{}) }

func readRefs(dir string, cache *refCache) RefValues {
	// As for git, the loose ones come first: one that is being packed is then in either list.
	loose := readLoose(dir, "refs", cache)
	refs := readPacked(dir+"/packed-refs", len(loose))
	for _, ref := range loose {
		refs.add(Ref(ref.Name), ref.Value)
	}
	return refs
}

type looseRef struct{ Name, Value string }

// readLoose reads the files in and below a folder of refs.
func readLoose(gitDir, name string, cache *refCache) []looseRef {
	dir, err := os.OpenFile(gitDir+"/"+name, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	folder := cache.read(dir, name)
	refs := [][]looseRef{folder.Files}
	for _, below := range folder.Folders {
		refs = append(refs, readLoose(gitDir, below, cache))
	}
	return slices.Concat(refs...)
}

// listRefFolder reads no file. With an error it still returns what it has found.
func listRefFolder(dir *os.File, name string) (folder refFolder, err error) {
	entries, err := dir.ReadDir(0)
	for _, entry := range entries {
		switch path := name + "/" + entry.Name(); {
		case entry.IsDir() && !isPrivate(Ref(path+"/")):
			folder.Folders = append(folder.Folders, path)
		case entry.Type().IsRegular() && !strings.HasSuffix(path, ".lock"):
			folder.Files = append(folder.Files, looseRef{Name: path})
		}
	}
	return folder, err
}

// withValues reads the files that have no value yet. There may be thousands.
func (f refFolder) withValues(dir *os.File, name string) refFolder {
	f.Files = slices.Clone(f.Files)
	var unread []*looseRef
	for i := range f.Files {
		if f.Files[i].Value == "" {
			unread = append(unread, &f.Files[i])
		}
	}
	const leastShare = 128
	var readers sync.WaitGroup
	at := int(dir.Fd())
	for share := range slices.Chunk(unread, max(leastShare, len(unread)/runtime.GOMAXPROCS(0)+1)) {
		readers.Go(func() {
			buffer := make([]byte, maxRefSize+1)
			for _, file := range share {
				file.Value = readRefAt(at, strings.TrimPrefix(file.Name, name+"/"), buffer)
			}
		})
	}
	readers.Wait()
	return f
}

// readRefAt is ReadRefFile in three system calls, for what a listing has shown to be a plain file.
func readRefAt(dir int, name string, buffer []byte) string {
	data, err := disk.ReadStart(dir, name, buffer)
	if err != nil || len(data) > maxRefSize {
		return ""
	}
	return strings.TrimSpace(string(data))
}

// ReadRefFile is the value of a loose ref, or empty.
func ReadRefFile(path string) string {
	data, _ := disk.ReadRegular(path, maxRefSize)
	return strings.TrimSpace(string(data))
}

// ReadPackedRefs reads a file like packed-refs.
func ReadPackedRefs(file string) RefValues { return readPacked(file, 0) }

func readPacked(file string, room int) RefValues {
	data, _ := disk.ReadRegular(file, maxRefListSize) // a repository need not have one
	refs := make(RefValues, len(data)/usualLine+room)
	for line := range strings.Lines(string(data)) {
		value, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs.add(Ref(name), value)
	}
	return refs
}

func (v RefValues) add(name Ref, value string) {
	isValid := Commit(value).IsID() || strings.HasPrefix(value, SymbolicPrefix+"refs/")
	if isValid && strings.HasPrefix(string(name), "refs/") && !isPrivate(name) {
		v[name] = value
	}
}

func isPrivate(name Ref) bool { return strings.HasPrefix(string(name), "refs/devtask/") }

// Resolve follows a value to an object. It is empty for a branch with no commit.
func (v RefValues) Resolve(value string) string {
	const maxDepth = 5
	for range maxDepth {
		if target, isSymbolic := strings.CutPrefix(value, SymbolicPrefix); isSymbolic {
			value = v[Ref(target)]
		}
	}
	if !Commit(value).IsID() {
		return ""
	}
	return value
}

// Packed is a file like packed-refs, which has no symbolic refs.
func (v RefValues) Packed() []byte {
	packed := slices.Grow([]byte("# pack-refs with: sorted \n"), len(v)*usualLine)
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if !strings.HasPrefix(v[name], SymbolicPrefix) {
			packed = append(append(append(append(packed, v[name]...), ' '), name...), '\n')
		}
	}
	return packed
}

// IsLooseAt reports whether a branch has a file of its own, with that commit. False says nothing about the branch.
func (r Repo) IsLooseAt(branch string, commit Commit) bool {
	return commit.IsID() && ReadRefFile(filepath.Join(r.Common, string(Branch(branch)))) == string(commit)
}

// UsesReftable reports whether the repository keeps its refs in that format.
func (r Repo) UsesReftable() bool { return disk.Exists(filepath.Join(r.Common, "reftable")) }

// RefValues lists the repository's refs, in either format.
func (r Repo) RefValues(ctx context.Context) (RefValues, error) {
	if !r.UsesReftable() {
		cache := openRefCache(disk.Area(r.Home()))
		defer cache.save()
		refs := readRefs(r.Common, cache)
		if r.GitDir != r.Common { // each worktree has its own of these
			maps.DeleteFunc(refs, func(name Ref, _ string) bool {
				return strings.HasPrefix(string(name), "refs/bisect/") ||
					strings.HasPrefix(string(name), "refs/worktree/")
			})
			maps.Copy(refs, ReadRefs(r.GitDir))
		}
		return refs, nil
	}
	list, err := r.Refs(ctx)
	refs := RefValues{}
	for _, ref := range list {
		if ref.Target != "" {
			refs.add(ref.Name, SymbolicPrefix+string(ref.Target))
		} else {
			refs.add(ref.Name, string(ref.Commit))
		}
	}
	return refs, err
}

// ReflogText is the log of a ref as a file has it: all of the stash's, and the end of any other.
func (r Repo) ReflogText(ctx context.Context, ref Ref) string {
	const maxEntries = 200
	var lines []string
	switch {
	case r.UsesReftable():
		args := []string{"log", "--walk-reflogs", "--date=raw", "--format=%H %H %gn <%ge> %gd%x09%gs", string(ref),
			"--"}
		out, _ := r.run(ctx, call{args: args}) // it need not have one
		for _, line := range slices.Backward(splitLines(out)) {
			// The time is in the selector, as in HEAD@{1700000000 +0100}.
			start, rest, _ := strings.Cut(line, "@{")
			lines = append(lines, start[:strings.LastIndexByte(start, ' ')+1]+strings.Replace(rest, "}", "", 1))
		}
	case ref == "HEAD":
		lines = ReadLines(filepath.Join(r.GitDir, "logs", "HEAD"))
	default:
		lines = ReadLines(filepath.Join(r.Common, "logs", string(ref)))
	}
	if ref != "refs/stash" {
		lines = lines[max(0, len(lines)-maxEntries):]
	}
	return strings.Join(append(lines, ""), "\n")
}

// ReadLines lists the lines of a file in a git directory, such as a reflog or FETCH_HEAD. It returns none if the
// file cannot be read.
func ReadLines(file string) []string {
	data, _ := disk.ReadRegular(file, maxRefListSize)
	return splitLines(string(data))
}

// headFile is the content of HEAD, unless the repository keeps that in another form.
// Reading it saves a call of git.
func (r Repo) headFile() (content string, isPlain bool) {
	content = ReadRefFile(filepath.Join(r.GitDir, "HEAD"))
	return content, content != "" && content != "ref: refs/heads/.invalid"
}

// BranchName is the name of the branch that is checked out. It is empty for a detached HEAD.
func (r Repo) BranchName(ctx context.Context) string {
	content, isPlain := r.headFile()
	ref := strings.TrimPrefix(content, "ref: ")
	if !isPlain {
		ref, _ = r.line(ctx, "symbolic-ref", "-q", "HEAD")
	}
	if name, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch {
		return name
	}
	return ""
}

// HeadNow is the commit that HEAD is at. It is empty on a branch with no commit.
func (r Repo) HeadNow(ctx context.Context) (Commit, error) {
	content, isPlain := r.headFile()
	if _, err := hex.DecodeString(content); isPlain && err == nil {
		return Commit(content), nil
	}
	head, _, err := r.Resolve(ctx, "HEAD")
	return head, err
}
