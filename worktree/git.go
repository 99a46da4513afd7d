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

	"devtask/internal/checkout"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
)

// A tree has a repository of its own, with copies of the user's refs, stash, config and hooks. It borrows
// the user's objects, which git never writes or deletes through an alternate.

// userRefs is what a tree's git gets of the user's refs.
type userRefs struct {
	values git.RefValues
	// branch is checked out, or empty.
	branch            git.Ref
	headLog, stashLog string
	err               error
}

// readUserRefs goes on while the files are checked out.
func readUserRefs(ctx context.Context, spec Spec) (wait func() userRefs) {
	read := make(chan userRefs, 1)
	go func() {
		var refs userRefs
		refs.values, refs.err = spec.Repo.RefValues(ctx)
		if refs.values["refs/stash"] != "" {
			refs.stashLog = spec.Repo.ReflogText(ctx, "refs/stash")
		}
		if spec.Mirror != nil {
			refs.headLog = spec.Repo.ReflogText(ctx, "HEAD")
			if name := spec.Repo.BranchName(ctx); name != "" {
				refs.branch = git.Branch(name)
			}
		}
		read <- refs
	}()
	return func() userRefs { return <-read }
}

// makeGit lays out all of it but the index and the hooks.
func (t *Tree) makeGit(refs userRefs) error {
	head := string(t.Start())
	files := map[string]string{
		t.Lasting("objects/info/alternates"): t.spec.Repo.Objects() + "\n",
		t.Lasting("packed-refs"):             string(refs.values.Packed()),
		t.Lasting("logs/HEAD"):               refs.headLog, // git appends to a log that exists, whatever is configured
		t.GivenLogs():                        refs.headLog + refs.stashLog,
		t.GitDir() + "/config":               git.ConfigText(t.gitSettings()),
	}
	// A run on an earlier snapshot is not on the branch, once that has moved.
	if refs.branch != "" && refs.values[refs.branch] == head {
		files[t.Lasting(string(refs.branch))] = head + "\n" // Makefiles name that file
		head = git.SymbolicPrefix + string(refs.branch)
	}
	files[t.GitDir()+"/HEAD"] = head + "\n"
	for name, value := range refs.values {
		if strings.HasPrefix(value, git.SymbolicPrefix) {
			files[t.Lasting(string(name))] = value + "\n"
		}
	}
	if refs.stashLog != "" {
		files[t.Lasting("logs/refs/stash")] = refs.stashLog
	}
	errs := []error{refs.err, os.MkdirAll(t.Lasting("refs"), 0o777), os.Mkdir(t.GitDir(), 0o777)}
	for path, content := range files {
		errs = append(errs, writeFile(path, content))
	}
	linked := []string{"objects", "refs", "packed-refs", "logs"}
	if len(t.spec.Config.Names("filter", "clean")) > 0 || t.spec.Config["filter.lfs.process"] != "" {
		linked, errs = append(linked, "lfs"), append(errs, os.Mkdir(t.Lasting("lfs"), 0o777))
	}
	for _, name := range linked {
		errs = append(errs, os.Symlink(t.Lasting(name), filepath.Join(t.GitDir(), name)))
	}
	if os.Link(t.Lasting("packed-refs"), t.GivenRefs()) != nil { // git replaces the first, and never writes to it
		errs = append(errs, disk.CopyFile(t.Lasting("packed-refs"), t.GivenRefs()))
	}
	return errors.Join(append(errs, t.copyGitFiles(), t.linkAnnex())...)
}

func writeFile(path, content string) error {
	err := os.WriteFile(path, []byte(content), 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666))
	}
	return err
}

// gitSettings are the user's own, without those that would lead back to their repository.
func (t *Tree) gitSettings() []git.Setting {
	settings := slices.DeleteFunc(git.OwnSettings(t.spec.Settings), func(s git.Setting) bool {
		isSparse := strings.HasPrefix(s.Key, "core.sparsecheckout") || s.Key == "index.sparse"
		return isSparse && !t.IsMirror || slices.Contains([]string{
			"core.worktree", "core.bare", "core.hookspath", "core.fsmonitor", "core.splitindex",
			"extensions.worktreeconfig", "extensions.refstorage", "extensions.relativeworktrees",
		}, s.Key)
	})
	for i, s := range settings {
		isURL := strings.HasSuffix(s.Key, ".url") || strings.HasSuffix(s.Key, ".pushurl")
		if isURL && strings.HasPrefix(s.Key, "remote.") && !strings.Contains(s.Value, ":") {
			settings[i].Value = t.remotePath(s.Value)
		}
	}
	settings = append(settings, git.Setting{Key: "core.bare", Value: "false"})
	// A monitor would be a daemon for each run, and the save reads the index without its other half.
	for _, key := range []string{"core.fsmonitor", "core.splitindex"} {
		if t.spec.Config.IsTrue(key) {
			settings = append(settings, git.Setting{Key: key, Value: "false"})
		}
	}
	if setting := t.hooks().setting; setting != "" {
		settings = append(settings, git.Setting{Key: "core.hookspath", Value: setting})
	}
	return settings
}

