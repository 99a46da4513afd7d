package apply

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// Selection says what to apply of a result, and how. If Only, Files and Hunks are all nil, the whole
// result is applied. If they are set and match nothing, that is an error.
type Selection struct {
	// Only are globs relative to the current directory, or to the root if they start with a slash.
	Only []string
	// Files are exact paths from the root. Either path of a renamed file selects both.
	Files []string
	// Hunks are indexes into the Hunks of a record.FileChange, by path.
	Hunks map[string][]int
	// Conflicts writes conflict markers instead of refusing.
	Conflicts bool
	// Outputs also applies the ignored files that the run wrote or deleted.
	Outputs bool
	// BreakGlass is the reason for applying work that did not pass.
	BreakGlass string
	// AcceptFailed says that the user has agreed to FailedLabel's question. That is logged, and takes the place
	// of BreakGlass unless the run BrokeGuard.
	AcceptFailed bool
	// ChecksFirst says that the Verifier runs a check on the new commits. Its pass takes the place of AcceptFailed.
	ChecksFirst bool
	// Commit puts the task's commits on the current branch, and Squash puts them there as one.
	Commit, Squash bool
	// Unconfirmed is set for --apply, where the user has not seen what would be replaced.
	Unconfirmed bool
}

// MakesCommits reports whether the result goes on the current branch, and not only into the files.
func (s Selection) MakesCommits() bool { return s.Commit || s.Squash }

// isPartial counts an empty list as a choice, so that choosing nothing never means all.
func (s Selection) isPartial() bool { return s.Only != nil || s.Files != nil || s.Hunks != nil }

// Part is a subset of a result: sorted hunk indexes, by file path. A file with no indexes is included whole.
type Part map[string][]int

// With is the union of two parts.
func (p Part) With(other Part) Part {
	both := Part{}
	maps.Copy(both, p)
	for path, hunks := range other {
		if p.HasWhole(path) || len(hunks) == 0 {
			both[path] = nil
		} else {
			both[path] = union(p[path], hunks)
		}
	}
	return both
}

// HasWhole reports whether all of a file is in the part.
func (p Part) HasWhole(path string) bool {
	hunks, has := p[path]
	return has && len(hunks) == 0
}

// activeApplies lists a run's applies that have not been undone in a checkout, oldest first.
func activeApplies(proj *project.Project, id record.ID, repo git.Repo) []appliedJournal {
	applies := slices.DeleteFunc(journalsOf(proj).Applied(string(id)), func(past appliedJournal) bool {
		return past.Worktree != worktreeOf(repo)
	})
	slices.Reverse(applies)
	return applies
}

// AppliedPart is the union of the partial applies of a run that have not been undone in a checkout.
func AppliedPart(proj *project.Project, id record.ID, repo git.Repo) (taken Part) {
	for _, past := range activeApplies(proj, id, repo) {
		taken = taken.With(past.Taken)
	}
	return taken
}

// choose reads a result's files, and finds the part that is selected.
func choose(ctx context.Context, proj *project.Project, r project.Result, wanted Selection) (splitResult, Part, error) {
	whole := splitResult{Base: r.Since().Tree(), Named: wanted.isPartial(), Label: "run " + string(r.ID)}
	whole.Earlier = AppliedPart(proj, r.ID, r.Repo.Repo)
	var err error
	if whole.Files, err = r.Repo.FilePatches(ctx, whole.Base, r.Commit.Tree()); err != nil {
		return whole, nil, err
	}
	isSome := func(hunks []int) bool { return len(hunks) > 0 }
	if len(wanted.Hunks) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(whole.Earlier)), isSome) {
		if err = r.Repo.ReadHunks(ctx, whole.Base, r.Commit.Tree(), whole.Files); err != nil {
			return whole, nil, err
		}
	}
	if !wanted.isPartial() {
		return whole, whole.Whole(), nil
	}
	part, err := selectNames(r.ID, whole.Files, wanted)
	if err != nil {
		return whole, nil, err
	}
	for _, glob := range wanted.Only {
		matches, matchErr := selectGlob(proj, r, whole.Files, glob)
		if matchErr != nil {
			return whole, nil, matchErr
		}
		part = part.With(matches)
	}
	if len(part) == 0 {
		return whole, nil, record.CodeUsage.Errorf("nothing of run %s was chosen, so nothing was applied", r.ID)
	}
	return whole, part, nil
}

