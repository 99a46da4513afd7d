package client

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
	"devtask/task/run/outputs"
	"devtask/task/run/runstate"
	"devtask/worktree/mirror"
)

// withoutFiles is for a run whose commits are here, and can be saved all the same.
func (h receiver) withoutFiles(o runstate.Outcome, err error) runstate.Outcome {
	problem := record.CodeRunnerFailed.Errorf("the artifacts and outputs from runner %s have not all arrived: %v. "+
		"To try again: devtask sweep", h.pending.Runner.Name, err)
	if o.Status == record.Pass {
		return runstate.CouldNotRun(problem)
	}
	h.feed.Warn("Besides, %s.", problem.Message)
	return o
}

func (h receiver) receiveFiles(
	ctx context.Context, channel *remote.ClientChannel, end *remote.End, o runstate.Outcome,
) (runstate.Outcome, error) {
	now := h.feed.State()
	wasCarried := slices.ContainsFunc(now.Stages, func(s record.Stage) bool { return s.CarriedFrom != "" })
	if from := runstate.ArtifactsIn(h.resumedDir); h.resumedDir != "" && wasCarried && disk.IsDir(from) {
		if err := mirror.CopyTree(ctx, from, runstate.ArtifactsIn(now.Dir)); err != nil {
			h.feed.Warn("The artifacts of run %s could not be carried over: %v.", now.ResumeOf, err)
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
		h.feed.Warn("The runner sent files that are not this run's, which were left out: %s.", text.List(refused))
	}
	if o.MemoOf == "" {
		o.Artifacts = preserve.Collect("", "", nil, runstate.ArtifactsIn(now.Dir)).Files
	}
	o = h.listOutputs(o, written, end.Tree)
	if far := end.Record.Outputs; far != nil && far.Lost != "" {
		o.Outputs, o.MemoKey = &record.Outputs{Files: far.Files, Lost: h.paths.message(far.Lost)}, ""
	} else if o.Outputs != nil && h.isSweep {
		h.feed.NoticeAll([]string{"Its outputs are in " + apply.CopiesIn(now.Dir) + "."})
	}
	return o, nil
}

// allows keeps outputs off the files that git has, which only a result may change.
func (h receiver) allows(ctx context.Context, now record.Run) func(string, bool) bool {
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
			return h.isSweep && !isLink && logName().MatchString(rest)
		case "outputs":
			isInGit := slices.Contains(strings.Split(strings.ToLower(rest), "/"), ".git")
			return rest != "" && !isInGit && !tracked().Covers(rest)
		}
		return false
	}
}

// listOutputs lets an apply bring only what the task's globs name, since the runner chose the paths.
func (h receiver) listOutputs(o runstate.Outcome, written []string, farTree string) runstate.Outcome {
	folder := h.feed.Dir()
	list := apply.Outputs{Tree: apply.CopiesIn(folder)}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(written))) {
		if rest, isOutput := strings.CutPrefix(name, "outputs/"); isOutput {
			now := scan.Lstat(filepath.Join(folder, name))
			list.Files = append(list.Files, apply.Output{
				Path: rest, Now: now, Order: math.MaxInt64, KeptOnly: !config.Matches(h.pending.Outputs, rest),
			})
		}
	}
	if len(list.Files) == 0 {
		return o
	}
	outputs.MarkSame(list.Files, list.Tree, farTree, h.paths.checkout)
	o.Outputs = outputs.Describe(list, h.paths.checkout)
	if filepath.IsAbs(farTree) {
		list.Tree = farTree
	}
	if err := list.Store(folder); err != nil {
		o.Outputs, o.MemoKey = &record.Outputs{Lost: err.Error()}, ""
	}
	return o
}
