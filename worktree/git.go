package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/worktree/checkout"
)

// A tree has a repository of its own, with copies of the user's refs, stash, config and hooks. It borrows
// the user's objects, which git never writes or deletes through an alternate.

// gitMaker builds that repository in dir while the files are checked out, apart from the index and the hooks.
type gitMaker struct {
	checkout.Checkout
	spec Spec
	dir  string
}

func (g gitMaker) make(ctx context.Context) error {
	if err := errors.Join(os.Mkdir(g.dir, 0o777), os.Mkdir(g.dir+"/refs", 0o777)); err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() error {
		config := git.ConfigText(g.settings())
		return cmp.Or(writeFile(g.dir+"/config", config), g.copyFiles(), g.linkPersistent())
	})
	err := g.register(ctx)
	var head string
	if err == nil {
		head, err = g.copyRefs(ctx)
	}
	if err = cmp.Or(group.Wait(), err); err != nil {
		return err
	}
	return errors.Join(writeFile(g.dir+"/HEAD", head+"\n"), g.linkUnpushedLFS(ctx), g.linkAnnex())
}

// register shows the tree in the user's `git worktree list`, and protects its base from their `git gc`.
func (g gitMaker) register(ctx context.Context) (err error) {
	head := g.Start()
	if g.Snapshot && head == g.Base { // `git log --all` would show it
		head, err = g.spec.Repo.HeadNow(ctx)
	}
	return cmp.Or(err, g.spec.Repo.Register(ctx, git.Registration{
		Admin: g.Admin, Root: g.Dir, Head: cmp.Or(head, g.Base), Staging: g.spec.staging(),
		Reason: "in use by devtask run " + g.Run,
	}))
}

// copyRefs writes the refs and the persistent files, and returns the value for HEAD.
func (g gitMaker) copyRefs(ctx context.Context) (head string, err error) {
	repo := g.spec.Repo
	refs, err := repo.RefValues(ctx)
	if !g.IsMirror { // a pop would put the user's work in what is to be a commit's files
		delete(refs, "refs/stash")
	}
	head = string(g.Start())
	files := map[string]string{
		"objects/info/alternates": repo.Objects() + "\n",
		"packed-refs":             string(refs.Packed()),
		"logs/HEAD":               "", // git appends to a log that exists, whatever is configured
	}
	if g.IsMirror {
		files["logs/HEAD"] = repo.ReflogText(ctx, "HEAD")
		// A run on an earlier snapshot is not on the branch, once that has moved.
		if branch := git.Branch(repo.BranchName(ctx)); refs[branch] == head {
			files[string(branch)] = head + "\n" // Makefiles name that file
			files["logs/"+string(branch)] = repo.ReflogText(ctx, branch)
			head = git.SymbolicPrefix + string(branch)
		}
	}
	if refs["refs/stash"] != "" {
		files["logs/refs/stash"] = repo.ReflogText(ctx, "refs/stash")
	}
	for name, value := range refs {
		if strings.HasPrefix(value, git.SymbolicPrefix) {
			files[string(name)] = value + "\n"
		}
	}
	errs := []error{err}
	if g.LFS != "" && g.LFS != filepath.Join(repo.Common, "lfs") { // Git LFS looks next to each alternate
		dir := filepath.Join(g.Admin, "users-lfs")
		files["objects/info/alternates"] += dir + "/objects\n"
		errs = append(errs, os.MkdirAll(dir+"/objects", 0o777), os.Symlink(g.LFS, dir+"/lfs"))
	}
	var logs strings.Builder
	for name, content := range files {
		path := g.PersistentPath(name)
		if name == "packed-refs" || strings.HasPrefix(name, "refs/") { // git fsck refuses a symlink to these
			path = filepath.Join(g.dir, name)
		}
		errs = append(errs, writeFile(path, content))
		if strings.HasPrefix(name, "logs/") {
			logs.WriteString(content)
		}
	}
	if logs.Len() > 0 {
		errs = append(errs, writeFile(g.GivenLogs(), logs.String()))
	}
	if g.hasLFS() {
		errs = append(errs, os.Mkdir(g.PersistentPath("lfs"), 0o777))
	}
	if os.Link(g.dir+"/packed-refs", g.GivenRefs()) != nil { // git replaces the first, and never writes to it
		errs = append(errs, disk.CopyFile(g.dir+"/packed-refs", g.GivenRefs()))
	}
	return head, errors.Join(errs...)
}

// hasLFS reports whether the repository uses Git LFS, which finds the user's content through the alternate.
func (g gitMaker) hasLFS() bool { return disk.Exists(g.LFS) }

func (g gitMaker) linkPersistent() (err error) {
	linked := []string{"objects", "logs"}
	if g.hasLFS() {
		linked = append(linked, "lfs")
	}
	for _, name := range linked {
		err = errors.Join(err, os.Symlink(g.PersistentPath(name), filepath.Join(g.dir, name)))
	}
	return err
}

