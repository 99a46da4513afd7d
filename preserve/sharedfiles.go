package preserve

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// largestShared bounds the copy that is kept of a config or a hook.
const largestShared = 1 << 20

// sharedFiles are the repository's config and hooks at one moment, by path. A
// worktree shares them with the checkout.
type sharedFiles map[string]sharedFile

type sharedFile struct {
	stat scan.Stat
	// content is nil for a file that is too large, and a link's target for a link.
	content []byte
}

func (f sharedFile) same(other sharedFile) bool {
	if f.content == nil || other.content == nil {
		return f.stat == other.stat
	}
	return f.stat.Mode == other.stat.Mode && bytes.Equal(f.content, other.content)
}

func readSharedFiles(repo git.Repo, config git.Config) sharedFiles {
	paths := []string{filepath.Join(repo.Common, "config")}
	folders := []string{filepath.Join(repo.Common, "hooks")}
	// A relative hooksPath leads into each worktree, and so is not shared.
	if own := config["core.hookspath"]; filepath.IsAbs(own) {
		folders = append(folders, own)
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if !strings.HasSuffix(entry.Name(), ".sample") && entry.Name()[0] != '.' {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	files := sharedFiles{}
	for _, path := range paths {
		file := sharedFile{stat: scan.Lstat(path)}
		if file.stat.IsRegular() || path == paths[0] {
			file.content, _ = disk.ReadRegular(path, largestShared)
		} else if target, err := os.Readlink(path); err == nil {
			file.content = []byte(target)
		}
		if file.stat.Storable() {
			files[path] = file
		}
	}
	return files
}

// changesSince describes each change with the way back. The old contents go into keep.
func (now sharedFiles) changesSince(ctx context.Context, before sharedFiles, repo git.Repo, keep string) []string {
	all := maps.Clone(before)
	maps.Copy(all, now)
	var changes []string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		was, existed := before[path]
		switch {
		case existed && was.same(now[path]):
		case path == filepath.Join(repo.Common, "config"):
			changes = append(changes, configChanges(ctx, repo, path, was, keep)...)
		default:
			changes = append(changes, fmt.Sprintf("Your git hook %s %s during this run. %s",
				filepath.Base(path), whatHappened(existed, now[path].stat.Mode != 0), wayBack(path, was, keep)))
		}
	}
	return changes
}

func whatHappened(existed, exists bool) string {
	switch {
	case !existed:
		return "was added"
	case !exists:
		return "was deleted"
	default:
		return "was changed"
	}
}

const notYou = "If that was not you: "

func wayBack(path string, was sharedFile, keep string) string {
	switch {
	case was.stat.Mode == 0:
		return notYou + text.Quote("rm", path)
	case !was.stat.IsRegular():
		return notYou + text.Quote("ln", "-sf", string(was.content), path)
	}
	copied, err := was.keepAs(filepath.Base(path), keep)
	if err != nil {
		return fmt.Sprintf("No copy of it could be kept (%v).", err)
	}
	// The hook may be a link by now, which cp would write through.
	return notYou + text.Quote("rm", "-f", path) + " && " + text.Quote("cp", "-p", copied, path)
}

func (f sharedFile) keepAs(name, dir string) (string, error) {
	if f.content == nil {
		return "", disk.ErrTooLarge
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if err := disk.Write(path, f.content); err != nil {
		return "", err
	}
	return path, os.Chmod(path, fs.FileMode(f.stat.Mode&0o777))
}

// configChanges goes key by key, so that going back spares what the user set meanwhile.
func configChanges(ctx context.Context, repo git.Repo, path string, was sharedFile, keep string) []string {
	copied, err := was.keepAs("config", keep)
	if err != nil {
		return []string{
			fmt.Sprintf("Your repository's git config changed during this run, and no copy could be kept (%v).", err),
		}
	}
	whole := notYou + text.Quote("cp", copied, path)
	old, oldErr := repo.ConfigValues(ctx, copied)
	now, nowErr := repo.ConfigValues(ctx, path)
	if oldErr != nil || nowErr != nil {
		return []string{"Your repository's git config changed during this run, and cannot be read. " + whole}
	}
	// These may hold a password, which belongs in no message and no record.
	secret := regexp.MustCompile(`(?i)url$|header$|proxy$|token|pass|secret|key$|^credential|://`)
	all := maps.Clone(old)
	maps.Copy(all, now)
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(all)) {
		back := whole
		switch {
		// The user's own push -u, switch and branch -d change these all day.
		case strings.HasPrefix(key, "branch.") && (old[key] == nil || now[key] == nil):
			continue
		case slices.Equal(old[key], now[key]):
			continue
		case strings.Contains(key, "@"):
			key = key[:strings.IndexByte(key, '.')] + ".*"
		case old[key] == nil:
			back = notYou + text.Quote("git", "config", "--unset-all", key)
		case len(old[key]) == 1 && !secret.MatchString(key) && !secret.MatchString(old[key][0]):
			back = notYou + text.Quote("git", "config", "--replace-all", key, old[key][0])
		}
		changes = append(changes, fmt.Sprintf("%s in your repository's git config %s during this run. %s",
			key, whatHappened(old[key] != nil, now[key] != nil), back))
	}
	return changes
}

// lacksHooks reports whether a worktree lacks one of the user's commit hooks. A relative
// core.hooksPath starts at each worktree's own top, and tools such as husky keep
// that folder out of git.
func lacksHooks(repo git.Repo, config git.Config, worktree string) bool {
	folder := config["core.hookspath"]
	if folder == "" || filepath.IsAbs(folder) || strings.HasPrefix(folder, "~") || repo.Root == "" {
		return false
	}
	runs := func(root, hook string) bool {
		info, err := os.Stat(filepath.Join(root, folder, hook))
		return err == nil && info.Mode()&0o111 != 0
	}
	hooks := []string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"}
	return slices.ContainsFunc(hooks, func(hook string) bool { return runs(repo.Root, hook) && !runs(worktree, hook) })
}
