package plain

import (
	"fmt"
	"slices"
	"strings"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/theme"
)

// CheckMarks names the checks of a run's present files, as in "✓ lint ✗ test". It leaves out the outdated ones.
func CheckMarks(t theme.Theme, checks []record.CheckResult) string {
	var marks []string
	for _, check := range checks {
		if check.Current {
			marks = append(marks, t.Mark(check.Status)+" "+check.Task)
		}
	}
	return strings.Join(marks, " ")
}

// CheckLines has a line for each check of a run. An outdated one gets no mark.
func CheckLines(t theme.Theme, checks []record.CheckResult) (lines []string) {
	for _, check := range checks {
		mark, state := t.Mark(check.Status), statusWords(check.Status)
		if !check.Current {
			mark, state = t.Mark(record.Skipped), "is outdated"
		}
		line := fmt.Sprintf("  %s %s %s %s", mark, check.Task, state, t.Dim("(check "+string(check.Run)+")"))
		if !check.Current && check.Status != record.Running {
			line += t.Dim(": devtask retry " + string(check.Run))
		}
		lines = append(lines, line)
	}
	return lines
}

func statusWords(status record.Status) string {
	if status == record.Running {
		return "is running"
	}
	for _, end := range tallied {
		if end.status == status {
			return end.word
		}
	}
	return string(status)
}

// ConflictLines says in which files a run's changes would not merge into HEAD, if any.
func ConflictLines(t theme.Theme, run record.Run, files []string) []string {
	if len(files) == 0 {
		return nil
	}
	return []string{
		"  " + t.Warn("It conflicts with your branch in "+text.List(files)+"."),
		"  " + t.Dim(fmt.Sprintf("To resolve that in a shell: devtask exec --after %s --from HEAD --interactive -- sh",
			run.ID)),
	}
}

// followedRuns has a line for each run of a call that follows several, since their tasks are the same.
func followedRuns(t theme.Theme, runs []record.Run) (lines []string) {
	if !slices.ContainsFunc(runs, func(run record.Run) bool { return run.FollowUpOf != runs[0].FollowUpOf }) {
		return nil
	}
	for _, run := range runs {
		followed := string(run.FollowUpOf)
		if run.IsCheck() && run.Checked.Name != "" {
			followed += " (" + text.Safe(run.Checked.Name) + ")"
		}
		lines = append(lines, fmt.Sprintf("  %s %s %s on %s %s", t.Mark(run.Status), text.Safe(run.Called()),
			statusWords(run.Status), followed, t.Dim("run "+string(run.ID))))
	}
	return lines
}
