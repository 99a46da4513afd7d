package git

import (
	"context"
	"strings"
)

// ListTree lists the files, links and submodules of a tree, at any depth.
func (r Repo) ListTree(ctx context.Context, tree Tree) ([]IndexEntry, error) {
	return r.lsTree(ctx, "-r", string(tree))
}

// EntryAt returns what a tree has at a path, or the zero entry.
func (r Repo) EntryAt(ctx context.Context, tree Tree, path string) (IndexEntry, error) {
	entries, err := r.lsTree(ctx, string(tree), "--", ":(literal)"+path)
	if len(entries) != 1 || entries[0].Path != path {
		return IndexEntry{}, err
	}
	return entries[0], err
}

func (r Repo) lsTree(ctx context.Context, args ...string) ([]IndexEntry, error) {
	out, err := r.line(ctx, append([]string{"ls-tree", "-z", "--full-tree"}, args...)...)
	var entries []IndexEntry
	for _, record := range splitNul(out) {
		meta, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(meta); len(fields) == 3 {
			entries = append(entries, IndexEntry{Path: path, Mode: Mode(fields[0]), Object: fields[2]})
		}
	}
	return entries, err
}

// ReadFile returns a file as it is in a commit.
func (r Repo) ReadFile(ctx context.Context, commit Commit, path string) (string, error) {
	return r.readBlob(ctx, string(commit)+":"+path)
}

// FiltersAndSubmodules finds what a checkout of some commits needs beyond their objects: the filters that
// their attributes name, and whether any declares a submodule.
func (r Repo) FiltersAndSubmodules(
	ctx context.Context, commits []Commit,
) (filters []string, withSubmodules []Commit, err error) {
	args := []string{
		"grep", "-z", "-I", "--no-color", "--no-line-number", "--no-column", "--full-name",
		"-E", "-e", `filter=|^[[:space:]]*\[submodule`,
	}
	args = append(args, revisions(commits)...)
	out, err := r.line(ctx, append(args, "--", ":(top).gitmodules", ":(top,glob)**/.gitattributes")...)
	if exitedWithOne(err) {
		return nil, nil, nil
	}
	for _, line := range splitLines(out) {
		where, content, _ := strings.Cut(line, "\x00")
		if commit, isModules := strings.CutSuffix(where, ":.gitmodules"); isModules {
			withSubmodules = append(withSubmodules, Commit(commit))
		} else if !strings.HasPrefix(strings.TrimSpace(content), "#") {
			for word := range strings.FieldsSeq(content) {
				if name, isFilter := strings.CutPrefix(word, "filter="); isFilter {
					filters = append(filters, name)
				}
			}
		}
	}
	return filters, withSubmodules, err
}

// MayMention is false only if no text file of a tree, outside submodules, contains a word.
func (r Repo) MayMention(ctx context.Context, tree Tree, word string) bool {
	return !exitedWithOne(r.do(ctx, "grep", "-q", "-I", "-F", "-e", word, string(tree), "--"))
}