func writeFile(path, content string) error {
	err := os.WriteFile(path, []byte(content), 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666))
	}
	return err
}

// settings are the user's own, without those that would lead back to their repository.
func (g gitMaker) settings() []git.Setting {
	settings := slices.DeleteFunc(git.OwnSettings(g.spec.Settings), func(s git.Setting) bool {
		isSparse := strings.HasPrefix(s.Key, "core.sparsecheckout") || s.Key == "index.sparse"
		return isSparse && !g.IsMirror || slices.Contains([]string{
			"core.worktree", "core.bare", "core.hookspath", "core.fsmonitor", "core.splitindex", "lfs.storage",
			"extensions.worktreeconfig", "extensions.refstorage", "extensions.relativeworktrees",
		}, s.Key)
	})
	for i, s := range settings {
		isURL := strings.HasSuffix(s.Key, ".url") || strings.HasSuffix(s.Key, ".pushurl")
		if isURL && strings.HasPrefix(s.Key, "remote.") && !strings.Contains(s.Value, ":") {
			settings[i].Value = g.remotePath(s.Value)
		}
	}
	settings = append(settings, git.Setting{Key: "core.bare", Value: "false"})
	// fsmonitor would start a daemon for each run, and the save cannot read a split index.
	for _, key := range []string{"core.fsmonitor", "core.splitindex"} {
		if g.spec.Config.IsTrue(key) {
			settings = append(settings, git.Setting{Key: key, Value: "false"})
		}
	}
	if g.spec.Config["lfs.storage"] != "" { // its prune would delete what only the user's index names
		settings = append(settings, git.Setting{Key: "lfs.storage", Value: "lfs"})
	}
	if setting := hooksOf(g.spec, &g.Checkout).setting; setting != "" {
		settings = append(settings, git.Setting{Key: "core.hookspath", Value: setting})
	}
	return settings
}

// remotePath translates the path of a remote on this machine for use in the tree.
func (g gitMaker) remotePath(path string) string {
	repo := g.spec.Repo
	whole := disk.From(cmp.Or(repo.Root, repo.Common), repo.Client().ExpandHome(path))
	switch {
	case path == "" || !disk.Exists(whole) && !disk.Exists(whole+".git"):
		return path // url.*.insteadOf may make something of it
	case disk.Same(whole, repo.Root) || disk.Same(whole, repo.Common):
		return g.Dir
	}
	return whole
}

// copyFiles copies what else is small in the user's git dir: ignore rules, the keys of git-crypt, and for a
// mirror a merge or a rebase that is under way.
func (g gitMaker) copyFiles() (err error) {
	repo := g.spec.Repo
	for _, dir := range slices.Compact([]string{repo.Common, repo.GitDir}) {
		for _, entry := range disk.List(dir) {
			name := entry.Name()
			isState := name == strings.ToUpper(name) || strings.HasPrefix(name, "rebase-") || name == "sequencer"
			if !isNotCopied(name) && (!isState || g.IsMirror && dir == repo.GitDir) {
				err = errors.Join(err, copySmall(filepath.Join(dir, name), filepath.Join(g.dir, name)))
			}
		}
	}
	if shallow := filepath.Join(repo.Common, "shallow"); disk.Exists(shallow) {
		err = errors.Join(err, disk.CopyFile(shallow, filepath.Join(g.dir, "shallow")))
	}
	return err
}

// isNotCopied matches the entries of a git directory that the tree gets in another way, or does not need.
func isNotCopied(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	return strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, "next-index") || slices.Contains([]string{
		"objects", "refs", "packed-refs", "reftable", "logs", "HEAD", "index", "sharedindex", "config", "hooks",
		"modules", "lfs", "annex", "shallow", "worktrees", "commondir", "gitdir", "locked", "devtask", "gc",
		"branches", "description", "COMMIT_EDITMSG",
	}, stem)
}

