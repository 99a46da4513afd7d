package preserve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"
)

// submodule is the capture of a submodule that the task changed.
type submodule struct {
	*capture
	module *checkout.Submodule
	// commit is what the parent's tree points at.
	commit git.Commit
}

// captureSubmodules commits the changes in each submodule, and returns the gitlinks for the parent's index.
func (k *capture) captureSubmodules(ctx context.Context) ([]git.IndexEntry, error) {
	entries := k.links
	opaque := k.submodulePaths()
	for i := range k.checkout.Submodules {
		at := &k.checkout.Submodules[i]
		repo := k.repo.Elsewhere(at.Admin)
		// It may have been deleted, deinitialised or made into plain files. Its
		// commits must be saved all the same.
		_, linked := disk.SymlinkOnWay(k.checkout.Dir, at.Path)
		stays := !linked && disk.IsDir(at.Dir) && opaque[at.Path]
		if names, _ := os.ReadDir(at.Dir); !stays || len(names) == 0 {
			inner := &capture{repo: repo, checkout: &at.Checkout}
			inner.history, _ = readHistory(ctx, repo, &at.Checkout) // a clone's has nothing to import
			if inner.changed() || len(inner.abandoned) > 0 {
				k.submodules = append(k.submodules, &submodule{capture: inner, module: at, commit: inner.head})
			}
			if stays && inner.changed() {
				link := git.IndexEntry{Path: at.Path, Mode: git.ModeGitlink, Object: string(inner.head)}
				entries = append(entries, link)
			}
			continue
		}
		k.inheritPatterns(at)
		inner, err := newCapture(ctx, repo, &at.Checkout, k.relocation, nil, new(k.saves.Below(at.Path)))
		if err != nil {
			return nil, fmt.Errorf("in the submodule %s: %w", at.Path, err)
		}
		for _, ignored := range inner.ignored {
			k.ignored = append(k.ignored, at.Path+"/"+ignored)
		}
		for _, built := range inner.built {
			k.built = append(k.built, at.Path+"/"+built)
		}
		for _, rescued := range append(inner.nested, inner.unstorable...) {
			k.nested = append(k.nested, path.Join(at.Path, rescued))
		}
		if !inner.changed() && len(inner.abandoned) == 0 {
			continue
		}
		s := &submodule{capture: inner, module: at, commit: inner.head}
		differences, diffErr := repo.Diff(ctx, inner.head.Tree(), inner.result())
		if diffErr != nil || len(differences) > 0 {
			s.commit, err = repo.AsDevtask().CommitTree(ctx, git.NewCommit{
				Tree: inner.result(), Parents: []git.Commit{inner.head},
				Message: "devtask: changes made in this submodule" + git.Trailer(git.RunRef(at.Run, "submodule")),
			})
			if err != nil {
				return nil, err
			}
		}
		k.submodules = append(k.submodules, s)
		entries = append(entries, git.IndexEntry{Path: at.Path, Mode: git.ModeGitlink, Object: string(s.commit)})
	}
	return entries, nil
}

// inheritPatterns tells a submodule's checkout which of its paths are copies or caches.
func (k *capture) inheritPatterns(at *checkout.Submodule) {
	at.Copied = below(at.Path, k.checkout.Copied)
	at.Caches = below(at.Path, k.checkout.Caches)
	at.Mirrored = below(at.Path, k.checkout.Mirrored)
	at.IsMirror, at.IgnoresModes = k.checkout.IsMirror, k.checkout.IgnoresModes
}

// submodulePaths is the set of submodules that the task has not turned into plain files.
func (k *capture) submodulePaths() scan.Set {
	paths := k.checkout.SubmodulePaths()
	dirs := scan.Parents(k.staged)
	maps.DeleteFunc(paths, func(path string, _ bool) bool { return dirs[path] })
	return paths
}

// below makes paths or patterns relative to a directory of the tree, and drops those outside it.
func below(dir string, paths []string) []string {
	var inside []string
	for _, p := range paths {
		if rest, ok := strings.CutPrefix(p, dir+"/"); ok {
			inside = append(inside, rest)
		} else if strings.HasPrefix(p, "**/") {
			inside = append(inside, p)
		}
	}
	return inside
}

// addedAsSubmodule reports whether a new directory is a submodule that the task
// added, and whose every file can be had again from its remote. Any other nested
// repository is saved as plain files.
func (k *capture) addedAsSubmodule(ctx context.Context, dir string) bool {
	commit, staged := k.gitlinks[dir]
	if !staged || k.checkout.Jail || k.readOnly { // git status would run the filters of that repository
		return false
	}
	if slices.ContainsFunc(k.links, func(link git.IndexEntry) bool { return link.Path == dir }) {
		return true
	}
	nested, head, err := k.repo.Client().Open(ctx, filepath.Join(k.checkout.Dir, dir))
	isOurs := disk.Within(k.checkout.Admin, nested.GitDir) || disk.Within(k.checkout.GitDir(), nested.GitDir)
	if err != nil || string(head) != commit || !isOurs {
		return false
	}
	if dirty, err := nested.Status(ctx); err != nil || len(dirty) > 0 || !nested.IsPushed(ctx, head) {
		return false
	}
	k.links = append(k.links, git.IndexEntry{Path: dir, Mode: git.ModeGitlink, Object: commit})
	return true
}

// saveSubmodules copies the submodules' new commits out of their clones, which are deleted with the worktree:
// into a bundle, and into the user's own clone if there is one.
func (s *saver) saveSubmodules(ctx context.Context, k *capture, prefix string) error {
	for _, sub := range k.submodules {
		name := path.Join(prefix, sub.module.Path)
		if err := s.saveSubmodules(ctx, sub.capture, name); err != nil {
			return err
		}
		tip, err := joinCommits(ctx, sub.repo, sub.commit, sub.abandoned, s.ref("submodule"))
		if err != nil {
			return err
		}
		if known, _ := sub.repo.IsAncestor(ctx, tip, sub.module.Base); known {
			continue
		}
		bundle := filepath.Join(s.Dir, "submodules", name+".bundle")
		if err = os.MkdirAll(filepath.Dir(bundle), 0o777); err != nil {
			return err
		}
		ref := s.ref("submodule")
		err = errors.Join(
			sub.repo.SetRef(ctx, ref, tip),
			sub.repo.Bundle(ctx, bundle, ref, sub.module.Base),
			disk.SyncPath(bundle),
		)
		if err != nil {
			return err
		}
		where := "the bundle " + bundle + "."
		if sub.module.Home != "" {
			home := k.repo.Client().At(sub.module.Home)
			fetchErr := home.FetchInto(ctx, bundle, ref, ref)
			if fetchErr == nil && s.Checkout.Snapshot { // it may sit on their uncommitted work
				fetchErr = errors.Join(
					home.Hide(ctx, "refs/devtask/snapshot", tip), home.DeleteRefs(ctx,
						git.RefInfo{Name: ref, Commit: tip}))
			}
			if fetchErr == nil {
				where = fmt.Sprintf("your clone of it, and in %s To take them: "+
					"git -C %s diff-tree -p --binary %s %s | git -C %[2]s apply",
					where, text.Safe(text.Quote(name)), sub.module.Base.Short(), sub.commit.Short())
			}
		}
		s.saved.Extras = append(s.saved.Extras, bundle)
		s.notice("The changes in the submodule %s are its commit %s, which is in %s",
			text.Safe(name), sub.commit.Short(), where)
	}
	return nil
}
