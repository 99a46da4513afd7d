package preserve

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/checkout"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// This file reads a tree's own git. Git is never started there, since the task may have chosen its settings.

// ownView is the user's repository with the task's objects and index.
func ownView(repo git.Repo, c *checkout.Checkout) git.Repo {
	return repo.Borrowing(c.Lasting("objects")).OnIndex(filepath.Join(c.GitDir(), "index"))
}

// refChanges is what a task did to the refs that it was given.
type refChanges struct {
	given, now git.RefValues
	// made are new branches and tags. Others are all other refs that differ.
	made, others []git.Ref
}

func readRefChanges(c *checkout.Checkout) refChanges {
	r := refChanges{given: git.ReadPackedRefs(c.GivenRefs()), now: git.ReadRefs(c.Lasting())}
	for name, value := range r.now {
		isNamed := strings.HasPrefix(string(name), "refs/heads/") || strings.HasPrefix(string(name), "refs/tags/")
		switch {
		case value == r.given[name] || strings.HasPrefix(value, git.SymbolicPrefix):
		case r.given[name] == "" && isNamed:
			r.made = append(r.made, name)
		default:
			r.others = append(r.others, name)
		}
	}
	for name := range r.given {
		if r.now[name] == "" {
			r.others = append(r.others, name)
		}
	}
	slices.Sort(r.made)
	slices.Sort(r.others)
	return r
}

func (r refChanges) objects(names []git.Ref, isRemote bool) (objects []string) {
	for _, name := range names {
		if r.now[name] != "" && strings.HasPrefix(string(name), "refs/remotes/") == isRemote {
			objects = append(objects, r.now[name])
		}
	}
	return objects
}

func (h history) readOwnGit(ctx context.Context, repo git.Repo, c *checkout.Checkout) (history, error) {
	view, refs := ownView(repo, c), readRefChanges(c)
	head, visited := c.OwnHead(refs.now), c.Logged("HEAD")
	made, fetched := refs.objects(refs.made, false), refs.objects(refs.others, true)
	others := append(c.Logged("refs/stash"), refs.objects(refs.others, false)...)
	objects := slices.Concat(visited, made, fetched, others)
	if head != c.Start() && head != "" {
		objects = append(objects, string(head))
	}
	commitOf, err := view.Commits(ctx, objects)
	if err != nil {
		return h, err
	}
	commits := func(objects []string) (found []git.Commit) {
		for _, object := range objects {
			if commitOf[object] != "" {
				found = append(found, commitOf[object])
			}
		}
		return found
	}
	h.readHead(ctx, view, c, commitOf[string(head)])
	h.findStrays(ctx, view, c, commits(visited), commits(others), commits(slices.Concat(made, fetched))...)
	if len(made) > 0 {
		if h.madeTips, err = view.Unreferenced(ctx, commits(made), false, c.Start()); err != nil {
			return h, err
		}
	}
	wanted := []string{string(h.actual)}
	for _, name := range refs.made {
		if object := refs.now[name]; commitOf[object] != "" {
			h.made, wanted = append(h.made, git.RefInfo{Name: name, Commit: git.Commit(object)}), append(wanted, object)
		}
	}
	for _, name := range refs.others {
		// The commits on the branch that is checked out are the result.
		isCheckedOut := c.IsMirror && refs.given[name] == string(c.Start()) && refs.now[name] == string(h.actual)
		if !isCheckedOut || !strings.HasPrefix(string(name), "refs/heads/") {
			h.changedRefs = append(h.changedRefs, name.Short())
		}
	}
	for _, stray := range h.strays {
		wanted = append(wanted, string(stray))
	}
	return h, importObjects(ctx, repo, c, wanted)
}

// importObjects copies into the repository what some objects of a tree's own git reach. Git computes
// each one's name anew, so a task cannot pass one object off as another.
func importObjects(ctx context.Context, repo git.Repo, c *checkout.Checkout, wanted []string) error {
	had := []string{string(c.Base), string(c.Start())}
	if wanted = slices.DeleteFunc(wanted, scan.SetOf(had).Covers); len(wanted) == 0 || !c.HasOwnGit {
		return nil
	}
	// The user may have deleted a branch since, and pruned its commits.
	given := slices.Compact(slices.Sorted(maps.Values(git.ReadPackedRefs(c.GivenRefs()))))
	given, err := repo.Present(ctx, given)
	if err != nil {
		return err
	}
	pack := filepath.Join(c.Admin, "import.pack")
	defer os.Remove(pack) //nolint:errcheck // it goes with the registration
	err = ownView(repo, c).PackFile(ctx, pack, git.Shipment{Wanted: wanted, Had: append(had, given...)})
	if err != nil {
		return err
	}
	return errors.Join(repo.UnpackFile(ctx, pack), importLFS(repo, c.Lasting()), importLFS(repo, c.GitDir()))
}

