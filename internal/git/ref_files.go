package git

import (
	"context"
	"encoding/hex"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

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
)

// ReadRefs reads the refs in a git dir, apart from devtask's own. What is damaged is left out.
func ReadRefs(dir string) RefValues {
	// As for git, the loose ones come first: one that is being packed is then in either list.
	loose := RefValues{}
	_ = filepath.WalkDir(dir+"/refs", func(path string, entry fs.DirEntry, err error) error {
		name := Ref(strings.TrimPrefix(path, dir+"/"))
		if err != nil || entry.IsDir() && isPrivate(name+"/") {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() && !strings.HasSuffix(path, ".lock") {
			loose.add(name, ReadRefFile(path))
		}
		return nil
	})
	refs := ReadPackedRefs(dir + "/packed-refs")
	maps.Copy(refs, loose)
	return refs
}

// ReadRefFile is the value of a loose ref, or empty.
func ReadRefFile(path string) string {
	data, _ := disk.ReadRegular(path, maxRefSize)
	return strings.TrimSpace(string(data))
}

// ReadPackedRefs reads a file like packed-refs.
func ReadPackedRefs(file string) RefValues {
	data, _ := disk.ReadRegular(file, maxRefListSize) // a repository need not have one
	const usualLine = 64
	refs := make(RefValues, len(data)/usualLine)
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
	packed := []byte("# pack-refs with: sorted \n")
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if !strings.HasPrefix(v[name], SymbolicPrefix) {
			packed = append(append(append(append(packed, v[name]...), ' '), name...), '\n')
		}
	}
	return packed
}

// UsesReftable reports whether the repository keeps its refs in that format.
func (r Repo) UsesReftable() bool { return disk.Exists(filepath.Join(r.Common, "reftable")) }

// RefValues lists the repository's refs, in either format.
func (r Repo) RefValues(ctx context.Context) (RefValues, error) {
	if !r.UsesReftable() {
		refs := ReadRefs(r.Common)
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
