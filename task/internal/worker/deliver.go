package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/apply"
	"devtask/internal/crash"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/task/history"
	"devtask/task/internal/remote"
	"devtask/task/internal/upkeep"
	"devtask/task/record"
	"devtask/worktree"
)

// deliver sends a run that is over, and drops it only once the near end has it.
func deliver(
	ctx context.Context, r *repository, channel *remote.Far, run record.Run, withLogs bool, received <-chan bool,
) error {
	ctx = context.WithoutCancel(ctx)
	end, shipment, err := endOf(ctx, r.Repo.Repo, run)
	if err != nil {
		return err
	}
	names := []string{"artifacts", "outputs", "rescued", "commits.bdl"}
	if withLogs {
		names = append(names, "logs")
	}
	var parcels []remote.Parcel
	for _, name := range names {
		if path := filepath.Join(run.Dir, name); run.Dir != "" && disk.Exists(path) {
			parcels = append(parcels, remote.Parcel{Name: name, Path: path})
		}
	}
	if err = channel.Send(remote.Report{End: &end}); err != nil {
		return err
	}
	err = channel.SendBody(func(w io.Writer) error {
		if len(shipment.Wanted) == 0 {
			return nil
		}
		return r.Repo.Pack(ctx, w, shipment)
	})
	if err == nil {
		err = channel.SendBody(func(w io.Writer) error { return remote.Archive(w, parcels) })
	}
	if err != nil {
		return err
	}
	crash.Point("after the delivery")
	if !<-received {
		return remote.ErrCut
	}
	pins := run.Result != nil || run.Checkpoint != nil || run.Base == nil || run.Base.Snapshot ||
		!run.Is(record.KindEach) && !run.Is(record.KindRun) || run.FollowUpOf != ""
	return upkeep.Drop(ctx, r.Site, []history.Summary{{ID: run.ID, Pins: pins}})
}

func endOf(ctx context.Context, repo git.Repo, run record.Run) (end remote.End, s git.Shipment, err error) {
	end.Record = run
	if run.Outputs != nil {
		list, _ := apply.LoadOutputs(run.Dir) // without it, they keep the far end's path
		end.Tree = list.Tree
	}
	if c := run.Checkpoint; c != nil && run.Status != record.Pass {
		s.Wanted = append(s.Wanted, string(c.Commit))
	}
	if result := run.Result; result != nil {
		if strays := string(git.RunRef(string(run.ID), "strays")); slices.Contains(result.Extras, strays) {
			if end.Strays, _, err = repo.Resolve(ctx, strays); err != nil {
				return end, s, err
			}
			s.Wanted = append(s.Wanted, string(end.Strays))
		}
		if result.Commit != "" {
			s.Wanted = append(s.Wanted, string(result.Commit))
			end.Head, err = repo.BelowSave(ctx, result.Commit, git.RunRef(string(run.ID), "result"))
		}
	}
	if run.Base != nil {
		s.Had = []string{string(run.Base.Commit)}
	}
	return end, s, err
}

// collect delivers a run whose connection was lost. If there is none, it only says Done.
func (w *worker) collect(ctx context.Context, channel *remote.Far, wanted remote.Collect) error {
	if dir, err := w.folderOf(wanted.Place); err != nil || !disk.Exists(dir) || !isRunID(wanted.Run) {
		return err
	}
	r, err := w.repositoryAt(ctx, wanted.Place)
	if err != nil {
		return err
	}
	const patience = 2 * time.Minute
	for started := time.Now(); worktree.Alive(r.Home, string(wanted.Run)); time.Sleep(50 * time.Millisecond) {
		_ = os.WriteFile(filepath.Join(r.Store.Folder(wanted.Run, ""), stopName), nil, 0o600)
		if time.Since(started) > patience || ctx.Err() != nil {
			return fmt.Errorf(
				"the run has not stopped yet, or was on another machine that shares the folder %s",
				w.area,
			)
		}
	}
	upkeep.RecoverOrphans(ctx, r.Site)
	removeGiven(r.Home)
	run, err := r.Load(wanted.Run)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	received := make(chan bool, 1)
	go func() {
		order, _, _ := channel.Receive()
		received <- order.Received
	}()
	return deliver(ctx, r, channel, run, true, received)
}
