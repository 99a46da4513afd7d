package gittest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
)

// Files describes all at or below dir but its .git: modes, contents and targets.
func Files(t T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if path == filepath.Join(dir, ".git") {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			content, _ = disk.Digest(path)
		}
		files[strings.TrimPrefix(path, dir)] = info.Mode().String() + " " + content
		return nil
	}))
	return files
}

// Fingerprint describes all that devtask promises not to touch: the files, the
// index byte for byte, HEAD, the user's refs, the stash, the config and the hooks.
func (s *Sandbox) Fingerprint(checkout string) map[string]string {
	s.T.Helper()
	marks := Files(s.T, checkout)
	lines := s.askAboutRefs(checkout)
	if len(lines) < 3 {
		return marks
	}
	gitDir, common := lines[0], lines[1]
	for _, line := range lines[2:] {
		if !devtaskRef.MatchString(line) {
			marks["refs"] += line + "\n"
		}
	}
	var paths []string
	for _, pattern := range []string{
		"HEAD", "index", "sharedindex.*", "FETCH_HEAD", "ORIG_HEAD", "config.worktree",
		"rebase-merge/*", "modules/*/index", "modules/*/config",
	} {
		matches, _ := filepath.Glob(filepath.Join(gitDir, pattern))
		paths = append(paths, matches...)
	}
	hooks, _ := filepath.Glob(filepath.Join(common, "hooks", "*"))
	for _, path := range slices.Concat(paths, hooks, []string{filepath.Join(common, "config")}) {
		content, _ := os.ReadFile(path)
		marks[path] = fmt.Sprintf("%x", sha256.Sum256(content))
	}
	return marks
}

// devtaskRef matches the refs that devtask may write, in a path or a line of git for-each-ref.
var devtaskRef = regexp.MustCompile(`(^|\t)refs/(devtask/|remotes/|heads/(feat|wip)[/-].*-\w{6}$|heads/bot[/-])`)

// askAboutRefs returns git's lines for the git directory, the common one, HEAD, the refs and the stash. Asking before
// and after every call is a large part of the tests' time, so an answer is reused while its files are the same.
func (s *Sandbox) askAboutRefs(checkout string) []string {
	key, hasKey := refFiles(filepath.Join(checkout, ".git"))
	if known, isKnown := s.refAnswers.Load(key); isKnown {
		return known.([]string) //nolint:forcetypeassert // stored below
	}
	git := func(args ...string) string {
		out, _ := s.Command(checkout, append([]string{"git"}, args...)...).Output() // there may be no commit or stash
		return string(out)
	}
	places := git("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir",
		"HEAD", "--symbolic-full-name", "HEAD")
	lines := strings.Split(places+git("for-each-ref")+git("rev-list", "-g", "refs/stash", "--"), "\n")
	if after, _ := refFiles(filepath.Join(checkout, ".git")); hasKey && after == key && len(lines) > 3 {
		s.refAnswers.Store(key, lines)
	}
	return lines
}

// refFiles joins the names and contents of the files that hold the user's refs, if gitDir is a directory.
func refFiles(gitDir string) (joined string, isWhole bool) {
	names := []string{"HEAD", "config", "packed-refs", "logs/refs/stash", "reftable/tables.list"}
	err := fs.WalkDir(os.DirFS(gitDir), "refs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !devtaskRef.MatchString(name) {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return "", false
	}
	parts := []string{gitDir}
	for _, name := range names {
		content, _ := os.ReadFile(filepath.Join(gitDir, name))
		parts = append(parts, name, string(content))
	}
	return strings.Join(parts, "\x00"), true
}
