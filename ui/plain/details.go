package plain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/theme"
)

// Details are the lines of a verdict between its headline and its commands.
func Details(t theme.Theme, run record.Run, messages bool) []string {
	return details(t, run, form{messages: messages, isComplete: true})
}

func details(t theme.Theme, run record.Run, f form) []string {
	var lines []string
	add := func(style theme.Style, message string) {
		for line := range strings.Lines(text.SafeLines(message)) {
			line = strings.TrimSuffix(line, "\n")
			if style != nil {
				line = style(line)
			}
			lines = append(lines, "  "+line)
		}
	}
	add(t.Bad, cause(run))
	add(nil, compared(run))
	add(t.Warn, excluded(run))
	add(nil, kept(run))
	add(nil, inherited(run))
	list := text.List
	if f.messages {
		list = func(paths []string) string { return text.Safe(strings.Join(paths, ", ")) }
	}
	add(nil, madeRefs(run, list))
	add(nil, outputs(run, list))
	add(nil, replaced(run.Replaced))
	add(t.Warn, removed(run.Removed))
	// Which outputs can be applied depends on whose they were built on.
	if f.isComplete || run.Status == record.Pass && hasOutputsToApply(run) {
		add(nil, earlier(run))
	}
	if v := run.Verification; v != nil {
		const candidate = "The candidate is the tree %.7s, compared with %s (%s)."
		add(nil, fmt.Sprintf(candidate, v.Tree, v.Target, v.TargetCommit.Short()))
		add(t.Warn, waived(v.Checks))
	}
	carried := slices.ContainsFunc(run.Stages, func(s record.Stage) bool { return s.CarriedFrom != "" })
	if carried && run.Is(record.KindResume) {
		add(nil, fmt.Sprintf("Resumed %s, without repeating the stages that had passed there.", run.ResumeOf))
	}
	if len(run.Artifacts) > 0 {
		add(nil, fmt.Sprintf("Kept %s in %s", text.List(run.Artifacts), filepath.Join(run.Dir, "artifacts")))
	}
	if len(run.Ignored) > 0 {
		add(t.Warn, "Dropped ignored output: "+text.List(run.Ignored)+".")
	}
	if o := run.Outputs; o != nil && len(o.Kept) > 0 && run.Repeatable() {
		add(nil, fmt.Sprintf("Kept %s in %s", list(o.Kept), filepath.Join(run.Dir, "outputs")))
	}
	if f.messages {
		add(nil, strings.Join(run.Notices, "\n"))
		for _, warning := range run.Warnings {
			add(t.Warn, "Warning: "+warning)
		}
	}
	return lines
}

func cause(run record.Run) string {
	if run.Error != nil {
		return "Cause: " + strings.TrimSuffix(run.Error.Message, ".")
	}
	if culprit, _ := run.Culprit(); culprit.Reason != "" {
		return "Cause: " + culprit.Reason
	}
	return ""
}

// compared keeps a pass that was remembered by its sources from being read as one on this code.
func compared(run record.Run) string {
	if len(run.MemoSources) == 0 {
		return ""
	}
	return "Only these files were compared: " + text.List(run.MemoSources) + ". To run it anyway: --no-cache"
}

// hasNewOutputs reports whether this run itself made or deleted outputs.
func hasNewOutputs(run record.Run) bool {
	return run.Outputs != nil && len(run.Outputs.Made)+len(run.Outputs.Deleted) > 0
}

// earlier names the other tasks whose files the run had, since the user cannot see those.
func earlier(run record.Run) string {
	var names []string
	for _, e := range run.OfOtherTasks() {
		names = append(names, fmt.Sprintf("%s (run %s)", e.Task, e.ID))
	}
	if len(names) == 0 {
		return ""
	}
	return "It had the ignored files of " + text.List(names) + "."
}

// madeRefs names the branches and tags of a result.
func madeRefs(run record.Run, list func([]string) string) string {
	if !run.Result.HasRefs() {
		return ""
	}
	var names []string
	for _, ref := range run.Result.Refs {
		names = append(names, fmt.Sprintf("%s (%.7s)", refNames([]git.Ref{ref.Name})[0], ref.Object))
	}
	if run.IsDiscarded() {
		return "Discarded " + list(names) + "."
	}
	if run.Result.Applied {
		return "The task made " + list(names) + "."
	}
	return "The task made " + list(names) + ". An apply creates " + itOrThem(len(names)) + " in your repository."
}