// copySmall copies the files at a path, unless they are so many that each run would be slower for it.
func copySmall(from, to string) error {
	const mostFiles, mostBytes = 200, 8 << 20
	var files []string
	var size int64
	tooMuch := filepath.WalkDir(from, func(path string, entry fs.DirEntry, _ error) error {
		info, err := os.Stat(path)
		if entry != nil && err == nil && info.Mode().IsRegular() && filepath.Ext(path) != ".sample" {
			files, size = append(files, path), size+info.Size()
		}
		if len(files) > mostFiles || size > mostBytes {
			return disk.ErrTooLarge
		}
		return nil
	})
	for i := 0; i < len(files) && tooMuch == nil; i++ {
		copied := to + strings.TrimPrefix(files[i], from)
		err := errors.Join(os.MkdirAll(filepath.Dir(copied), 0o777), disk.CopyFile(disk.Resolve(files[i]), copied))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// linkUnpushedLFS gives the tree the content that a push would upload. Git LFS reads through the alternate for a
// checkout, and not for a push. Linking all of it would cost each run as much as the history is long.
func (g gitMaker) linkUnpushedLFS(ctx context.Context) (err error) {
	// Without a remote all history is unpushed, and would be read for nothing.
	if len(disk.List(filepath.Join(g.LFS, "objects"))) == 0 || len(g.spec.Config.Names("remote", "url")) == 0 {
		return nil
	}
	hashes, _ := g.spec.Repo.UnpushedLFS(ctx, g.Base) // only a push needs them, and it names what it lacks
	for _, hash := range hashes {
		name := filepath.Join("objects", hash[:2], hash[2:4], hash)
		from, to := filepath.Join(g.LFS, name), filepath.Join(g.PersistentPath("lfs"), name)
		if !disk.Exists(from) || disk.Exists(to) {
			continue
		}
		// A symlink would not do, since a push to a local remote stores it as it is.
		if os.MkdirAll(filepath.Dir(to), 0o777) != nil || os.Link(from, to) != nil {
			part := to + ".devtask" // the store outlasts this run, which may be killed
			if err := disk.CopyFile(from, part); err != nil {
				return err
			}
			err = errors.Join(err, os.Rename(part, to))
		}
	}
	return err
}

// linkAnnex gives the tree the content of git-annex by hard links, so that a task which drops a file
// leaves the user's. That content is read-only, and named by its hash.
func (g gitMaker) linkAnnex() error {
	from, to := filepath.Join(g.spec.Repo.Common, "annex", "objects"), filepath.Join(g.Admin, "annex", "objects")
	if !disk.IsDir(from) {
		return nil
	}
	err := filepath.WalkDir(from+"/", func(path string, entry fs.DirEntry, err error) error {
		link := filepath.Join(to, strings.TrimPrefix(path, from))
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(link, 0o777)
		case os.Link(path, link) != nil:
			return disk.CopyFile(path, link)
		}
		return nil
	})
	return errors.Join(err, os.Symlink(filepath.Dir(to), filepath.Join(g.dir, "annex")))
}

// detachAt moves the HEAD of the tree's git.
func (t *Tree) detachAt(commit git.Commit) error {
	entry := string(t.Start()) + " " + string(commit) + " devtask <devtask> 1 +0000\tdevtask\n"
	return errors.Join(writeFile(t.GitDir()+"/HEAD", string(commit)+"\n"),
		writeFile(t.PersistentPath("logs/HEAD"), entry))
}

// copyBaseIndex gives the task an index of its own, to use or ruin.
func copyBaseIndex(c *checkout.Checkout) error {
	return cmp.Or(disk.CopyFile(c.Index(), filepath.Join(c.GitDir(), "index")), sealIndex(c))
}

func sealIndex(c *checkout.Checkout) error {
	err := git.SealIndex(filepath.Join(c.GitDir(), "index"), c.Base)
	c.Stamp = c.GitStamp()
	return err
}

// RecordGitDigests records the config and the hooks, so that the save can tell whether the task changed them.
func (t *Tree) RecordGitDigests() { t.ConfigWas, t.HooksWere = t.ConfigDigest(), t.HooksDigest() }

// GitVariables let `git clone` read the tree, by rewriting its path to a file:// URL. With a plain path git would copy
// the objects directory, and refuse the symlink there.
func (t *Tree) GitVariables(env proc.Env) proc.Env {
	url := "file://" + strings.ReplaceAll(t.Dir, "%", "%25")
	count, _ := strconv.Atoi(env.Get("GIT_CONFIG_COUNT"))
	// The longest prefix wins, so the repositories inside the tree keep their paths, and .git gets a URL again.
	for _, rule := range []struct{ from, to string }{
		{t.Dir, url}, {t.Dir + "/", t.Dir + "/"}, {t.Dir + "/.", url + "/."},
	} {
		n := strconv.Itoa(count)
		env = env.With("GIT_CONFIG_KEY_"+n+"=url."+rule.to+".insteadOf", "GIT_CONFIG_VALUE_"+n+"="+rule.from)
		count++
	}
	return env.With("GIT_CONFIG_COUNT=" + strconv.Itoa(count))
}

// OwnGlobalConfig returns the variable that keeps a command from writing the user's global config. That is
// for an install which the user did not ask for.
func (t *Tree) OwnGlobalConfig() (proc.Env, error) {
	temp, err := t.Temp()
	file := filepath.Join(temp, "gitconfig")
	return proc.Env{"GIT_CONFIG_GLOBAL=" + file}, cmp.Or(err,
		writeFile(file, t.spec.Repo.Client().GlobalConfigIncludes()))
}
