package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/run"
	"devtask/worktree"
)

// run carries out a plan, and delivers it.
func (w *worker) run(ctx context.Context, channel *remote.WorkerChannel, start remote.Start) error {
	var p plan.Plan
	err := json.Unmarshal(start.Plan, &p)
	if again, _ := json.Marshal(p); err != nil || !bytes.Equal(again, start.Plan) || !isRunID(p.ID) {
		return errors.New("its devtask is of another version, and does not know all that this run asks for. " +
			"Install this version there, or remove that one")
	}
	r, err := w.repositoryAt(ctx, start.Place)
	if err != nil {
		return err
	}
	sent, removeSent, err := makeSentFilesDir(r.Home, string(p.ID))
	if err != nil {
		return err
	}
	defer removeSent()
	err = channel.ReceiveBody(func(archive io.Reader) error {
		_, _, extractErr := remote.Extractor{Allow: func(string, bool) bool { return true }}.Extract(archive, sent)
		return extractErr
	})
	if err != nil {
		return err
	}
	p, proj := w.localize(p, r, sent, start)
	if err = os.MkdirAll(p.Place.Project, 0o700); err != nil {
		return err
	}
	w.work.Go(func() {
		r.tidying.Do(func() {
			_ = r.Home.EmptyTrash() // left by a worker that was killed; the next one tries again
			_, _ = worktree.Tidy(p.Tree.Root, p.Tree.PoolSize)
			if former := worktree.Root(w.area.Path(treesName), r.Repo.Repo); former != p.Tree.Root {
				_, _ = worktree.Tidy(former, 0)
			}
		})
	})

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := newConsole(running, channel, r.Project, p.ID, stop)
	go c.listen()
	go stopIfAsked(running, r.Store.RunDir(p.ID, ""), stop)
	call := run.NewCall(running, c, func(record.ID) <-chan struct{} { return c.hurry.Done() })
	call.AskClient = c.remembers
	if start.HasPanes {
		call.Panes = c
	}
	run := run.Run(running, p, proj, call)
	removeSent()
	c.finish()
	return deliver(ctx, r, channel, run, filesToSend(run), c.received)
}

func isRunID(id record.ID) bool { return id != "" && !strings.ContainsAny(string(id), "./\x00") }

// treesDir returns the parent of the worktrees. It avoids ~/.local, since some tools refuse paths below a
// dot directory.
func (w *worker) treesDir(env proc.Env) string {
	if disk.Within(filepath.Join(env.Get("HOME"), ".local"), string(w.area)) {
		return worktree.DefaultParents(git.Repo{Common: filepath.Join(env.Get("HOME"), "project")}, env)[0]
	}
	return w.area.Path(treesName)
}

// localize gives a plan the paths of this machine. The files that were sent stand in for the checkout.
func (w *worker) localize(p plan.Plan, r *repository, sent string, start remote.Start) (plan.Plan, *project.Project) {
	p.Place.Checkout, p.Place.Project = sent, filepath.Join(sent, p.Place.Folder)
	p.Tree.Root = worktree.Root(w.treesDir(r.Env), r.Repo.Repo)
	if p.Limits.Jobs == 0 {
		p.Limits.Jobs = runtime.NumCPU()
	}
	p.Guards.Allow = slices.Clone(p.Guards.Allow)
	for i, path := range p.Guards.Allow {
		if rest, isInHome := strings.CutPrefix(path, start.Home+"/"); isInHome && start.Home != "" {
			p.Guards.Allow[i] = filepath.Join(w.env.Get("HOME"), rest)
		}
	}
	proj, repo := *r.Project, *r.Repo
	repo.Root, repo.Folder = sent, p.Place.Folder
	proj.Repo = &repo
	proj.Env = proj.Env.With("DEVTASK_BRANCH=" + start.Branch)
	return p, &proj
}

// sentFilesDir has a directory for each live run, with the copied files and pinned inputs that the client sent.
const sentFilesDir = "given"

// makeSentFilesDir makes the directory for a run's files, which is locked while it is in use.
func makeSentFilesDir(home disk.Area, run string) (dir string, remove func(), err error) {
	if err = os.MkdirAll(home.Path(sentFilesDir), 0o700); err != nil {
		return "", nil, err
	}
	lock, err := os.Create(home.Path(sentFilesDir, run+".lock"))
	if err != nil {
		return "", nil, err
	}
	_ = disk.TryLock(lock) // on a file system without locks, the cleanup cannot lock it either
	dir = home.Path(sentFilesDir, run)
	remove = sync.OnceFunc(func() {
		if home.Remove(dir) == nil {
			_ = os.Remove(lock.Name())
		}
		_ = lock.Close()
	})
	return dir, remove, os.Mkdir(dir, 0o700)
}

// removeStaleSentFiles removes the files that killed workers left, which may hold secrets.
func removeStaleSentFiles(home disk.Area) {
	for _, entry := range disk.List(home.Path(sentFilesDir)) {
		if !entry.IsDir() {
			continue
		}
		dir := home.Path(sentFilesDir, entry.Name())
		lock, err := os.OpenFile(dir+".lock", os.O_RDWR|os.O_CREATE, 0o600)
		if err == nil && disk.TryLock(lock) == nil && home.Remove(dir) == nil {
			_ = os.Remove(lock.Name())
		}
		_ = lock.Close()
	}
}
