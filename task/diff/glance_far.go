package diff

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/worktree"
)

// PackLive is a far end's part of a glance. With no tree, the run has changed nothing yet.
func PackLive(ctx context.Context, proj *project.Project, id record.ID, w io.Writer) (git.Tree, git.Commit, error) {
	d, isLive, err := Live(ctx, proj, id)
	if err != nil || isLive && d.isEmpty() {
		return "", "", err
	}
	defer d.Close()
	if !isLive {
		return "", "", errors.New("it has just ended")
	}
	shipment := git.PackSpec{Wanted: []string{string(d.to)}, Had: []string{string(d.since), string(d.from)}}
	if d.tip != "" {
		shipment.Wanted = append(shipment.Wanted, string(d.tip))
	}
	return d.to, d.tip, d.repo.Pack(ctx, w, shipment)
}

// glanceFar asks the run's owner, who alone has the connection. It reports false if the run
// has ended meanwhile.
func glanceFar(ctx context.Context, proj *project.Project, run record.Run) (_ Diff, isLive bool, err error) {
	answer := filepath.Join(run.Dir, remote.GlanceAnswer)
	before := scan.Lstat(answer)
	if err = os.WriteFile(filepath.Join(run.Dir, remote.GlanceWanted), nil, 0o600); err != nil {
		return Diff{}, true, err
	}
	var seen remote.Glance
	for ; ; time.Sleep(glancePause) {
		if ctx.Err() != nil {
			return Diff{}, true, context.Cause(ctx)
		}
		if !worktree.Alive(proj.Home, string(run.ID)) {
			_ = os.Remove(filepath.Join(run.Dir, remote.GlanceWanted))
			return Diff{}, false, nil
		}
		if scan.Lstat(answer) == before {
			continue
		}
		if data, _ := os.ReadFile(answer); json.Unmarshal(data, &seen) == nil {
			break
		}
	}
	switch {
	case seen.Problem != "":
		return Diff{}, true, record.CodeRefused.Errorf("runner %s cannot show the files of run %s: %s",
			run.Runner, run.ID, text.Safe(seen.Problem))
	case !git.Commit(seen.Tree).IsID() || seen.Tip != "" && !seen.Tip.IsID():
		return Diff{run: run}, true, nil
	}
	repo, err := proj.RepoAt(ctx, run.Call.Repo)
	if err != nil {
		return Diff{}, true, err
	}
	d := Diff{run: run, since: run.Since(), from: run.Since().Tree(), to: seen.Tree, tip: seen.Tip}
	if d.repo, _, d.remove, err = inScratch(repo); err != nil {
		return Diff{}, true, err
	}
	pack, err := os.Open(filepath.Join(run.Dir, remote.GlancePack))
	if err == nil {
		defer pack.Close()
		err = d.repo.Unpack(ctx, pack, false)
	}
	if err != nil {
		d.Close()
		return Diff{}, true, err
	}
	return d, true, nil
}
