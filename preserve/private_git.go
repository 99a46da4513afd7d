package preserve

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
)

// This file reads the worktree's private git dir. Git is never started there, since the task may have changed
// its config.

// taskView is the user's repository with the task's objects and index.
func taskView(repo git.Repo, c *checkout.Checkout) git.Repo {
	view := repo.Borrowing(c.PersistentPath("objects")).OnIndex(filepath.Join(c.GitDir(), "index"))
	if disk.Exists(rootsFile(c)) {
		view = view.WithRootsIn(rootsFile(c))
	}
	return view
}

func rootsFile(c *checkout.Checkout) string { return filepath.Join(c.Admin, "roots") }

// findNewRoots lists the commits that the task has fetched without their parents, and makes taskView stop there.
func findNewRoots(ctx context.Context, repo git.Repo, c *checkout.Checkout) (roots []git.Commit, err error) {
	const maxSize = 16 << 20
	listed, _ := disk.ReadRegular(filepath.Join(c.GitDir(), "shallow"), maxSize) // most have none
	var users []string
	for _, root := range repo.Roots() {
		users = append(users, string(root))
	}
	isUsers := scan.SetOf(users)
	added := slices.DeleteFunc(strings.Fields(string(listed)), func(id string) bool {
		return isUsers[id] || !git.Commit(id).IsID()
	})
	present, err := repo.Present(ctx, added)
	added = slices.DeleteFunc(added, scan.SetOf(present).Covers)
	if err != nil || len(added) == 0 {
		return nil, err
	}
	for _, id := range added {
		roots = append(roots, git.Commit(id))
	}
	return roots, disk.Write(rootsFile(c), []byte(strings.Join(append(users, added...), "\n")+"\n"))
}

// fetchedTags returns the tags of the task's last fetch.
func fetchedTags(c *checkout.Checkout) map[git.Ref]string {
	tags := map[git.Ref]string{}
	for _, line := range git.ReadLines(filepath.Join(c.GitDir(), "FETCH_HEAD")) {
		object, rest, _ := strings.Cut(line, "\t")
		if _, rest, isTag := strings.Cut(rest, "\ttag '"); isTag {
			name, _, _ := strings.Cut(rest, "' of ")
			tags[git.Ref("refs/tags/"+name)] = object
		}
	}
	return tags
}

// refChanges is what a task did to the refs that it was given.
type refChanges struct {
	given, now git.RefValues
	// made are new branches and tags, fetched are what a remote has, and others are the rest that differ.
	made, fetched, others []git.Ref
}

func readRefChanges(c *checkout.Checkout) refChanges {
	r := refChanges{given: git.ReadPackedRefs(c.GivenRefs()), now: c.OwnRefs()}
	tags, all := fetchedTags(c), maps.Clone(r.given)
	maps.Copy(all, r.now)
	for name := range all {
		isIn := func(kind string) bool { return strings.HasPrefix(string(name), "refs/"+kind+"/") }
		switch value := r.now[name]; {
		case value == r.given[name] || strings.HasPrefix(value, git.SymbolicPrefix):
		case isIn("remotes") || value != "" && value == tags[name]:
			r.fetched = append(r.fetched, name)
		case r.given[name] == "" && (isIn("heads") || isIn("tags")):
			r.made = append(r.made, name)
		default:
			r.others = append(r.others, name)
		}
	}
	slices.Sort(r.made)
	slices.Sort(r.others)
	return r
}

func (r refChanges) objects(names []git.Ref) (objects []string) {
	for _, name := range names {
		if r.now[name] != "" && name != "refs/stash" { // whose new entries are in its log
			objects = append(objects, r.now[name])
		}
	}
	return objects
}

// commitSet maps objects to the commits that they resolve to.
type commitSet map[string]git.Commit

func (s commitSet) of(objects ...string) (commits []git.Commit) {
	for _, object := range objects {
		if s[object] != "" {
			commits = append(commits, s[object])
		}
	}
	return commits
}

