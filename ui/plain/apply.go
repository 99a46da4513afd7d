package plain

import (
	"fmt"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/ui/theme"
)

// resultQuestion says what applying a run would do.
func resultQuestion(run record.Run) string {
	const question = "It merges the result of run %s of %s (%s) into your files. " +
		"Your index and branch stay as they are."
	return fmt.Sprintf(question, run.ID, text.Safe(run.Task), run.Status)
}

// outputsQuestion says what applying a run with its outputs would do.
func outputsQuestion(run record.Run) string {
	if !run.Outputs.CanBeApplied() {
		return resultQuestion(run)
	}
	does := "writes " + text.Count(run.Outputs.Files, "ignored file")
	switch deletes := run.Outputs.Deletes; {
	case deletes == nil:
	case deletes.Files == run.Outputs.Files:
		does = fmt.Sprintf("deletes %s: %s", text.Count(deletes.Files, "ignored file"), named(deletes))
	default:
		does = fmt.Sprintf("writes %s and deletes %d: %s",
			text.Count(run.Outputs.Files-deletes.Files, "ignored file"), deletes.Files, named(deletes))
	}
	if replaces := run.Outputs.Replaces; replaces != nil {
		does += ". It overwrites your " + named(replaces)
	}
	if run.HasChanges() {
		return resultQuestion(run) + " It also " + does + "."
	}
	const question = "It %s. That is how run %s of %s left them. Your index and branch stay as they are."
	return fmt.Sprintf(question, does, run.ID, text.Safe(run.Task))
}

// ApplySelectedQuestion says what applying a selection, which has these files, would do.
func ApplySelectedQuestion(run record.Run, wanted apply.Selection, files []string) string {
	question := resultQuestion(run)
	if wanted.Outputs {
		question = outputsQuestion(run)
	}
	if wanted.MakesCommits() {
		question = commitQuestion(run, wanted)
	}
	if wanted.Only != nil || wanted.Files != nil || wanted.Hunks != nil {
		question += fmt.Sprintf(" Of the result it takes only %s: %s.",
			text.Count(len(files), "file"), text.List(files))
	}
	if wanted.Conflicts {
		question += " Where a file conflicts with yours, it writes markers."
	}
	return question
}

// FileHeading names a changed file, and says what became of it.
func FileHeading(file record.FileChange) string {
	about := []string{string(file.Kind)}
	switch {
	case file.From != "":
		about[0] += " from " + file.From
	case file.Kind == record.FileModeChanged:
		about = nil
	}
	if file.Binary {
		about = append(about, "binary")
	}
	if file.OldMode != "" {
		about = append(about, fmt.Sprintf("mode %s to %s", file.OldMode, file.NewMode))
	}
	return text.Safe(fmt.Sprintf("%s (%s)", file.Path, strings.Join(about, ", ")))
}

// leftToDo says what an apply has left for the user to do.
func leftToDo(done apply.Report) (lines []string) {
	if len(done.Conflicts) > 0 {
		// Each of them needs an edit, so none is left unnamed.
		lines = append(lines, "Resolve the conflict markers in "+text.Count(len(done.Conflicts), "file")+":")
		for _, path := range done.Conflicts {
			lines = append(lines, "  "+text.Safe(path))
		}
	}
	if len(done.Skipped) > 0 {
		lines = append(lines, fmt.Sprintf("Markers cannot show the conflict in these, so yours stay as they are: %s. "+
			"For the task's side: devtask diff %s", text.List(done.Skipped), done.Run))
	}
	lacking := slices.DeleteFunc(slices.Clone(done.Left), func(path string) bool {
		return slices.Contains(done.Conflicts, path) || slices.Contains(done.Outside, path)
	})
	if len(done.Outside) > 0 {
		lines = append(lines,
			fmt.Sprintf("No apply changes a submodule, a repository's own files or what is above your checkout, "+
				"so these are as they were: %s. For where their changes are: devtask show %s",
				text.List(done.Outside), done.Run))
	}
	if len(done.Refs) > 0 {
		lines = append(lines, "Created "+text.List(refNames(done.Refs))+".")
	}
	if len(done.RefsLeft) > 0 {
		lines = append(lines, fmt.Sprintf("You have another %s, which stays as it is. For the task's: devtask show %s",
			text.List(refNames(done.RefsLeft)), done.Run))
	}
	if len(lacking) > 0 {
		left := fmt.Sprintf("Still to apply, in %s: %s.", text.Count(len(lacking), "file"), text.List(lacking))
		if len(lacking) > len(done.Skipped) {
			left += " For the rest: devtask apply " + string(done.Run)
		}
		lines = append(lines, left)
	}
	return lines
}

