package worker

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"devtask/internal/crash"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/sweep"
)

// deliver sends a finished run, and deletes it only once the client has acknowledged it.
func deliver(
	ctx context.Context, r *repository, channel *remote.WorkerChannel,
	run record.Run, items []remote.ArchiveItem, received <-chan bool,
) error {
	ctx = context.WithoutCancel(ctx)
	end, pack, err := endOf(ctx, r.Repo.Repo, run)
	if err != nil {
		return err
	}
	if err = channel.Send(remote.Report{End: &end}); err != nil {
		return err
	}
	err = channel.SendBody(func(w io.Writer) error {
		if len(pack.Wanted) == 0 {
			return nil
		}
		return r.Repo.Pack(ctx, w, pack)
	})
	if err == nil {
		err = channel.SendBody(func(w io.Writer) error { return remote.Archive(w, items) })
	}
	if err != nil {
		return err
	}
	crash.Point("after the delivery")
	if !<-received {
		return remote.ErrConnectionLost
	}
	return sweep.Drop(ctx, r.Project, []history.Summary{{ID: run.ID, Pins: mayHavePins(run)}})
}

// filesToSend lists the saved files in a run's directory, and the entries named in more.
func filesToSend(run record.Run, more ...string) (items []remote.ArchiveItem) {
	for _, name := range slices.Concat([]string{"artifacts", "outputs"}, preserve.ExtraNames(), more) {
		if path := filepath.Join(run.Dir, name); run.Dir != "" && disk.Exists(path) {
			items = append(items, remote.ArchiveItem{Name: name, Path: path})
		}
	}
	return items
}

// mayHavePins is false only for a run that surely made no refs, which saves looking for them.
func mayHavePins(run record.Run) bool {
	hasSaved := run.Result != nil || run.Checkpoint != nil
	isPlain := (run.Is(record.KindRun) || run.Is(record.KindEach)) && run.FollowUpOf == ""
	isOnCommit := run.Base != nil && !run.Base.Snapshot
	return hasSaved || !isPlain || !isOnCommit
}

func endOf(ctx context.Context, repo git.Repo, run record.Run) (end remote.End, s git.PackSpec, err error) {
	end.Record = run
	if run.Outputs != nil {
		list, _ := apply.LoadOutputs(run.Dir) // without it, they keep the worker's path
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
