package worker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/task/internal/remote"
	"devtask/task/internal/site"
	"devtask/task/internal/upkeep"
)

const (
	// sentRefs keep the commits that were last sent. Their names sort by time.
	sentRefs    = "refs/devtask/sent/"
	commitsKept = 64
	configName  = "sent-config"
	// givenName has a folder for each live run, with the files that its config names.
	givenName = "given"
)

// repository stands for one of the near end's. It has that one's objects, and no files.
type repository struct {
	*site.Site
	// tidying bounds the pool once for each call.
	tidying sync.Once
}

func (w *worker) folderOf(place remote.Place) (string, error) {
	if !filepath.IsLocal(place.Key) || !filepath.IsLocal(place.Name) || strings.Contains(place.Key+place.Name, "/") {
		return "", fmt.Errorf("%q names no repository", place)
	}
	return w.area.Path(repositoriesName, place.Key, place.Name), nil
}

// repositoryAt opens one that exists, and first saves the runs of any far end that was killed there.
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
	dir, err := w.folderOf(place)
	if err != nil {
		return nil, err
	}
	s, err := site.Open(ctx, site.Options{Dir: dir, Env: w.env, Procs: w.procs, Lenient: true})
	if err != nil {
		return nil, err
	}
	if s.Repo == nil || s.Repo.Root != dir {
		return nil, fmt.Errorf("its repository %s is damaged; delete that folder", dir)
	}
	if _, err = disk.MakeArea(string(s.Home)); err != nil {
		return nil, err
	}
	upkeep.RecoverOrphans(ctx, s)
	removeGiven(s.Home)
	return &repository{Site: s}, nil
}

// create makes a repository under another name first, since another far end may share the disk.
func (w *worker) create(ctx context.Context, open remote.Open) error {
	dir, err := w.folderOf(open.Place)
	if err != nil {
		return err
	}
	now := time.Now()
	_ = os.Chtimes(filepath.Dir(dir), now, now) // which tells that it is in use
	if !disk.Exists(dir) {
		repositories := disk.Area(w.area.Path(repositoriesName))
		if err = repositories.Mark(); err != nil {
			return err
		}
		scratch, remove, scratchErr := repositories.Scratch()
		if scratchErr != nil {
			return scratchErr
		}
		defer remove()
		repo, initErr := w.git.Init(ctx, scratch, open.Like)
		err = errors.Join(
			initErr,
			os.Mkdir(filepath.Join(repo.Common, "info"), 0o700),
			os.MkdirAll(filepath.Dir(dir), 0o700),
		)
		if err = errors.Join(err, repo.SetConfig(ctx, "include.path", configName)); err != nil {
			return err
		}
		if err = os.Rename(scratch, dir); err != nil && !disk.Exists(dir) {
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

func (w *worker) takeSupply(ctx context.Context, channel *remote.Far, open remote.Open) error {
	if err := w.create(ctx, open); err != nil {
		return err
	}
	r, err := w.repositoryAt(ctx, open.Place)
	if err != nil {
		return err
	}
	refs, err := r.Repo.Refs(ctx, append(remote.CopiedRefs(), sentRefs)...)
	if err != nil {
		return err
	}
	var has remote.Has
	var sent []git.RefInfo
	for _, ref := range refs {
		if strings.HasPrefix(string(ref.Name), sentRefs) {
			has.Commits, sent = append(has.Commits, ref.Commit), append(sent, ref)
		} else {
			has.Refs = append(has.Refs, ref)
		}
	}
	if err = channel.Send(remote.Report{Has: &has}); err != nil {
		return err
	}
	next, _, err := channel.Receive()
	if err != nil || next.Objects == nil {
		return remote.ErrCut
	}
	pack, _, err := channel.ReceiveFile(string(r.Home))
	if err != nil {
		return err
	}
	if pack != nil {
		defer pack.Close()
		if err = errors.Join(addRoots(r.Repo.Repo, next.Objects.Roots), r.Repo.Unpack(ctx, pack, false)); err != nil {
			return err
		}
		// Asking whether it is due costs little, and is seldom worth even that.
		if rand.IntN(20) == 0 {
			w.work.Go(func() { _ = r.Repo.CollectGarbage(ctx) })
		}
	}
	return keep(ctx, r.Repo.Repo, sent, *next.Objects)
}

// addRoots only appends, so that two far ends cannot undo one another.
func addRoots(repo git.Repo, roots []git.Commit) error {
	known, lines := repo.Roots(), ""
	for _, root := range roots {
		if !slices.Contains(known, root) {
			lines += string(root) + "\n"
		}
	}
	if lines == "" {
		return nil
	}
	return disk.AppendDurably(filepath.Join(repo.Common, "shallow"), []byte(lines))
}

// keep gives the new commits refs. One that loses its ref still lasts for git's two weeks.
func keep(ctx context.Context, repo git.Repo, sent []git.RefInfo, objects remote.Objects) error {
	newest := objects.Commits[max(0, len(objects.Commits)-commitsKept):]
	var gone, come []git.RefInfo
	for _, old := range sent[:min(len(sent), max(0, len(sent)+len(newest)-commitsKept))] {
		come = append(come, git.RefInfo{Name: old.Name})
	}
	for _, commit := range newest {
		name := fmt.Sprintf("%s%x-%s", sentRefs, time.Now().UnixMilli(), commit.Short())
		come = append(come, git.RefInfo{Name: git.Ref(name), Commit: commit})
	}
	// A tag v1 must go before v1/x can come.
	for _, ref := range objects.Refs {
		if ref.Commit == "" {
			gone = append(gone, ref)
		} else {
			come = append(come, ref)
		}
	}
	return errors.Join(repo.MoveRefs(ctx, gone), repo.MoveRefs(ctx, come))
}

// makeGiven makes the folder for a run's files, which is locked while it is in use.
func makeGiven(home disk.Area, run string) (dir string, remove func(), err error) {
	if err = os.MkdirAll(home.Path(givenName), 0o700); err != nil {
		return "", nil, err
	}
	lock, err := os.Create(home.Path(givenName, run+".lock"))
	if err != nil {
		return "", nil, err
	}
	_ = disk.TryLock(lock) // where there are no locks, nobody else gets it either
	dir = home.Path(givenName, run)
	remove = sync.OnceFunc(func() {
		if home.Remove(dir) == nil {
			_ = os.Remove(lock.Name())
		}
		_ = lock.Close()
	})
	return dir, remove, os.Mkdir(dir, 0o700)
}

// removeGiven removes those of far ends that were killed. They may hold secrets.
func removeGiven(home disk.Area) {
	for _, entry := range disk.List(home.Path(givenName)) {
		if !entry.IsDir() {
			continue
		}
		dir := home.Path(givenName, entry.Name())
		lock, err := os.OpenFile(dir+".lock", os.O_RDWR|os.O_CREATE, 0o600)
		if err == nil && disk.TryLock(lock) == nil && home.Remove(dir) == nil {
			_ = os.Remove(lock.Name())
		}
		_ = lock.Close()
	}
}