// named lists every path that a record has of some files.
func named(files *record.Deletions) string {
	list := text.Safe(strings.Join(files.Paths, ", "))
	if len(files.Paths) == record.MostNamed && files.Files > record.MostNamed {
		list += " and more"
	}
	return list
}

// removed names what an apply deleted, if anything.
func removed(deleted *record.Deletions) string {
	if deleted == nil {
		return ""
	}
	return fmt.Sprintf("The apply deleted %s: %s. To bring %s back: devtask apply --undo",
		text.Count(deleted.Files, "file"), named(deleted), itOrThem(deleted.Files))
}

// replaced names what an apply overwrote, if anything.
func replaced(files *record.Deletions) string {
	if files == nil {
		return ""
	}
	return fmt.Sprintf("The apply overwrote %s: %s.", text.Count(files.Files, "file"), named(files))
}

// Applied reports an apply. Its last line is the command that undoes it.
func Applied(done apply.Report) []string {
	if done.Committed != nil {
		return committed(done)
	}
	if len(done.Files) == 0 {
		same := fmt.Sprintf("Your checkout already has the result of run %s, so nothing was changed.", done.Run)
		switch {
		case len(done.Refs)+len(done.RefsLeft) > 0:
			same = fmt.Sprintf("Run %s has no files to apply.", done.Run)
		case len(done.Skipped)+len(done.Conflicts)+len(done.Outside) > 0:
			same = fmt.Sprintf("Nothing of run %s was applied.", done.Run)
		case len(done.Reworked) > 0:
			same = fmt.Sprintf("Nothing more of run %s was applied.", done.Run)
		case len(done.Left) > 0:
			same = fmt.Sprintf("Your checkout already has that part of run %s, so nothing was changed.", done.Run)
		}
		return slices.Concat([]string{same}, leftToDo(done), done.Warnings)
	}
	what := fmt.Sprintf("Applied run %s to %s: %s",
		done.Run, text.Count(len(done.Files), "file"), text.List(done.Files))
	back := fmt.Sprintf("Commit %s is a backup of your files before the apply. To go back:", done.Snapshot.Short())
	if done.Outputs { // no commit has the ignored files
		back = "Your files from before the apply are kept. To go back:"
	}
	lines := []string{what}
	// A short list of files that were all overwritten has said it.
	if r := done.Replaced; r != nil && (r.Files < len(done.Files) || text.List(done.Files) != named(r)) {
		lines = append(lines, replaced(r))
	}
	if done.Removed != nil {
		lines = append(lines, removed(done.Removed))
	}
	return slices.Concat(lines, leftToDo(done), done.Warnings, []string{back, "  " + text.Safe(done.Undo)})
}

// Undone reports an undo.
func Undone(done apply.UndoReport) []string {
	what := fmt.Sprintf("Undid the apply of run %s in %s: %s",
		done.Run, text.Count(len(done.Files), "file"), text.List(done.Files))
	if len(done.Files) == 0 {
		what = fmt.Sprintf("Your files no longer had the result of run %s, so nothing was changed.", done.Run)
	}
	again := fmt.Sprintf("The result is kept. To apply it again: devtask apply %s", done.Run)
	if done.Outputs {
		again = fmt.Sprintf("To apply it again: devtask apply %s --outputs", done.Run)
	}
	if back := done.Uncommitted; back != nil {
		what = fmt.Sprintf("Took %s of run %s off %s, which is at %s again.",
			text.Count(back.Commits, "commit"), done.Run, branchOrHead(back.Branch), back.After.Short())
		again += " --commit"
	}
	if done.Earlier > 0 {
		again = fmt.Sprintf("What you took of it before is still applied. To go further back: devtask apply --undo %s",
			done.Run)
	}
	return slices.Concat([]string{what}, done.Warnings, []string{again})
}

func refNames(refs []git.Ref) (names []string) {
	for _, ref := range refs {
		kind := "branch "
		if strings.HasPrefix(string(ref), "refs/tags/") {
			kind = "tag "
		}
		names = append(names, kind+ref.Short())
	}
	return names
}

// NotPassed goes before the question about applying a run that has not passed.
func NotPassed(run record.Run, checks []record.CheckResult) string {
	what := fmt.Sprintf("Run %s ended as %s", run.ID, run.Status)
	if run.Status == record.Pass {
		what = fmt.Sprintf("Run %s builds on work that did not pass", run.ID)
	}
	what += ", and has not passed verify."
	if marks := CheckMarks(theme.New(false, false), checks); marks != "" {
		what += " Checks of these files: " + marks + "."
	}
	return what + " A yes goes into the audit log."
}
