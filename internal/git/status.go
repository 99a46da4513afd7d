package git

import (
	"context"
	"slices"
	"strings"
)

// Dirty is a path that status reports.
type Dirty struct {
	Path string
	// Unstaged is set when the file differs from the index.
	Unstaged  bool
	Deleted   bool
	Submodule bool
	// At most one of these is set. Unsettled is a conflict, or what may be an intent to add:
	// once its file is deleted, git shows one as an empty file.
	Untracked, Ignored, Unsettled bool
	// Index is the path's entry in the index, with ModeAbsent if it has none. For a conflict it is our side.
	Index IndexEntry
}

// Status lists what differs from HEAD, with every untracked file. A nested
// repository is one path that ends in a slash.
func (r Repo) Status(ctx context.Context) ([]Dirty, error) {
	_, dirty, err := r.StatusAt(ctx, false)
	return dirty, err
}

// StatusAt is Status together with the HEAD that git compared with, which is empty on a branch with
// no commit. With withIgnored it also lists what an ignore rule matches; a directory among those ends
// in a slash, and is not entered. With paths, it looks only at and below those.
func (r Repo) StatusAt(
	ctx context.Context, withIgnored bool, paths ...string,
) (head Commit, dirty []Dirty, err error) {
	ignored := "--ignored=no"
	if withIgnored {
		ignored = "--ignored=matching"
	}
	args := []string{
		"status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--untracked-files=all", "--no-renames",
		"--ignore-submodules=none", ignored,
	}
	out, err := r.line(ctx, append(args, literally(paths)...)...)
	for _, record := range splitNul(out) {
		switch record[0] {
		case '#':
			if id, ok := strings.CutPrefix(record, "# branch.oid "); ok && id != "(initial)" {
				head = Commit(id)
			}
		case '?':
			dirty = append(dirty, Dirty{
				Path: record[2:], Unstaged: true, Untracked: true,
				Index: IndexEntry{Path: record[2:], Mode: ModeAbsent},
			})
		case '!':
			dirty = append(dirty, Dirty{Path: record[2:], Ignored: true})
		case '1':
			fields := strings.SplitN(record, " ", 9)
			dirty = append(dirty, Dirty{
				Path:      fields[8],
				Unstaged:  fields[1][1] != '.',
				Deleted:   fields[1][1] == 'D',
				Submodule: fields[2][0] == 'S',
				Unsettled: fields[1][1] == 'A' || fields[1][1] == 'D' && isEmptyBlob(fields[7]),
				Index:     IndexEntry{Path: fields[8], Mode: Mode(fields[4]), Object: fields[7]},
			})
		case 'u':
			fields := strings.SplitN(record, " ", 11)
			dirty = append(dirty, Dirty{
				Path: fields[10], Unstaged: true, Submodule: fields[2][0] == 'S', Unsettled: true,
				Index: IndexEntry{Path: fields[10], Mode: Mode(fields[4]), Object: fields[8]},
			})
		}
	}
	return head, dirty, err
}

// literally ends a command with pathspecs that mean just these paths.
func literally(paths []string) []string {
	args := []string{"--"}
	for _, path := range paths {
		args = append(args, ":(literal)"+path)
	}
	return args
}

// Untracked lists the files that are neither in the index nor ignored. A nested
// repository is one path that ends in a slash, and no command is run in it.
func (r Repo) Untracked(ctx context.Context) ([]string, error) {
	out, err := r.line(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	return splitNul(out), err
}

// UntrackedMatching lists the files and directories of the user's checkout that are not
// tracked, and that a file in the syntax of .gitignore matches.
func (r Repo) UntrackedMatching(ctx context.Context, patterns string) ([]string, error) {
	out, err := r.line(ctx, "-C", r.Root, "ls-files", "-z", "--others", "--ignored", "--directory",
		"--exclude-from="+patterns)
	paths := splitNul(out)
	for i := range paths {
		paths[i] = strings.TrimSuffix(paths[i], "/")
	}
	return paths, err
}

func isEmptyBlob(object string) bool {
	const (
		inSHA1   = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
		inSHA256 = "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
	)
	return object == inSHA1 || object == inSHA256
}

// Ignored returns those of paths that the ignore rules match.
func (r Repo) Ignored(ctx context.Context, paths []string) (map[string]bool, error) {
	literal := make([]string, len(paths))
	for i, path := range paths {
		literal[i] = "./" + path // a leading colon would be pathspec magic
	}
	out, err := r.feed(ctx, literal, "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && !exitedWithOne(err) {
		return nil, err
	}
	ignored := map[string]bool{}
	for _, path := range splitNul(out) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored, nil
}

// WithFilter returns those of paths whose attributes name one of the filters.
func (r Repo) WithFilter(ctx context.Context, paths, filters []string) ([]string, error) {
	out, err := r.feed(ctx, paths, "check-attr", "--cached", "-z", "--stdin", "filter")
	var filtered []string
	for fields := splitNul(out); len(fields) >= 3; fields = fields[3:] {
		if slices.Contains(filters, fields[2]) {
			filtered = append(filtered, fields[0])
		}
	}
	return filtered, err
}
