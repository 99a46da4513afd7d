package run

import (
	"context"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/worktree/mirror"
)

// withoutFiles is for a run whose commits are here, and can be saved all the same.
func (h homecoming) withoutFiles(o outcome, err error) outcome {
	problem := record.CodeRunnerFailed.Errorf("the artifacts and outputs from runner %s have not all arrived: %v. "+
		"To try again: devtask sweep", h.ticket.Runner.Name, err)
	if o.status == record.Pass {
		return couldNotRun(problem)
	}
	h.feed.warn("Besides, %s.", problem.Message)
	return o
}

func (h homecoming) takeFiles(
	ctx context.Context, channel *remote.ClientChannel, end *remote.End, o outcome,
) (outcome, error) {
	now := h.feed.state()
	wasCarried := slices.ContainsFunc(now.Stages, func(s record.Stage) bool { return s.CarriedFrom != "" })
	if from := artifactsIn(h.carried); h.carried != "" && wasCarried && disk.IsDir(from) {
		if err := mirror.CopyTree(ctx, from, artifactsIn(now.Dir)); err != nil {
			h.feed.warn("The artifacts of run %s could not be carried over: %v.", now.ResumeOf, err)
		}
	}
	var written, refused []string
	intake := remote.Intake{Allows: h.allows(ctx, now), IsDurable: true}
	err := channel.ReceiveBody(func(archive io.Reader) (err error) {
		written, refused, err = intake.Extract(archive, now.Dir)
		return err
	})
	if err != nil {
		return o, err
	}
	if len(refused) > 0 {
		h.feed.warn("The runner sent files that are not this run's, which were left out: %s.", text.List(refused))
	}
	if o.memoOf == "" {
		o.artifacts = preserve.Collect("", "", nil, artifactsIn(now.Dir)).Files
	}
	o = h.listOutputs(o, written, end.Tree)
	if far := end.Record.Outputs; far != nil && far.Lost != "" {
		o.outputs, o.memoKey = &record.Outputs{Files: far.Files, Lost: h.naming.message(far.Lost)}, ""
	} else if o.outputs != nil && h.isRepeat {
		h.feed.noticeAll([]string{"Its outputs are in " + apply.CopiesIn(now.Dir) + "."})
	}
	return o, nil
}

// allows keeps outputs off the files that git has, which only a result may change.
func (h homecoming) allows(ctx context.Context, now record.Run) func(string, bool) bool {
	tracked := sync.OnceValue(func() scan.Set {
		entries, _ := h.repo.ListTree(ctx, now.Base.Commit.Tree()) // apply checks for conflicts too
		paths := scan.Set{}
		for _, entry := range entries {
			paths[entry.Path] = true
		}
		return paths
	})
	return func(name string, isLink bool) bool {
		switch top, rest, _ := strings.Cut(name, "/"); top {
		case "artifacts":
			return !isLink
		case "rescued", preserve.AboveName:
			return !isLink || rest != ""
		case "commits.bdl", preserve.ShallowName:
			return !isLink && rest == ""
		case "logs":
			return h.isRepeat && !isLink && logName().MatchString(rest)
		case "outputs":
			isInGit := slices.Contains(strings.Split(strings.ToLower(rest), "/"), ".git")
			return rest != "" && !isInGit && !tracked().Covers(rest)
		}
		return false
	}
}

// listOutputs lets an apply bring only what the task's globs name, since the runner chose the paths.
func (h homecoming) listOutputs(o outcome, written []string, farTree string) outcome {
	folder := h.feed.folder()
	list := apply.Outputs{Tree: apply.CopiesIn(folder)}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(written))) {
		if rest, isOutput := strings.CutPrefix(name, "outputs/"); isOutput {
			now := scan.Lstat(filepath.Join(folder, name))
			list.Files = append(list.Files, apply.Output{
				Path: rest, Now: now, Order: math.MaxInt64, KeptOnly: !config.Matches(h.ticket.Outputs, rest),
			})
		}
	}
	if len(list.Files) == 0 {
		return o
	}
	markSame(list.Files, list.Tree, farTree, h.naming.checkout)
	o.outputs = describe(list, h.naming.checkout)
	if filepath.IsAbs(farTree) {
		list.Tree = farTree
	}
	if err := list.Store(folder); err != nil {
		o.outputs, o.memoKey = &record.Outputs{Lost: err.Error()}, ""
	}
	return o
}