func selectNames(id record.ID, files []git.FilePatch, wanted Selection) (Part, error) {
	known := map[string]git.FilePatch{}
	for _, file := range files {
		for _, name := range file.Paths() {
			known[name] = file
		}
	}
	for _, name := range slices.AppendSeq(slices.Clone(wanted.Files), maps.Keys(wanted.Hunks)) {
		if _, has := known[name]; !has {
			return nil, record.CodeUsage.Errorf(
				"run %s did not change %s; to list its files: devtask diff %[1]s --stat", id, text.Safe(name))
		}
	}
	part := Part{}
	for name, hunks := range wanted.Hunks {
		file := known[name]
		hunks = slices.Compact(slices.Sorted(slices.Values(hunks)))
		switch {
		case len(hunks) == 0:
		case hunks[0] < 0 || hunks[len(hunks)-1] >= len(file.Hunks):
			return nil, record.CodeUsage.Errorf("%s has %s in run %s, counted from 0, so %v cannot be chosen",
				text.Safe(name), text.Count(len(file.Hunks), "hunk"), id, hunks)
		case len(hunks) == len(file.Hunks) && !file.Cut:
			part[file.Path] = nil
		case !file.Divisible():
			return nil, record.CodeUsage.Errorf("%s can only be applied whole; choose the file", text.Safe(name))
		default:
			part[file.Path] = hunks
		}
	}
	for _, name := range wanted.Files {
		part[known[name].Path] = nil
	}
	return part, nil
}

// selectGlob finds the files that match a glob of Selection.Only. Either path of a renamed file selects both.
func selectGlob(proj *project.Project, r project.Result, files []git.FilePatch, typed string) (Part, error) {
	dir, err := filepath.Rel(r.Repo.Root, proj.Dir)
	glob := strings.TrimPrefix(typed, r.Repo.Root+"/")
	if err != nil || !filepath.IsLocal(dir) || path.IsAbs(typed) {
		dir = "."
	}
	if strings.TrimSpace(typed) == "" {
		return nil, record.CodeUsage.Errorf("--only is empty; give a path or a glob, such as src/**/*.go")
	}
	where := func(matches func(string) bool) Part {
		part := Part{}
		for _, file := range files {
			if slices.ContainsFunc(file.Paths(), matches) {
				part[file.Path] = nil
			}
		}
		return part
	}
	// A name such as [id].tsx means itself.
	literal := path.Join(dir, glob)
	if part := where(func(name string) bool { return strings.HasPrefix(name+"/", literal+"/") }); len(part) > 0 {
		return part, nil
	}
	pattern, err := config.ParseGlob(config.Rooted(dir, []string{glob})[0])
	if err != nil {
		return nil, record.CodeUsage.Errorf("--only: %v", err)
	}
	if part := where(func(name string) bool { return config.Matches([]string{pattern}, name) }); len(part) > 0 {
		return part, nil
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = "/" + file.Path
	}
	return nil, record.CodeUsage.Errorf("nothing was applied, because --only %q matches no file of run %s. "+
		"A glob starts in the current folder, or with / at the top, and ** crosses folders. The files are: %s",
		typed, r.ID, text.List(names))
}

// mergeSelection returns the edit that merges the selected part of a result into a snapshot.
func (s *session) mergeSelection(
	ctx context.Context, checkout checkoutView, snapshot git.Commit, r project.Result, wanted Selection,
) (partialEdit, error) {
	since, err := s.mergeBase(ctx, checkout.Writing, r, snapshot)
	if err != nil {
		return partialEdit{}, err
	}
	if !wanted.isPartial() && !wanted.Conflicts && len(AppliedPart(s.proj, r.ID, r.Repo.Repo)) == 0 {
		edit, mergeErr := checkout.Merge(ctx, snapshot, since, r.Commit)
		return partialEdit{checkoutEdit: edit}, mergeErr
	}
	whole, part, err := choose(ctx, s.proj, r, wanted)
	if err != nil {
		return partialEdit{}, err
	}
	if whole.ChainBase, err = entriesBetween(ctx, checkout.Writing, r.Since(), since); err != nil {
		return partialEdit{}, err
	}
	// Markers that were resolved to the user's own side look reverted too. So only an apply
	// that may write markers merges such a file again, and any other can finish the result.
	if wanted.Conflicts {
		reverted := checkout.Reverted(ctx, snapshot, activeApplies(s.proj, r.ID, r.Repo.Repo))
		maps.DeleteFunc(whole.Earlier, func(path string, _ []int) bool { return reverted[path] })
	}
	whole.Repo = checkout.Writing.OnIndex(filepath.Join(s.scratch, "part"))
	merged, err := checkout.MergePart(ctx, snapshot, whole, part, wanted.Conflicts)
	if len(merged.Reworked) > 0 {
		s.warn("These were applied before and have changed since, so they stay as they are: %s. "+
			"To merge one again: devtask apply %s --conflicts --only FILE", text.List(merged.Reworked), r.ID)
	}
	return merged, err
}
