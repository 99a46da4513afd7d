package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"
)

// parent is the repository that a submodule belongs to.
type parent struct {
	// ours has the objects of the checkout, and users is the user's counterpart.
	ours, users git.Repo
	config      git.Config
}

// subtree is the tree, or one of its submodules.
type subtree struct {
	*checkout.Checkout
	// path is from the top of the tree.
	path     string
	repo     git.Repo
	manifest *scan.Node
}

func (t *Tree) top() subtree {
	return subtree{Checkout: &t.Checkout, path: ".", repo: t.spec.Repo, manifest: t.manifest}
}

func (p subtree) view() git.Repo { return p.repo.OnTree(p.Dir, p.Index()) }

// below returns those paths of the tree that are in the subtree, relative to it.
func (p subtree) below(paths []string) scan.Set {
	inside := scan.Set{}
	for _, path := range paths {
		if rest, isInside := strings.CutPrefix(path, p.path+"/"); isInside || p.path == "." {
			inside[rest] = true
		}
	}
	return inside
}

// SubmoduleError means that a submodule cannot be checked out.
type SubmoduleError struct {
	Path  string
	Cause error
}

func (e *SubmoduleError) Error() string {
	return fmt.Sprintf("the submodule %s cannot be had (%v). Get it with git submodule update --init --recursive, "+
		"or leave it out with workspace.exclude", text.Quote(e.Path), e.Cause)
}

// addSubmodules checks out each submodule as a clone of our own, since `git
// submodule update` would write the user's config. A mirror has those that the checkout has.
func (t *Tree) addSubmodules(ctx context.Context, outer subtree, p parent) error {
	if t.IsMirror && len(t.spec.Work.Submodules) == 0 || !t.IsMirror && outer.manifest.Find(".gitmodules") == nil {
		return nil
	}
	entries, err := outer.repo.ListTree(ctx, outer.Base.Tree())
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e git.IndexEntry) bool { return e.Mode != git.ModeGitlink })
	if len(entries) == 0 {
		return nil
	}
	modules, _ := p.ours.ConfigInBlob(ctx, outer.Base, ".gitmodules") // a broken one names no submodule
	names := modules.Names("submodule", "path")
	outer.Submodules = make([]checkout.Submodule, 0, len(entries)) // the subtrees point into it
	for _, entry := range entries {
		name, path := entry.Path, scan.Join(outer.path, entry.Path)
		i := slices.IndexFunc(names, func(name string) bool { return modules["submodule."+name+".path"] == entry.Path })
		if i >= 0 {
			name = names[i]
		}
		key, home := "submodule."+name, p.usersGitDir(name, entry.Path)
		isWanted := i >= 0 && (home != "" || cmp.Or(p.config[key+".update"], modules[key+".update"]) != "none")
		if t.IsMirror {
			isWanted = slices.Contains(t.spec.Work.Submodules, path)
		}
		if !isWanted || !filepath.IsLocal(name) || t.spec.Excludes != nil && t.spec.Excludes(path) {
			continue
		}
		inner := checkout.Checkout{
			Run:   outer.Run,
			Dir:   filepath.Join(outer.Dir, entry.Path),
			Admin: filepath.Join(outer.Admin, "modules", name),
			State: filepath.Join(outer.State, "submodule-"+strconv.Itoa(len(outer.Submodules))),
			Base:  git.Commit(entry.Object),
			Jail:  outer.Jail,
			Clone: true,
		}
		outer.Submodules = append(outer.Submodules, checkout.Submodule{Path: entry.Path, Home: home, Checkout: inner})
		sub := &outer.Submodules[len(outer.Submodules)-1]
		err = t.addSubmodule(ctx, path, sub, p, p.url(cmp.Or(p.config[key+".url"], modules[key+".url"])))
		if err != nil && ctx.Err() == nil && !errors.As(err, new(*SubmoduleError)) {
			err = &SubmoduleError{Path: path, Cause: err}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) addSubmodule(ctx context.Context, path string, sub *checkout.Submodule, p parent, url string) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(sub.Admin), 0o777), os.MkdirAll(sub.Dir, 0o777)); err != nil {
		return err
	}
	// Git clones into an empty directory only, and a mirror's has ignored files.
	client := p.ours.Client()
	clone, err := client.Clone(ctx, cmp.Or(sub.Home, url), sub.Admin, sub.State, sub.Home != "")
	if err == nil {
		err = disk.Rename(filepath.Join(sub.State, ".git"), filepath.Join(sub.Dir, ".git"))
	}
	if err != nil {
		return err
	}
	clone.Root = sub.Dir
	if sub.Home != "" {
		if err = copySmall(filepath.Join(sub.Home, "hooks"), filepath.Join(sub.Admin, "hooks")); err != nil {
			return err
		}
	}
	for _, source := range []string{sub.Home, url} {
		if _, found, _ := clone.Resolve(ctx, string(sub.Base)); !found && source != "" {
			fetching := clone
			if source != sub.Home {
				fetching = clone.LimitingProtocols()
			}
			_ = fetching.FetchInto(ctx, source, git.Ref(sub.Base), "refs/devtask/base")
		}
	}
	err = errors.Join(clone.SetRef(ctx, "HEAD", sub.Base), clone.SetConfig(ctx, "remote.origin.url", url))
	if err != nil {
		return err
	}
	added := subtree{Checkout: &sub.Checkout, path: path, repo: clone}
	if added.manifest, err = added.checkOutAmongOthers(ctx); err != nil {
		return err
	}
	if err = errors.Join(added.manifest.Save(sub.Manifest()), copyBaseIndex(&sub.Checkout)); err != nil {
		return err
	}
	t.submodules = append(t.submodules, added)
	inner := parent{ours: clone, config: git.Config{"remote.origin.url": url}}
	if sub.Home != "" {
		inner.users = client.At(sub.Home)
		if p.users.Root != "" {
			inner.users.Root = filepath.Join(p.users.Root, sub.Path)
		}
	}
	return t.addSubmodules(ctx, added, inner)
}

