// Package plain words what devtask has to say, and prints a call as lines. The
// full-screen interface borrows its sentences, so that the two never disagree.
package plain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/theme"
)

// Where names the code that a run is on.
func Where(run record.Run) string {
	switch base := run.Base; {
	case !run.Isolated:
		return "IN PLACE"
	case base == nil:
		return ""
	case base.Commit == "":
		return "on " + text.Safe(base.Ref)
	case base.Subject != "":
		return fmt.Sprintf("on %s (%s)", base.Commit.Short(), ansi.Truncate(text.Safe(base.Subject), 32, "…"))
	default:
		return fmt.Sprintf("on %s (%s)", text.Safe(base.Ref), base.Commit.Short())
	}
}

// Headline says in one line how a run ended.
func Headline(t theme.Theme, run record.Run) string {
	took := text.Duration(run.Duration.Duration())
	culprit, blamed := run.Culprit()
	at := ""
	if blamed && (len(run.AllStages()) > 1 || culprit.Name != run.Task) {
		at = " at " + text.Safe(culprit.Name)
	}
	var what string
	switch run.Status {
	case record.Pass:
		if what = "passed in " + took; run.MemoOf != "" {
			what = fmt.Sprintf("passed, as remembered from run %s", run.MemoOf)
		}
	case record.Fail:
		if blamed && culprit.ExitCode != nil {
			at += fmt.Sprintf(" (exit %d)", *culprit.ExitCode)
		}
		what = "failed" + at + " after " + took
	case record.Timeout:
		what = fmt.Sprintf("timed out%s (limit %s) after %s", at, text.Duration(culprit.Timeout.Duration()), took)
	case record.Interrupted:
		if what = "was interrupted" + at + " after " + took; run.Dir == "" {
			what = "was not started"
		}
	case record.Halted:
		what = "halted after " + took
	case record.Orphaned:
		what = "was orphaned" + at
	case record.Running:
		what = "is running"
	default:
		if what = "could not run"; run.Worktree != "" {
			what = "is NOT SAVED"
		}
	}
	line := t.Mark(run.Status) + " " + t.Bold(text.Safe(run.Task)) + " " + t.For(run.Status)(what)
	if where := Where(run); where != "" {
		line += ", " + where
	}
	return line
}

// Verdict says what happened, what was kept and what to type next. With
// messages it repeats the notices and warnings of the run.
func Verdict(t theme.Theme, run record.Run, messages bool) []string {
	lines := append([]string{Headline(t, run)}, Details(t, run, messages)...)
	const room = 76
	for next := nextCommands(run); len(next) > 0; {
		n := len(next)
		for n > 1 && len([]rune(strings.Join(next[:n], " · "))) > room {
			n--
		}
		lines, next = append(lines, "  "+t.Dim(strings.Join(next[:n], " · "))), next[n:]
	}
	return lines
}

// Details are the lines of a verdict between its headline and its commands.
func Details(t theme.Theme, run record.Run, messages bool) []string {
	var lines []string
	add := func(style theme.Style, message string) {
		for line := range strings.Lines(text.SafeLines(message)) {
			if line = strings.TrimSuffix(line, "\n"); style != nil {
				line = style(line)
			}
			lines = append(lines, "  "+line)
		}
	}
	if culprit, _ := run.Culprit(); run.Error != nil {
		add(t.Bad, "Cause: "+strings.TrimSuffix(run.Error.Message, "."))
	} else if culprit.Reason != "" {
		add(t.Bad, "Cause: "+culprit.Reason)
	}
	add(t.Warn, excluded(run))
	add(nil, kept(run))
	if run.Origin != nil && run.HasChanges() {
		add(nil, fmt.Sprintf("The result also holds that of run %s%s.", run.InspectOf, map[bool]string{false: ", which did not pass"}[run.Origin.Passed]))
	}
	if v := run.Verification; v != nil {
		add(nil, fmt.Sprintf("The candidate is the tree %.7s, compared with %s (%s).", v.Tree, v.Target, v.TargetCommit.Short()))
		var waived []string
		for _, check := range v.Checks {
			if check.Waived {
				waived = append(waived, check.Name)
			}
		}
		if len(waived) > 0 {
			add(t.Warn, "Waived in the config, and not run: "+text.List(waived)+".")
		}
	}
	if i := slices.IndexFunc(run.Stages, func(s record.Stage) bool { return s.CarriedFrom != "" }); i >= 0 && run.ResumeOf != "" {
		add(nil, fmt.Sprintf("Resumed %s, without repeating the stages that had passed there.", run.ResumeOf))
	}
	if len(run.Artifacts) > 0 {
		add(nil, fmt.Sprintf("Kept %s in %s", text.List(run.Artifacts), filepath.Join(run.Dir, "artifacts")))
	}
	if len(run.Ignored) > 0 && run.Repeatable() {
		first, _ := filepath.Rel(run.Call.Folder, run.Ignored[0])
		add(t.Warn, fmt.Sprintf("Dropped ignored output: %s. To keep it: --artifact %s", text.List(run.Ignored), text.Quote(first)))
	}
	if messages {
		add(nil, strings.Join(run.Notices, "\n"))
		for _, warning := range run.Warnings {
			add(t.Warn, "Warning: "+warning)
		}
	}
	return lines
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
	them := "them"
	if run.Base.Excluded.Commits+run.Base.Excluded.Files == 1 {
		them = "it"
	}
	return "Not included: " + strings.Join(parts, ", ") + ". To run on " + them + ": --from work"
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
		saved += fmt.Sprintf(" as the commit %s (%s)", result.Commit.Short(), result.Ref)
	}
	if run.Call.Repo != "" {
		saved += ", for " + run.Call.Repo
	}
	if result.Pushed != "" {
		saved += ". Promoted: " + cmp.Or(result.PullRequest, result.Pushed)
	}
	if result.Applied {
		return saved + ". It has been applied."
	}
	if len(run.Warnings) > 0 { // one of them may say otherwise
		return saved
	}
	return saved + ". Your checkout was not touched."
}

