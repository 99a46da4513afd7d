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

	"devtask/internal/checkout"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
)

// parent is the repository that a submodule belongs to.
type parent struct {
	// ours has the objects of the checkout, and users is the user's counterpart.
	ours, users git.Repo
	config      git.Config
}

// addSubmodules checks out each submodule as a clone of our own, since `git
// submodule update` would write the user's config.
func (t *Tree) addSubmodules(ctx context.Context, c *checkout.Checkout, manifest *scan.Node, p parent) error {
	if manifest.Find(".gitmodules") == nil {
		return nil
	}
	entries, err := p.ours.OnTree(c.Dir, c.Index()).Entries(ctx)
	if err != nil {
		return err
	}
	modules, _ := p.ours.ConfigInBlob(ctx, c.Base, ".gitmodules") // a broken one names no submodule
	names := modules.Names("submodule", "path")
	for _, entry := range entries {
		if entry.Mode != git.ModeGitlink {
			continue
		}
		i := slices.IndexFunc(names, func(name string) bool { return modules["submodule."+name+".path"] == entry.Path })
		if i < 0 || !filepath.IsLocal(names[i]) {
			continue
		}
		sub := checkout.Submodule{Path: entry.Path, Checkout: checkout.Checkout{
			Run:   c.Run,
			Dir:   filepath.Join(c.Dir, entry.Path),
			Admin: filepath.Join(c.Admin, "modules", names[i]),
			State: filepath.Join(c.State, "submodule-"+strconv.Itoa(len(c.Submodules))),
			Base:  git.Commit(entry.Object),
			Jail:  c.Jail,
			Clone: true,
		}}
		sub.Home = p.home(names[i], entry.Path)
		key := "submodule." + names[i]
		if sub.Home == "" && cmp.Or(p.config[key+".update"], modules[key+".update"]) == "none" {
			continue
		}
		if err = t.addSubmodule(ctx, &sub, p, p.url(cmp.Or(p.config[key+".url"], modules[key+".url"]))); err != nil {
			if ctx.Err() != nil {
				return err
			}
			t.Incomplete = true
			t.Warnings = append(t.Warnings, fmt.Sprintf(
				"The submodule %s is empty (%v). To get it: git submodule update --init --recursive", entry.Path, err))
			err = errors.Join(t.slot.area.Remove(sub.Dir), t.slot.area.Remove(sub.State), os.Mkdir(sub.Dir, 0o777))
			if err != nil {
				return err
			}
			continue
		}
		c.Submodules = append(c.Submodules, sub)
	}
	return nil
}

func (t *Tree) addSubmodule(ctx context.Context, sub *checkout.Submodule, p parent, url string) error {
	if err := os.MkdirAll(filepath.Dir(sub.Admin), 0o777); err != nil {
		return err
	}
	client := p.ours.Client()
	clone, err := client.Clone(ctx, cmp.Or(sub.Home, url), sub.Admin, sub.Dir, sub.Home != "")
	if err != nil {
		return err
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
	manifest, err := checkOut(ctx, clone, &sub.Checkout, nil)
	if err != nil {
		return err
	}
	inner := parent{ours: clone, config: git.Config{"remote.origin.url": url}}
	if sub.Home != "" {
		inner.users = client.At(sub.Home)
		if p.users.Root != "" {
			inner.users.Root = filepath.Join(p.users.Root, sub.Path)
		}
	}
	return t.complete(ctx, &sub.Checkout, manifest, inner)
}

// home finds the user's own objects of a submodule.
func (p parent) home(name, path string) string {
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