// outputs says what a run did to ignored files, and whether the checkout has that.
func outputs(run record.Run, list func([]string) string) string {
	if run.Outputs == nil {
		return ""
	}
	var did []string
	var made, changed []string
	for _, path := range run.Outputs.Made {
		if replaced := run.Outputs.Replaces; replaced != nil && slices.Contains(replaced.Paths, path) {
			changed = append(changed, path)
		} else {
			made = append(made, path)
		}
	}
	if len(made) > 0 {
		did = append(did, "Made "+list(made)+".")
	}
	if len(changed) > 0 {
		did = append(did, "Changed "+list(changed)+".")
	}
	if deleted := run.Outputs.Deleted; len(deleted) > 0 {
		did = append(did, "Deleted "+list(deleted)+".")
	}
	switch applied := run.Outputs.Applied; {
	case len(did) == 0 && applied:
		return "Your checkout has the outputs."
	case len(did) == 0:
		return ""
	case applied:
		did = append(did, "Your checkout has this now.")
	case run.IsDiscarded():
		did = append(did, "This was discarded.")
	case run.Outputs.Lost != "":
		did = append(did, "Your checkout does not have this, and it was not kept: "+run.Outputs.Lost+".")
	case run.Status != record.Pass && len(run.Outputs.Made) > 0:
		did = append(did, "That is kept in "+filepath.Join(run.Dir, "outputs"))
	default:
		did = append(did, "Your checkout does not have this yet.")
	}
	return strings.Join(did, " ")
}

// inherited says that the result of an inspection or a follow-up builds on another.
func inherited(run record.Run) string {
	switch {
	case run.Origin == nil || !run.HasChanges():
		return ""
	case run.Origin.Passed:
		return fmt.Sprintf("The result also holds that of run %s.", cmp.Or(run.FollowUpOf, run.InspectOf))
	case run.FollowUpOf != "": // which may itself have passed, on work that did not
		return fmt.Sprintf("The result also holds that of run %s, with work that did not pass.", run.FollowUpOf)
	default:
		return fmt.Sprintf("The result also holds that of run %s, which did not pass.", run.InspectOf)
	}
}

func waived(checks []record.Check) string {
	var names []string
	for _, check := range checks {
		if check.Waived {
			names = append(names, check.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Waived in the config, and not run: " + text.List(names) + "."
}

func excluded(run record.Run) string {
	if run.Base == nil || run.Base.Excluded == nil {
		return ""
	}
	var parts []string
	if n := run.Base.Excluded.Commits; n > 0 {
		parts = append(parts, text.Count(n, "local commit"))
	}
	if n := run.Base.Excluded.Files; n > 0 {
		parts = append(parts, text.Count(n, "changed file"))
	}
	fact := "Not included: " + strings.Join(parts, ", ") + "."
	// A result or a follow-up is used as it is. Any other run may have been meant to check that work.
	if run.HasChanges() || run.Origin != nil || run.Status != record.Pass && run.Status != record.Fail {
		return fact
	}
	return fact + " To run on " + itOrThem(run.Base.Excluded.Commits+run.Base.Excluded.Files) + ": --from work"
}

func itOrThem(count int) string {
	if count == 1 {
		return "it"
	}
	return "them"
}

func kept(run record.Run) string {
	result := run.Result
	switch {
	case run.Worktree != "":
		return "The worktree is kept: " + run.Worktree
	case !run.HasChanges():
		return ""
	case result.Discarded:
		return "The result was discarded."
	}
	saved := "Saved " + text.Count(result.Files, "file")
	if result.Files == 0 {
		saved = "Saved the task's commits"
	}
	switch {
	case result.Branch != "":
		saved += " on " + result.Branch
	case result.Patch != "":
		saved += " in " + result.Patch
	default:
		saved += " as the commit " + result.Commit.Short()
	}
	if run.Call.Repo != "" {
		saved += ", for " + run.Call.Repo
	}
	if result.Pushed != "" {
		saved += ". Promoted: " + cmp.Or(result.PullRequest, result.Pushed)
	}
	if len(result.Left) > 0 {
		return saved + ". It is partly applied. Still to apply: " + text.List(result.Left) + "."
	}
	if result.CommittedTo != "" {
		return saved + ". It has been committed to " + result.CommittedTo + "."
	}
	if result.Applied {
		return saved + ". It has been applied."
	}
	return saved + ". Nothing was applied."
}