// nextCommands never proposes the checkout for work that did not pass.
func nextCommands(run record.Run) []string {
	var next []string
	add := func(when bool, command, rest string) {
		if when && run.Dir != "" {
			next = append(next, strings.TrimSpace(fmt.Sprintf("devtask %s %s %s", command, run.ID, rest)))
		}
	}
	open := run.HasChanges() && !run.Result.Discarded && !run.Result.Applied
	ran := slices.ContainsFunc(run.AllStages(), func(s record.Stage) bool { return s.Log != "" })
	switch {
	case run.Worktree != "":
		return []string{"Mend the cause, then: devtask sweep"}
	case run.Status == record.Running:
		add(true, "logs", "--follow")
	case run.Status == record.Pass && run.Verification != nil:
		if run.Verification.Promotable {
			next = append(next, "devtask promote "+string(run.Verification.Of))
		}
	case run.Status == record.Pass:
		add(open, "diff", "")
		add(open && run.Passed(), "apply", "")
	default:
		add(ran, "logs", "")
		add(open, "diff", "")
		add(ran && run.Resumable() && (run.Checkpoint != nil || open), "resume", "")
		add(open, "inspect", "")
		add(open, "discard", "")
		add(open && run.Repeatable(), "retry", "--only GLOB")
	}
	return next
}

// Summary concludes a call with several runs. For --each it names the first
// commit that fails.
func Summary(t theme.Theme, runs []record.Run) []string {
	if len(runs) < 2 && !IsEach(runs) {
		return nil
	}
	var parts []string
	for _, status := range []record.Status{record.Pass, record.Fail, record.Timeout, record.Error, record.Halted, record.Interrupted} {
		count := 0
		for _, run := range runs {
			if run.Status == status {
				count++
			}
		}
		if word := map[record.Status]string{record.Pass: "passed", record.Fail: "failed", record.Timeout: "timed out", record.Error: "could not run"}[status]; count > 0 {
			parts = append(parts, t.For(status)(fmt.Sprintf("%d %s", count, cmp.Or(word, string(status)))))
		}
	}
	lines := []string{fmt.Sprintf("%s: %s", text.Count(len(runs), "run"), strings.Join(parts, ", "))}
	first := slices.IndexFunc(runs, func(run record.Run) bool { return run.Status != record.Pass && run.Status != record.Interrupted })
	if first >= 0 && IsEach(runs) {
		run, doubt := runs[first], ""
		if slices.ContainsFunc(runs[:first], func(r record.Run) bool { return r.Status != record.Pass }) {
			doubt = "; some before it were not checked"
		}
		lines = append(lines, fmt.Sprintf("The first commit that fails is %s (%s), in %s%s. To see why: devtask logs %s",
			t.Bold(run.Base.Commit.Short()), text.Safe(run.Base.Subject), text.Safe(run.Task), doubt, run.ID))
	}
	return lines
}

// IsEach reports whether runs are those of --each.
func IsEach(runs []record.Run) bool {
	return len(runs) > 0 && runs[0].Base != nil && runs[0].Base.Subject != "" && runs[0].ResumeOf == ""
}

// StageLine says how a stage stands.
func StageLine(t theme.Theme, name string, s record.Stage) string {
	detail := text.Duration(s.Duration.Duration())
	switch {
	case s.CarriedFrom != "":
		detail = "passed in run " + string(s.CarriedFrom)
	case s.Status == record.Pass && s.Service:
		detail = "ready in " + detail
	case s.Status == record.Pass:
	case s.Status == record.Skipped || s.Status == record.Pending || s.Status == record.Running || s.ExitCode == nil && s.Duration == 0:
		detail = string(s.Status)
	case s.Status == record.Fail && s.ExitCode != nil:
		detail = fmt.Sprintf("failed (exit %d) after %s", *s.ExitCode, detail)
	default:
		detail = fmt.Sprintf("%s after %s", s.Status, detail)
	}
	if s.Reason != "" {
		detail += ": " + s.Reason
	}
	return t.Mark(s.Status) + " " + text.Safe(name) + " " + t.Dim(text.Safe(detail))
}
