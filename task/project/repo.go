package project

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	stdsync "sync"

	"devtask/config"
	"devtask/config/settings"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/sync"
	"devtask/sync/watch"
	"devtask/task/record"
	"devtask/worktree"
)

// Repo is a repository that tasks run in.
type Repo struct {
	git.Repo
	// Head is empty before the first commit.
	Head git.Commit
	// Folder is where in the repository stages run.
	Folder string
	// GitSettings reads git's settings once, and GitConfig has their last values.
	GitSettings func() ([]git.Setting, error)
	GitConfig   func() (git.Config, error)
	// Journal returns that of the checkout's watcher, and nil if the call may have none.
	Journal func() scan.Journal
	// defaultParents computes [worktree.DefaultParents] once.
	defaultParents func() []string
}

func (proj *Project) newRepo(ctx context.Context, repo git.Repo, head git.Commit) *Repo {
	ctx = context.WithoutCancel(ctx) // a save after Ctrl-C may be the first to ask
	read := stdsync.OnceValues(func() ([]git.Setting, error) { return repo.Settings(ctx) })
	values := stdsync.OnceValues(func() (git.Config, error) {
		settings, err := read()
		return git.ConfigOf(settings), err
	})
	parents := stdsync.OnceValue(func() []string { return worktree.DefaultParents(repo, proj.Env) })
	return &Repo{
		Repo: repo, Head: head, Folder: ".", GitSettings: read, GitConfig: values, defaultParents: parents,
		Journal: stdsync.OnceValue(func() scan.Journal { return proj.journalOf(repo) }),
	}
}

// journalOf is nil in CI, where nothing should outlive a job, and in a call that a task has made. A config that
// cannot be read may be one that turns the watcher off.
func (proj *Project) journalOf(repo git.Repo) scan.Journal {
	ci := proj.Env.Get("CI")
	isCI, err := settings.ParseBool(ci)
	if runtime.GOOS != "linux" || ci != "" && (isCI || err != nil) || proj.Caller != nil || repo.Root == "" ||
		proj.ConfigErr != nil || !proj.Settings().Watcher {
		return nil
	}
	return watch.NewClient(proj.Procs, repo.Home(), repo.Root)
}

// RepoAt opens the other repository of a task with the key repo. An empty path gives the project's own.
func (proj *Project) RepoAt(ctx context.Context, path string) (*Repo, error) {
	if path == "" {
		if proj.Repo == nil {
			return nil, record.CodeUsage.Errorf("this needs a git repository, and %s is in none", proj.Dir)
		}
		return proj.Repo, nil
	}
	repo, head, err := proj.Git.Open(ctx, path)
	if err != nil || head == "" || !disk.Same(path, cmp.Or(repo.Root, repo.GitDir)) {
		return nil, record.CodeSetupFailed.Errorf(
			"repo %s is not the top of a git repository with a commit; clone it there, or fix the path", path)
	}
	return proj.newRepo(ctx, repo, head), nil
}

// ReadOnlySource is a Source for queries that fetch and store nothing.
func (r *Repo) ReadOnlySource() (sync.Source, error) {
	gitConfig, err := r.GitConfig()
	return sync.Source{Repo: r.Repo, Head: r.Head, Config: gitConfig}, err
}

// Source is the repository for fetching and for snapshots. It makes devtask's directory there.
func (r *Repo) Source() (sync.Source, error) {
	source, err := r.SnapshotSource()
	if err == nil {
		source.Config, err = r.GitConfig()
	}
	return source, err
}

// SnapshotSource is Source without git's settings, which a snapshot need not wait for.
func (r *Repo) SnapshotSource() (sync.Source, error) {
	home, err := disk.MakeArea(r.Home())
	return sync.Source{Repo: r.Repo, Head: r.Head, Home: home, Journal: r.Journal()}, err
}

// FormerRoots are the other directories in which a repository may have slots by default.
func (proj *Project) FormerRoots(repo *Repo) (roots []string) {
	for _, parent := range repo.defaultParents()[1:] {
		if root := worktree.Root(parent, repo.Repo); disk.Exists(root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// WorktreeRoot is the directory of a repository's slots.
func (proj *Project) WorktreeRoot(repo *Repo, settings config.Settings) string {
	return worktree.Root(cmp.Or(settings.WorktreeDir, repo.defaultParents()[0]), repo.Repo)
}

// CheckWorktreeRoot refuses to put worktrees inside the repository.
func (proj *Project) CheckWorktreeRoot(repo *Repo, settings config.Settings) error {
	root := proj.WorktreeRoot(repo, settings)
	// A home directory that is itself a repository must still be able to run tasks.
	inHomeRepo := settings.WorktreeDir == "" && disk.Same(repo.Root, proj.Env.Get("HOME"))
	isInside := repo.Root != "" && disk.Contains(repo.Root, root) || disk.Contains(repo.Common, root)
	if isInside && !inHomeRepo {
		return record.CodeUsage.Errorf("worktrees cannot go in %s: inside the repository, tools would search "+
			"upward and find your own files. Set --worktree-dir to a folder outside", filepath.Dir(root))
	}
	return nil
}
