package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/mirror"
)

// Matching lists, sorted, the topmost paths below root that the globs match.
func Matching(ctx context.Context, root string, globs []string) ([]string, error) {
	found := scan.Set{}
	for _, glob := range globs {
		err := disk.Glob(ctx, root, glob, func(match string) {
			if match != "." && !slices.Contains(strings.Split(match, "/"), ".git") {
				found[match] = true
			}
		})
		if err != nil {
			return nil, err
		}
	}
	matches := slices.Sorted(maps.Keys(found))
	return slices.DeleteFunc(matches, func(match string) bool { return found.Covers(path.Dir(match)) }), nil
}

// Copy copies paths from the user's checkout. They are copies and never links,
// so that no write reaches the originals; and a tracked file is never replaced.
func (t *Tree) Copy(ctx context.Context, checkout string, paths []string) error {
	missing, err := t.untracked(checkout, paths)
	if err != nil || len(missing) == 0 {
		return err
	}
	err = mirror.Copy(ctx, mirror.Source{Root: checkout, Entries: missing, FollowLinks: true}, t.Dir, "", t.slot.area)
	for _, rel := range missing {
		t.Copied = append(t.Copied, rel)
		t.listCopiedFiles(ctx, rel)
	}
	if err != nil {
		return fmt.Errorf("cannot copy %s into the worktree: %w", text.List(missing), err)
	}
	return nil
}

// Share links to paths of the user's checkout, unless the tree has them.
func (t *Tree) Share(checkout string, paths []string) error {
	missing, err := t.untracked(checkout, paths)
	for _, rel := range missing {
		link := filepath.Join(t.Dir, rel)
		err = errors.Join(err, t.delete(rel), os.MkdirAll(filepath.Dir(link), 0o777),
			os.Symlink(filepath.Join(checkout, rel), link))
		t.Copied, t.HasUnhashedInputs = append(t.Copied, rel), true
	}
	return err
}

// untracked lists the topmost paths, at or below the given ones of the checkout, that the base does not have.
func (t *Tree) untracked(checkout string, paths []string) (untracked []string, err error) {
	for _, rel := range paths {
		if link, found := disk.SymlinkOnWay(t.Dir, path.Dir(rel)); found {
			return nil, fmt.Errorf("cannot copy %s: %s is a symlink in the worktree; copy its target instead",
				rel, link)
		}
		tracked := t.manifest.Find(rel)
		if _, statErr := os.Stat(filepath.Join(checkout, rel)); tracked == nil && !errors.Is(statErr, fs.ErrNotExist) {
			untracked = append(untracked, rel)
		}
		if tracked == nil || !tracked.IsDir() || t.SubmodulePaths()[rel] {
			continue
		}
		var inside []string
		entries, _ := os.ReadDir(filepath.Join(checkout, rel))
		for _, entry := range entries {
			if entry.Name() != ".git" {
				inside = append(inside, path.Join(rel, entry.Name()))
			}
		}
		if inside, err = t.untracked(checkout, inside); err != nil {
			return nil, err
		}
		untracked = append(untracked, inside...)
	}
	return untracked, nil
}

// listCopiedFiles replaces a directory in Copied by its files, unless it is large. What the task adds to it is
// then treated like any other new file.
func (t *Tree) listCopiedFiles(ctx context.Context, rel string) {
	const mostFiles = 2000
	top := scan.Entry{Path: rel, Now: scan.Lstat(filepath.Join(t.Dir, rel))}
	if !top.Now.IsDir() || t.IsCache(rel) {
		return
	}
	enter := func(e scan.Entry) bool { return path.Base(e.Path) != ".git" }
	files, err := scan.List(ctx, t.Dir, []scan.Entry{top}, enter)
	if err == nil && len(files) <= mostFiles {
		t.Copied = append(t.Copied[:len(t.Copied)-1], scan.Paths(files)...)
	}
}

// DigestPaths digests the names, modes and contents of all at or below paths.
func DigestPaths(ctx context.Context, root string, paths []string) (string, error) {
	sum := sha256.New()
	for _, rel := range paths {
		top := disk.Resolve(filepath.Join(root, rel))
		err := filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
			if err = cmp.Or(context.Cause(ctx), err); err != nil {
				return err
			}
			content, _ := os.Readlink(file)
			if entry.Type().IsRegular() {
				content, err = disk.DigestContext(ctx, file)
			}
			_, _ = fmt.Fprintf(sum, "%q %o %q\n", rel+file[len(top):], scan.Lstat(file).Mode, content)
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}