// importLFS copies the content of the LFS files that the task has stored, which is named by its hash.
func importLFS(repo git.Repo, gitDir string) (err error) {
	_ = filepath.WalkDir(filepath.Join(gitDir, "lfs", "objects"), func(file string, entry fs.DirEntry, walkErr error) error {
		if walkErr != nil || !entry.Type().IsRegular() || !git.Commit(entry.Name()).IsID() {
			return nil //nolint:nilerr // most repositories have none
		}
		name := entry.Name()
		to := filepath.Join(repo.Common, "lfs", "objects", name[:2], name[2:4], name)
		if disk.Exists(to) {
			return nil
		}
		if digest, _ := disk.Digest(file); digest == name {
			part := to + ".devtask"
			err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o777), disk.CopyFile(file, part), os.Rename(part, to))
		}
		return nil
	})
	return err
}

// keepRefs makes the branches and tags that the task created a part of the result.
func (s *saver) keepRefs(ctx context.Context, k *capture) error {
	if s.CommitOnly { // only commits are sent on
		for _, ref := range k.made {
			k.changedRefs = append(k.changedRefs, ref.Name.Short())
		}
		isResult := func(tip git.Commit) bool { return tip == k.head }
		k.strays = append(k.strays, slices.DeleteFunc(k.madeTips, isResult)...)
		return nil
	}
	s.saved.Refs = k.made
	if len(k.madeTips) == 0 {
		return nil
	}
	tip, err := gather(ctx, s.Repo, k.madeTips[0], k.madeTips[1:], s.ref("refs"))
	if err != nil {
		return err
	}
	return s.Repo.Hiding(true).Pin(ctx, s.ref("refs"), tip, "", s.Checkout.Base)
}

// noteDropped says which of the task's changes to its git are no part of the result.
func (s *saver) noteDropped(ctx context.Context, k *capture) {
	c := s.Checkout
	var dropped []string
	if len(k.changedRefs) > 0 {
		dropped = append(dropped, "refs ("+text.List(k.changedRefs)+")")
	}
	if c.HasGitDir() && c.ConfigDigest() != c.ConfigWas && !s.hasSameConfig(ctx) {
		dropped = append(dropped, "config")
	}
	if c.HasGitDir() && c.HooksDigest() != c.HooksWere {
		dropped = append(dropped, "hooks")
	}
	if len(dropped) > 0 {
		s.notice("The task's changes to git's %s were dropped. To make them in your repository, run it with -i.",
			strings.Join(dropped, " and "))
	}
}

// hasSameConfig is true if the task has only set what was set, as an installer does each time.
func (s *saver) hasSameConfig(ctx context.Context) bool {
	file := filepath.Join(s.Checkout.GitDir(), "config")
	if !scan.Lstat(file).IsRegular() {
		return false
	}
	settings, err := s.Repo.Client().SettingsIn(ctx, file)
	return err == nil && fmt.Sprintf("%x", sha256.Sum256([]byte(git.ConfigText(settings)))) == s.Checkout.ConfigWas
}

// ObjectsName is the pack, in a run's folder, with the objects of its result that no ref keeps: its tags,
// and its commits if they are hidden. It is for a user who has expired all reflogs and pruned.
const ObjectsName = "objects.pack"

func (s *saver) packUnreferenced(ctx context.Context, k *capture) error {
	var wanted []string
	for _, ref := range s.saved.Refs {
		wanted = append(wanted, string(ref.Commit))
	}
	if s.Checkout.Snapshot && s.saved.Commit != "" && !s.CommitOnly {
		wanted = append(wanted, string(s.saved.Commit))
	}
	if len(wanted) == 0 {
		return nil
	}
	had := s.Checkout.Start()
	if s.Checkout.Snapshot && had == s.Checkout.Base {
		had, _ = s.Repo.HeadNow(ctx) // without one, the pack is only larger
	}
	shipment := git.Shipment{Wanted: wanted, Had: strings.Fields(string(had))}
	return errors.Join(os.MkdirAll(s.Folder, 0o700),
		k.repo.PackFile(ctx, filepath.Join(s.Folder, ObjectsName), shipment))
}
