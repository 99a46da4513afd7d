package results

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// mostGlanced bounds the files that one look at a live run copies into its scratch folder.
const mostGlanced = 512 << 20

// glance reads a worktree that is in use. It picks the files that a save would, but a save
// may unlock or remove a file to get on, and a glance writes nothing but its scratch folder.
type glance struct {
	// repo has the worktree, with an index and a folder for objects of its own.
	repo git.Repo
	of   *checkout.Checkout
}

func (g glance) stat(rel string) scan.Stat { return scan.Lstat(filepath.Join(g.of.Dir, rel)) }

// tree stores the files as they are now. Submodules stay as the base has them.
func (g glance) tree(ctx context.Context) (git.Tree, error) {
	manifest, err := scan.Load(g.of.Manifest())
	if err != nil {
		return "", err
	}
	if err = g.repo.ReadTree(ctx, g.of.Base.Tree()); err != nil {
		return "", err
	}
	entries, err := g.repo.Entries(ctx)
	if err != nil {
		return "", err
	}
	foreign := scan.SetOf(g.of.Foreign())
	var touched []string
	for _, entry := range entries {
		was := manifest.Find(entry.Path)
		if was != nil && entry.Mode != git.ModeGitlink && !foreign[entry.Path] && was.Stat != g.stat(entry.Path) {
			touched = append(touched, entry.Path)
		}
	}
	added, err := g.added(ctx, manifest, foreign)
	if err != nil {
		return "", err
	}
	if err = g.store(ctx, append(touched, added...)); err != nil {
		return "", err
	}
	return g.repo.WriteTree(ctx)
}

func (g glance) store(ctx context.Context, paths []string) error {
	var gone []git.IndexEntry
	var present []string
	var size int64
	for _, file := range paths {
		_, linked := disk.SymlinkOnWay(g.of.Dir, path.Dir(file))
		if now := g.stat(file); now.Storable() && !linked {
			present = append(present, file)
			size += now.Size
		} else {
			gone = append(gone, git.Removal(file, g.of.Base))
		}
	}
	if size > mostGlanced {
		return record.CodeRefused.Errorf("run %s has written %s, which is too much to compare while it runs; "+
			"wait for it: devtask logs %[1]s --follow", g.of.Run, text.Bytes(size))
	}
	if err := g.repo.SetEntries(ctx, gone); err != nil {
		return err
	}
	return g.repo.Add(ctx, present)
}

// added lists the new files that belong in a result.
func (g glance) added(ctx context.Context, manifest *scan.Node, foreign scan.Set) ([]string, error) {
	untracked, err := g.repo.Untracked(ctx)
	if err != nil {
		return nil, err
	}
	var files, nested []string
	for _, name := range untracked {
		if dir, isRepository := strings.CutSuffix(name, "/"); isRepository {
			nested = append(nested, g.filesBelow(dir)...)
		} else {
			files = append(files, name)
		}
	}
	ignored, err := g.repo.Ignored(ctx, nested)
	files = append(files, slices.DeleteFunc(nested, func(file string) bool { return ignored[file] })...)
	isNew := func(name string) bool { return manifest.Find(name) == nil }
	folders := scan.Set{}
	for dir := range scan.Parents(files) {
		isBuilt := g.of.IsMirror && isNew(dir) && mirror.IsBuildFolder(filepath.Join(g.of.Dir, dir))
		folders[dir] = dir != "." && (g.of.IsCache(dir) || isBuilt)
	}
	files = slices.DeleteFunc(files, func(file string) bool {
		return !isNew(file) || folders.Covers(file) || g.of.IsCache(file) || g.of.IsProduct(file)
	})
	// What the task has added to its index counts even if it is ignored.
	staged, _ := g.repo.OnIndex(filepath.Join(g.of.GitDir(), "index")).DiffIndex(ctx, g.of.Start())
	for _, file := range append(git.ChangedPaths(staged), g.of.Forced...) {
		if filepath.IsLocal(file) && isNew(file) && g.stat(file).Storable() {
			files = append(files, file)
		}
	}
	submodules := g.of.SubmodulePaths()
	isApart := func(file string) bool { return foreign.Covers(file) || submodules.Covers(file) }
	return slices.DeleteFunc(files, isApart), err
}

// filesBelow lists a nested repository, which is saved as plain files.
func (g glance) filesBelow(dir string) (files []string) {
	_ = filepath.WalkDir(filepath.Join(g.of.Dir, dir), func(file string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil: // it has just gone
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() != ".git" && !entry.IsDir():
			files = append(files, strings.TrimPrefix(file, g.of.Dir+"/"))
		}
		return nil
	})
	return files
}
