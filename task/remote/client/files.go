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
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/run/outputs"
	"devtask/task/run/runstate"
)

// withoutFiles adjusts the outcome when the commits have arrived but the files have not. The commits are still saved.
func (rc receiver) withoutFiles(o runstate.Outcome, err error) runstate.Outcome {
	problem := record.CodeRunnerFailed.Errorf("the artifacts and outputs from runner %s have not all arrived: %v. "+
		"To try again: devtask sweep", rc.pending.Runner.Name, err)
	if o.Status == record.Pass {
		return runstate.CouldNotRun(problem)
	}
	rc.feed.Warn("Besides, %s.", problem.Message)
	return o
}

func (rc receiver) receiveFiles(
	ctx context.Context, channel *remote.ClientChannel, end *remote.End, o runstate.Outcome,
) (runstate.Outcome, error) {
	now := rc.feed.State()
	if slices.ContainsFunc(now.Stages, func(s record.Stage) bool { return s.CarriedFrom != "" }) {
		outputs.CarryArtifacts(ctx, rc.feed, now.ResumeOf, rc.resumedDir)
	}
	var written, refused []string
	extractor := remote.Extractor{Allow: rc.allows(ctx, now), Sync: true}
	err := channel.ReceiveBody(func(archive io.Reader) (err error) {
		written, refused, err = extractor.Extract(archive, now.Dir)
		return err
	})
	if err != nil {
		return o, err
	}
	if len(refused) > 0 {
		rc.feed.Warn("The runner sent files that are not this run's, which were left out: %s.", text.List(refused))
	}
	if o.MemoOf == "" {
		o.Artifacts = preserve.Collect("", "", nil, runstate.ArtifactsIn(now.Dir)).Files
	}
	o = rc.listOutputs(o, written, end.Tree)
	if theirs := end.Record.Outputs; theirs != nil && theirs.Lost != "" {
		o.Outputs, o.MemoKey = &record.Outputs{Files: theirs.Files, Lost: rc.paths.message(theirs.Lost)}, ""
	} else if o.Outputs != nil && rc.isSweep {
		rc.feed.Notice("Its outputs are in %s.", apply.CopiesIn(now.Dir))
	}
	return o, nil
}

// allows returns the filter for the worker's archive. An output may not replace a tracked file: only the
// result's commit changes those.
func (rc receiver) allows(ctx context.Context, now record.Run) func(string, bool) bool {
	tracked := sync.OnceValue(func() scan.Set {
		entries, _ := rc.repo.ListTree(ctx, now.Base.Commit.Tree()) // apply checks for conflicts too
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
		case preserve.RescuedName, preserve.AboveName:
			return !isLink || rest != ""
		case preserve.BundleName, preserve.ShallowName:
			return !isLink && rest == ""
		case "logs":
			return rc.isSweep && !isLink && logName().MatchString(rest)
		case "outputs":
			isInGit := slices.Contains(strings.Split(strings.ToLower(rest), "/"), ".git")
			return rest != "" && !isInGit && !tracked().Covers(rest)
		}
		return false
	}
}

// listOutputs records the outputs that arrived. The worker chose their paths, so only those that the task's
// globs name can be applied.
func (rc receiver) listOutputs(o runstate.Outcome, written []string, workerTree string) runstate.Outcome {
	dir := rc.feed.Dir()
	list := apply.Outputs{Tree: apply.CopiesIn(dir)}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(written))) {
		if rest, isOutput := strings.CutPrefix(name, "outputs/"); isOutput {
			now := scan.Lstat(filepath.Join(dir, name))
			list.Files = append(list.Files, apply.Output{
				Path: rest, Now: now, Order: math.MaxInt64, KeptOnly: !config.Matches(rc.pending.Outputs, rest),
			})
		}
	}
	if len(list.Files) == 0 {
		return o
	}
	outputs.MarkSame(list.Files, list.Tree, workerTree, rc.paths.checkout)
	o.Outputs = outputs.Describe(list, rc.paths.checkout)
	if filepath.IsAbs(workerTree) {
		list.Tree = workerTree
	}
	if err := list.Store(dir); err != nil {
		o.Outputs, o.MemoKey = &record.Outputs{Lost: err.Error()}, ""
	}
	return o
}
