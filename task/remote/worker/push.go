package worker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/task/remote"
)

const (
	// sentRefs keep the commits that were last sent. Their names sort by time.
	sentRefs    = "refs/devtask/sent/"
	commitsKept = 64
)

// receivePush reports what a repository has, and receives the commits and refs that it lacks.
func (w *worker) receivePush(ctx context.Context, channel *remote.WorkerChannel, open remote.Open) error {
	if err := w.prepare(ctx, open); err != nil {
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
	var has remote.Inventory
	var sent []git.RefInfo
	for _, ref := range refs {
		if strings.HasPrefix(string(ref.Name), sentRefs) {
			has.Commits = append(has.Commits, ref.Commit)
			sent = append(sent, ref)
		} else {
			has.Refs = append(has.Refs, ref)
		}
	}
	if err = channel.Send(remote.Report{Has: &has}); err != nil {
		return err
	}
	next, _, err := channel.Receive()
	if err != nil || next.Objects == nil {
		return remote.ErrConnectionLost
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
		// gc --auto seldom has anything to do, so most pushes skip even asking.
		if rand.IntN(20) == 0 {
			w.work.Go(func() { _ = r.Repo.CollectGarbage(ctx) })
		}
	}
	return updateRefs(ctx, r.Repo.Repo, sent, *next.Objects)
}

// addRoots only appends to the shallow file, so that two workers cannot overwrite each other.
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

// updateRefs points refs at the new commits, and deletes the oldest. Git keeps an unreferenced commit for
// two more weeks.
func updateRefs(ctx context.Context, repo git.Repo, sent []git.RefInfo, objects remote.Objects) error {
	newest := objects.Commits[max(0, len(objects.Commits)-commitsKept):]
	var gone, come []git.RefInfo
	surplus := max(0, len(sent)+len(newest)-commitsKept)
	for _, old := range sent[:surplus] {
		come = append(come, git.RefInfo{Name: old.Name}) // no commit means a deletion
	}
	for _, commit := range newest {
		name := fmt.Sprintf("%s%x-%s", sentRefs, time.Now().UnixMilli(), commit.Short())
		come = append(come, git.RefInfo{Name: git.Ref(name), Commit: commit})
	}
	// Deletions come first, since a tag v1 blocks v1/x.
	for _, ref := range objects.Refs {
		if ref.Commit == "" {
			gone = append(gone, ref)
		} else {
			come = append(come, ref)
		}
	}
	return errors.Join(repo.MoveRefs(ctx, gone), repo.MoveRefs(ctx, come))
}
