package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/remote"
	"devtask/task/sweep"
)

// configName is the file with the user's settings, which the repository's own config includes.
const configName = "sent-config"

// repository is the worker's copy of a client's repository. It has objects, and no checked-out files.
type repository struct {
	*project.Project
	// tidying trims the worktree pool once for each call.
	tidying sync.Once
}

func (w *worker) repoDir(place remote.Place) (string, error) {
	if !filepath.IsLocal(place.Key) || !filepath.IsLocal(place.Name) || strings.Contains(place.Key+place.Name, "/") {
		return "", fmt.Errorf("%q names no repository", place)
	}
	return w.area.Path(repositoriesName, place.Key, place.Name), nil
}

// repositoryAt opens an existing repository, and first recovers the runs of any worker that was killed there.
func (w *worker) repositoryAt(ctx context.Context, place remote.Place) (*repository, error) {
	w.mu.Lock()
	if w.open[place] == nil {
		w.open[place] = sync.OnceValues(func() (*repository, error) {
			return w.openAt(context.WithoutCancel(ctx), place)
		})
	}
	open := w.open[place]
	w.mu.Unlock()
	return open()
}

func (w *worker) openAt(ctx context.Context, place remote.Place) (*repository, error) {
	dir, err := w.repoDir(place)
	if err != nil {
		return nil, err
	}
	proj, err := project.Open(ctx, project.Options{
		Dir: dir, Env: w.env, Procs: w.procs, Lenient: true,
		Flags: map[string]string{"no-watcher": "true"}, // nothing may outlive the job on a runner
	})
	if err != nil {
		return nil, err
	}
	if proj.Repo == nil || proj.Repo.Root != dir {
		return nil, fmt.Errorf("its repository %s is damaged; delete that folder", dir)
	}
	if _, err = disk.MakeArea(string(proj.Home)); err != nil {
		return nil, err
	}
	sweep.RecoverOrphans(ctx, proj)
	removeStaleSentFiles(proj.Home)
	return &repository{Project: proj}, nil
}

// prepare creates the repository if needed, and writes the user's git settings into it.
func (w *worker) prepare(ctx context.Context, open remote.Open) error {
	dir, err := w.repoDir(open.Place)
	if err != nil {
		return err
	}
	now := time.Now()
	_ = os.Chtimes(filepath.Dir(dir), now, now) // marks it as in use
	if !disk.Exists(dir) {
		if err = w.create(ctx, dir, open.SampleCommit); err != nil {
			return err
		}
	}
	for name, content := range map[string]string{
		configName: open.Config, "info/exclude": open.Excludes, "info/attributes": open.Attributes,
	} {
		file := filepath.Join(dir, ".git", name)
		if present, _ := os.ReadFile(file); string(present) != content {
			if err = disk.Write(file, []byte(content)); err != nil {
				return err
			}
		}
	}
	return nil
}

// create makes a repository under another name first, since another worker may share the disk.
func (w *worker) create(ctx context.Context, dir string, like git.Commit) error {
	repositories := disk.Area(w.area.Path(repositoriesName))
	if err := repositories.Mark(); err != nil {
		return err
	}
	scratch, remove, err := repositories.Scratch()
	if err != nil {
		return err
	}
	defer remove()
	repo, err := w.git.Init(ctx, scratch, like)
	if err != nil {
		return err
	}
	err = errors.Join(
		os.Mkdir(filepath.Join(repo.Common, "info"), 0o700),
		repo.SetConfig(ctx, "include.path", configName),
		os.MkdirAll(filepath.Dir(dir), 0o700),
	)
	if err != nil {
		return err
	}
	if err = os.Rename(scratch, dir); err != nil && !disk.Exists(dir) {
		return err
	}
	return nil
}