// checkOutAmongOthers writes the subtree's files into a directory that may hold more, and returns their manifest.
func (p subtree) checkOutAmongOthers(ctx context.Context) (*scan.Node, error) {
	if err := p.view().CheckOut(ctx, p.Base.Tree(), nil); err != nil {
		return nil, err
	}
	entries, err := p.view().Entries(ctx)
	names := &scan.Node{}
	for _, entry := range entries {
		names.Insert(entry.Path, entry.Mode == git.ModeGitlink)
	}
	return p.rescan(names), err
}

// rescan is the manifest of the subtree's files at the paths of another.
func (p subtree) rescan(names *scan.Node) *scan.Node {
	manifest := scan.Counterparts(p.Dir, names)
	// A scan trusts the names in a directory whose change time is unchanged, and these lists are incomplete.
	manifest.CTime = 0
	manifest.Walk(".", func(_ string, n *scan.Node) {
		if n.IsDir() {
			n.CTime = 0
		}
	})
	return manifest
}

// recordSubmodules updates their manifests and indexes with the new times of their files.
func (t *Tree) recordSubmodules(ctx context.Context) error {
	for _, sub := range t.submodules {
		err := errors.Join(sub.rescan(sub.manifest).Save(sub.Manifest()), sub.view().Refresh(ctx))
		if err = errors.Join(err, copyBaseIndex(sub.Checkout)); err != nil {
			return err
		}
	}
	return nil
}

// usersGitDir finds the user's own objects of a submodule.
func (p parent) usersGitDir(name, path string) string {
	if p.users.GitDir == "" {
		return ""
	}
	for _, dir := range []string{
		filepath.Join(p.users.GitDir, "modules", name),
		filepath.Join(p.users.Common, "modules", name),
		filepath.Join(p.users.Root, path, ".git"),
	} {
		if filepath.IsAbs(dir) && disk.IsDir(filepath.Join(dir, "objects")) {
			return dir
		}
	}
	return ""
}

// url resolves a URL that is relative to the parent's own.
func (p parent) url(url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	from := strings.TrimRight(cmp.Or(p.config["remote.origin.url"], p.users.Root), "/")
	separator := "/"
	url = strings.TrimPrefix(url, "./")
	for ; strings.HasPrefix(url, "../"); url = url[len("../"):] {
		if cut := strings.LastIndexAny(from, "/:"); cut >= 0 {
			from, separator = from[:cut], from[cut:cut+1]
		}
	}
	return from + separator + url
}
