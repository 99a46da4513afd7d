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
	// Unconfirmed is set for --apply, where the user has not seen what would be replaced.
	Unconfirmed bool
}

// isPartial counts an empty list as a choice, so that choosing nothing never means all.
func (w Selection) isPartial() bool { return w.Only != nil || w.Files != nil || w.Hunks != nil }

// standingApplies are those of a run that have not been undone in a checkout, oldest first.
func standingApplies(proj *project.Project, id record.ID, repo git.Repo) []Past {
	applies := slices.DeleteFunc(ledgerOf(proj).Past(string(id)), func(past Past) bool {
		return past.Worktree != WorktreeOf(repo)
	})
	slices.SortFunc(applies, func(a, b Past) int { return strings.Compare(a.Stamp, b.Stamp) })
	return applies
}

// AppliedPart is the union of the partial applies of a run that have not been undone in a checkout.
func AppliedPart(proj *project.Project, id record.ID, repo git.Repo) (taken Part) {
	for _, past := range standingApplies(proj, id, repo) {
		taken = taken.With(past.Taken)
	}
	return taken
}

// choose reads a result's files, and finds the part of them that is wanted.
func choose(ctx context.Context, proj *project.Project, r project.Result, wanted Selection) (Result, Part, error) {
	whole := Result{Base: r.Since().Tree(), Named: wanted.isPartial(), Label: "run " + string(r.ID)}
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
	part, err := byName(r.ID, whole.Files, wanted)
	if err != nil {
		return whole, nil, err
	}
	for _, glob := range wanted.Only {
		matches, matchErr := matching(proj, r, whole.Files, glob)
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

func byName(id record.ID, files []git.FilePatch, wanted Selection) (Part, error) {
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

// matching finds the files of a glob, which starts in the current folder, or with a
// slash at the top. Either name of a renamed file stands for both.
func matching(proj *project.Project, r project.Result, files []git.FilePatch, typed string) (Part, error) {
	folder, err := filepath.Rel(r.Repo.Root, proj.Dir)
	glob := strings.TrimPrefix(typed, r.Repo.Root+"/")
	if err != nil || !filepath.IsLocal(folder) || path.IsAbs(typed) {
		folder = "."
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
	literal := path.Join(folder, glob)
	if part := where(func(name string) bool { return strings.HasPrefix(name+"/", literal+"/") }); len(part) > 0 {
		return part, nil
	}
	pattern, err := config.ParseGlob(config.Rooted(folder, []string{glob})[0])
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

// take makes the edit that brings what is wanted of a result into a snapshot.
func (w *writing) take(
	ctx context.Context, checkout Checkout, snapshot git.Commit, r project.Result, wanted Selection,
) (Taking, error) {
	since, err := w.mergeBase(ctx, checkout.Writing, r, snapshot)
	if err != nil {
		return Taking{}, err
	}
	if !wanted.isPartial() && !wanted.Conflicts && len(AppliedPart(w.proj, r.ID, r.Repo.Repo)) == 0 {
		edit, mergeErr := checkout.Merge(ctx, snapshot, since, r.Commit)
		return Taking{Edit: edit}, mergeErr
	}
	whole, part, err := choose(ctx, w.proj, r, wanted)
	if err != nil {
		return Taking{}, err
	}
	if whole.Begun, err = entriesBetween(ctx, checkout.Writing, r.Since(), since); err != nil {
		return Taking{}, err
	}
	// Markers that were resolved to the user's own side look reverted too. So only an apply
	// that may write markers merges such a file again, and any other can finish the result.
	if wanted.Conflicts {
		reverted := checkout.Reverted(ctx, snapshot, standingApplies(w.proj, r.ID, r.Repo.Repo))
		maps.DeleteFunc(whole.Earlier, func(path string, _ []int) bool { return reverted[path] })
	}
	whole.Repo = checkout.Writing.OnIndex(filepath.Join(w.scratch, "part"))
	taking, err := checkout.Take(ctx, snapshot, whole, part, wanted.Conflicts)
	if len(taking.Reworked) > 0 {
		w.warn("These were applied before and have changed since, so they stay as they are: %s. "+
			"To merge one again: devtask apply %s --conflicts --only FILE", text.List(taking.Reworked), r.ID)
	}
	return taking, err
}
