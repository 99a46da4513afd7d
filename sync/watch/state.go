package watch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	stdsync "sync"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/sync"
	"devtask/worktree/deps"
)

// coarsestClock is how young a file may be and still change with its times intact.
const coarsestClock = 3 * time.Second

// state is what git sees at one moment.
type state struct {
	// content has a line for each HEAD, and for each path that may differ from it.
	content []string
	files   Files
	// gitFiles are git's own files that decide what a snapshot reads, and the included files. No event reports a
	// change to them.
	gitFiles stats
	took     time.Duration
	// err is part of the content: a repository that breaks, or is repaired, has changed.
	err error
}

// stats are the identities of files, by path.
type stats map[string]scan.Stat

func (s stats) add(path string) { s[path] = scan.Lstat(path) }

func (s stats) again() stats {
	now := make(stats, len(s))
	for path := range s {
		now.add(path)
	}
	return now
}

func (s stats) changed() bool { return !maps.Equal(s, s.again()) }

// reader reads states.
type reader struct {
	Scope
	source sync.Source
	env    proc.Env
	// digests are those that the last state needed, and earlier those of the state before.
	digests, earlier map[fileVersion]string
}

type fileVersion struct {
	path string
	stat scan.Stat
}

func (r *reader) read(ctx context.Context) state {
	started := time.Now()
	seen := state{files: Files{included: stats{}, journal: r.source.Journal}, gitFiles: stats{}}
	r.earlier = r.digests
	r.digests = map[fileVersion]string{}
	for _, path := range r.Included {
		target := disk.Resolve(path)
		seen.gitFiles.add(path)
		seen.gitFiles.add(target)
		seen.files.included.add(target)
		seen.content = append(seen.content, path+"\x00"+r.describe(ctx, target, false))
	}
	seen.err = r.readRepo(ctx, r.source.Repo, &seen)
	if seen.err != nil {
		seen.content = []string{seen.err.Error()}
	}
	seen.took = time.Since(started)
	return seen
}

func (r *reader) readRepo(ctx context.Context, repo git.Repo, seen *state) error {
	config, err := repo.Config(ctx)
	branch := repo.FullName(ctx, "HEAD")
	for _, path := range r.gitFilesOf(repo, config, branch) {
		seen.gitFiles.add(path)
		seen.gitFiles.add(disk.Resolve(path))
	}
	if err != nil {
		return err
	}
	source := r.source
	source.Repo = repo
	status, err := source.Status(ctx)
	if err != nil {
		return err
	}
	seen.content = append(seen.content, fmt.Sprintf("%s is at %s %s", repo.Root, branch, status.Head))
	c := checkout{Status: status, root: repo.Root, skipped: scan.Set{}}
	isPresent, submodules := r.differing(c)
	for _, name := range slices.Sorted(maps.Keys(isPresent)) {
		path := filepath.Join(repo.Root, name)
		state := "absent"
		if isPresent[name] {
			state = r.describe(ctx, path, !config.IgnoresModes())
		}
		seen.content = append(seen.content, path+"\x00"+state)
	}
	seen.files.checkouts = append(seen.files.checkouts, c)
	return r.readSubmodules(ctx, submodules, seen)
}

// differing finds the paths that may differ from HEAD, and whether a snapshot would read each. It fills in
// c.skipped.
func (r *reader) differing(c checkout) (isPresent scan.Set, submodules []string) {
	isPresent = scan.Set{}
	for _, entry := range c.Special {
		if file := c.Files.Find(entry.Path); entry.Mode == git.ModeGitlink {
			submodules = append(submodules, filepath.Join(c.root, entry.Path))
		} else if !entry.Sparse || file != nil && file.Storable() { // git status skips these
			isPresent[entry.Path] = true
		}
	}
	for _, d := range c.Dirty {
		path := filepath.Join(c.root, d.Path)
		isLeftOut := strings.HasSuffix(d.Path, "/") || isBelow(r.Except, path) || isEditorTempFile(path)
		switch {
		case d.Ignored && r.WithDotenv && deps.IsDotenv(filepath.Base(d.Path)) && !isLeftOut:
			isPresent[d.Path] = true
		case d.Ignored || d.Untracked && isLeftOut:
			c.skipped[d.Path] = true
		default:
			isPresent[d.Path] = isPresent[d.Path] || d.Unstaged || d.Index.Mode != git.ModeAbsent
		}
	}
	return isPresent, submodules
}

func (r *reader) readSubmodules(ctx context.Context, dirs []string, seen *state) error {
	for _, dir := range dirs {
		if !disk.IsDir(dir) || !disk.Exists(filepath.Join(dir, ".git")) {
			continue
		}
		repo, _, err := r.source.Repo.Client().Open(ctx, dir)
		if err == nil && repo.Root == dir {
			err = r.readRepo(ctx, repo, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// describe returns a text that changes with what git would store for a file.
func (r *reader) describe(ctx context.Context, path string, modesCount bool) string {
	stat := scan.Lstat(path)
	if !stat.Storable() {
		return "absent"
	}
	if !stat.IsRegular() {
		target, _ := os.Readlink(path)
		return "link " + target
	}
	version := fileVersion{path, stat}
	digest, known := r.earlier[version]
	if !known {
		digest, _ = disk.DigestContext(ctx, path) // what cannot be read differs from what can
	}
	if time.Since(time.Unix(0, stat.CTime)) > coarsestClock {
		r.digests[version] = digest
	}
	return fmt.Sprint(digest, " ", modesCount && stat.Mode&0o100 != 0)
}

// gitFilesOf are the files outside the work tree that decide what git sees.
func (r *reader) gitFilesOf(repo git.Repo, config git.Config, branch git.Ref) []string {
	global := cmp.Or(r.env.Get("GIT_CONFIG_GLOBAL"), filepath.Join(r.env.Get("HOME"), ".gitconfig"))
	files := []string{repo.GlobalIgnores(config), global, filepath.Join(r.env.ConfigHome(), "git", "config")}
	for _, name := range []string{"HEAD", "index", "config.worktree", "reftable/tables.list"} {
		files = append(files, filepath.Join(repo.GitDir, name))
	}
	shared := []string{"config", "info/exclude", "packed-refs", "reftable/tables.list", cmp.Or(string(branch), "HEAD")}
	for _, name := range shared {
		files = append(files, filepath.Join(repo.Common, name))
	}
	return files
}

func isBelow(dir, path string) bool { return dir != "" && disk.Within(dir, path) }

var editorTempName = stdsync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\.(.+)\.sw[m-p]|\.#(.+)|#(.+)#)$`)
})

// isEditorTempFile matches the swap or lock file of a file beside it, which changes
// while one types. Any other file counts, whatever its name.
func isEditorTempFile(path string) bool {
	dir, name := filepath.Split(path)
	match := editorTempName().FindStringSubmatch(name)
	return match != nil && scan.Lstat(filepath.Join(dir, strings.Join(match[1:], ""))).Storable()
}