// removeShallow removes and returns the commits whose history ends at one of some roots. In the
// user's repository they would be broken.
func (s commitSet) removeShallow(ctx context.Context, view git.Repo, roots []git.Commit) (cut []git.Commit, err error) {
	if len(roots) == 0 {
		return nil, nil
	}
	descendants, err := view.Descendants(ctx, slices.Collect(maps.Values(s)), roots)
	maps.DeleteFunc(s, func(_ string, commit git.Commit) bool {
		if descendants[commit] {
			cut = append(cut, commit)
		}
		return descendants[commit]
	})
	return cut, err
}

func (h history) readOwnGit(ctx context.Context, repo git.Repo, c *checkout.Checkout) (history, error) {
	roots, err := findNewRoots(ctx, repo, c)
	if err != nil {
		return h, err
	}
	view, refs := taskView(repo, c), readRefChanges(c)
	head, visited := c.OwnHead(refs.now), c.Logged(c.PersistentPath("logs", "HEAD"))
	made, fetched := refs.objects(refs.made), refs.objects(refs.fetched)
	others := append(c.Logged(c.OtherLogs()...), refs.objects(refs.others)...)
	objects := slices.Concat(visited, made, fetched, others)
	if head != c.Start() && head != "" {
		objects = append(objects, string(head))
	}
	var commits commitSet
	if commits, err = view.Commits(ctx, objects); err != nil {
		return h, err
	}
	onRemotes := append(commits.of(fetched...), roots...)
	if h.shallow, err = commits.removeShallow(ctx, view, roots); len(h.shallow) > 0 && err == nil {
		h.shallow, err = view.Unreferenced(ctx, h.shallow, false, onRemotes...)
	}
	if len(made) > 0 && err == nil {
		h.newTips, err = view.Unreferenced(ctx, commits.of(made...), false, c.Start())
	}
	if err != nil {
		return h, err
	}
	h.readHead(ctx, view, c, commits[string(head)])
	h.findAbandoned(ctx, view, c, commits.of(visited...), commits.of(others...),
		commits.of(slices.Concat(made, fetched)...)...)

	wanted := []string{string(h.taskHead)}
	for _, commit := range h.abandoned {
		wanted = append(wanted, string(commit))
	}
	for _, name := range refs.made {
		if object := refs.now[name]; commits[object] != "" {
			h.newRefs = append(h.newRefs, git.RefInfo{Name: name, Commit: git.Commit(object)})
			wanted = append(wanted, object)
		} else {
			h.changedRefs = append(h.changedRefs, name.Short())
		}
	}
	for _, name := range refs.others {
		// The commits on the branch that is checked out are the result.
		isCheckedOut := c.IsMirror && refs.given[name] == string(c.Start()) && refs.now[name] == string(h.taskHead)
		if !isCheckedOut || !strings.HasPrefix(string(name), "refs/heads/") {
			h.changedRefs = append(h.changedRefs, name.Short())
		}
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
	defer os.Remove(pack) //nolint:errcheck // it is deleted with the admin directory
	err = taskView(repo, c).PackFile(ctx, pack, git.PackSpec{Wanted: wanted, Had: append(had, given...)})
	if err != nil {
		return err
	}
	return errors.Join(repo.UnpackFile(ctx, pack), importLFS(c.PersistentPath(), c.LFS), importLFS(c.GitDir(), c.LFS))
}

// importLFS copies the content of the LFS files that the task has stored, which is named by its hash.
func importLFS(gitDir, store string) (err error) {
	_ = filepath.WalkDir(filepath.Join(gitDir, "lfs", "objects"),
		func(file string, entry fs.DirEntry, walkErr error) error {
			if walkErr != nil || !entry.Type().IsRegular() || !git.Commit(entry.Name()).IsID() {
				return nil //nolint:nilerr // most repositories have none
			}
			name := entry.Name()
			to := filepath.Join(store, "objects", name[:2], name[2:4], name)
			if disk.Exists(to) {
				return nil
			}
			if digest, _ := disk.Digest(file); digest == name {
				part := to + ".devtask"
				err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o777), disk.CopyFile(file, part),
					os.Rename(part, to))
			}
			return nil
		})
	return err
}
