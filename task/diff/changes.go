package diff

import (
	"context"
	"slices"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/preserve/apply"
	"devtask/task/project"
	"devtask/task/record"
)

// These bound a ChangeSet. The package git bounds its hunks.
const (
	maxFiles   = 10_000
	maxCommits = 200
)

// Changes describes the commits, files and hunks of a diff, and marks what is applied in this checkout.
func (d Diff) Changes(ctx context.Context, proj *project.Project) (record.ChangeSet, error) {
	set := record.ChangeSet{Live: d.run.Status == record.Running, Notices: d.Notices}
	if d.isEmpty() {
		return set, nil
	}
	patches, err := d.repo.FilePatches(ctx, d.from, d.to)
	if err == nil {
		err = d.repo.ReadHunks(ctx, d.from, d.to, patches)
	}
	set.Cut = len(patches) > maxFiles
	for _, p := range patches[:min(len(patches), maxFiles)] {
		file := record.FileChange{
			Path: p.Path, From: p.From, Kind: kindOf(p), Added: p.Added, Removed: p.Removed,
			Binary: p.Binary, Divisible: p.Divisible(), Cut: p.Cut,
		}
		if p.Old != p.New && p.Old != git.ModeAbsent && p.New != git.ModeAbsent {
			file.OldMode, file.NewMode = string(p.Old), string(p.New)
		}
		for _, hunk := range p.Hunks {
			file.Hunks = append(file.Hunks, record.Hunk{Header: hunk.Header, Lines: hunk.Lines})
		}
		set.Files = append(set.Files, file)
	}
	if err != nil {
		return set, err
	}
	if result := d.run.Result; result != nil {
		noteApplied(set.Files, *result, apply.AppliedPart(proj, d.run.ID, d.repo))
	}
	set.Commits, err = d.OwnCommits(ctx)
	if len(set.Commits) > maxCommits {
		set.Commits, set.Cut = set.Commits[len(set.Commits)-maxCommits:], true
	}
	return set, err
}

func kindOf(p git.FilePatch) record.ChangeKind {
	switch {
	case p.From != "":
		return record.FileRenamed
	case p.Old == git.ModeAbsent:
		return record.FileAdded
	case p.New == git.ModeAbsent:
		return record.FileDeleted
	case p.Was == p.Object:
		return record.FileModeChanged
	default:
		return record.FileModified
	}
}

func noteApplied(files []record.FileChange, result record.Result, taken apply.Part) {
	left := scan.SetOf(result.Left)
	for i := range files {
		file := &files[i]
		asStored := string([]rune(file.Path)) // JSON replaces what is not UTF-8
		file.Applied = result.Applied || len(left) > 0 && !left[asStored]
		for n := range file.Hunks {
			file.Hunks[n].Applied = file.Applied || len(left) > 0 && slices.Contains(taken[file.Path], n)
		}
	}
}

// OwnCommits lists the commits that the task made, without those in which devtask saved uncommitted changes.
func (d Diff) OwnCommits(ctx context.Context) ([]record.TaskCommit, error) {
	if d.tip == "" || d.tip == d.since {
		return nil, nil
	}
	log, err := d.repo.Log(ctx, string(d.since)+".."+string(d.tip), 2*maxCommits)
	if err != nil {
		return nil, err
	}
	makers, err := d.repo.UnamendedRuns(ctx, git.CommitsOf(log))
	var own []record.TaskCommit
	for _, entry := range log {
		if makers[entry.Commit].Run == "" {
			own = append(own, record.TaskCommit{ID: entry.Commit, Subject: entry.Subject})
		}
	}
	return own, err
}