// remotePath restates, for the tree, the path of a remote on this machine.
func (t *Tree) remotePath(path string) string {
	repo := t.spec.Repo
	whole := disk.From(cmp.Or(repo.Root, repo.Common), repo.Client().ExpandHome(path))
	switch {
	case path == "" || !disk.Exists(whole) && !disk.Exists(whole+".git"):
		return path // url.*.insteadOf may make something of it
	case disk.Same(whole, repo.Root) || disk.Same(whole, repo.Common):
		return t.Dir
	}
	return whole
}

// copyGitFiles copies what else is small in the user's git dir: ignore rules, the keys of git-crypt, and for a
// mirror a merge or a rebase that is under way.
func (t *Tree) copyGitFiles() (err error) {
	repo := t.spec.Repo
	for _, dir := range slices.Compact([]string{repo.Common, repo.GitDir}) {
		for _, entry := range disk.List(dir) {
			name := entry.Name()
			isState := name == strings.ToUpper(name) || strings.HasPrefix(name, "rebase-") || name == "sequencer"
			if !isMadeAnew(name) && (!isState || t.IsMirror && dir == repo.GitDir) {
				err = errors.Join(err, copySmall(filepath.Join(dir, name), filepath.Join(t.GitDir(), name)))
			}
		}
	}
	if shallow := filepath.Join(repo.Common, "shallow"); disk.Exists(shallow) {
		err = errors.Join(err, disk.CopyFile(shallow, filepath.Join(t.GitDir(), "shallow")))
	}
	return err
}

// isMadeAnew is true of what a tree's git has in another way, or has no use for.
func isMadeAnew(name string) bool {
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
		if info, err := os.Stat(path); entry != nil && err == nil && info.Mode().IsRegular() {
			files, size = append(files, path), size+info.Size()
		}
		if len(files) > mostFiles || size > mostBytes {
			return disk.ErrTooLarge
		}
		return nil
	})
	for i := 0; i < len(files) && tooMuch == nil; i++ {
		copied := to + strings.TrimPrefix(files[i], from)
		err := errors.Join(os.MkdirAll(filepath.Dir(copied), 0o777), disk.CopyFile(files[i], copied))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// linkAnnex gives the tree the content of git-annex by hard links, so that a task which drops a file
// leaves the user's. That content is read-only, and named by its hash.
func (t *Tree) linkAnnex() error {
	from, to := filepath.Join(t.spec.Repo.Common, "annex", "objects"), filepath.Join(t.Admin, "annex", "objects")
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
	return errors.Join(err, os.Symlink(filepath.Dir(to), filepath.Join(t.GitDir(), "annex")))
}

// detachAt moves the HEAD of the tree's git.
func (t *Tree) detachAt(commit git.Commit) error {
	entry := string(t.Start()) + " " + string(commit) + " devtask <devtask> 1 +0000\tdevtask\n"
	return errors.Join(writeFile(t.GitDir()+"/HEAD", string(commit)+"\n"), writeFile(t.Lasting("logs/HEAD"), entry))
}

// giveIndex gives the task an index of its own, to use or ruin.
func giveIndex(c *checkout.Checkout) error {
	return cmp.Or(disk.CopyFile(c.Index(), filepath.Join(c.GitDir(), "index")), sealIndex(c))
}

func sealIndex(c *checkout.Checkout) error {
	err := git.SealIndex(filepath.Join(c.GitDir(), "index"), c.Base)
	c.Stamp = c.GitStamp()
	return err
}

// NoteGit takes the config and the hooks as they are for what the task began with.
func (t *Tree) NoteGit() { t.ConfigWas, t.HooksWere = t.ConfigDigest(), t.HooksDigest() }

// GitVariables let `git clone` read the tree. With a plain path it would copy the objects directory, and
// refuse the symlink there. The longest prefix counts, so the repositories inside the tree are as they were.
func (t *Tree) GitVariables(env proc.Env) proc.Env {
	count, _ := strconv.Atoi(env.Get("GIT_CONFIG_COUNT"))
	for _, rule := range [][2]string{{"file://", ""}, {"", "/"}, {"file://", "/."}} {
		path, number := t.Dir+rule[1], strconv.Itoa(count)
		url := path
		if rule[0] != "" {
			url = rule[0] + strings.ReplaceAll(path, "%", "%25")
		}
		env, count = env.With("GIT_CONFIG_KEY_"+number+"=url."+url+".insteadOf",
			"GIT_CONFIG_VALUE_"+number+"="+path), count+1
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
