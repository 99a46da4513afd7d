package history

import (
	"slices"

	"devtask/internal/git"
	"devtask/task/record"
)

// IsCheck is described at record.Run.IsCheck.
func (s Summary) IsCheck() bool { return s.Checked.Run != "" }

// LatestChecks picks one check for each task among those of a run: the latest of the tree present, or else the
// latest. Other arguments or another directory make another task, so that a pass of one test does not hide the
// failure of all.
func LatestChecks(newestFirst []Summary, present git.Tree) (results []record.CheckResult) {
	var picked []Summary
	for _, check := range newestFirst {
		title := record.Run{Task: check.Task, Call: check.call(), Checked: &check.Checked}.CheckTitle()
		result := record.CheckResult{
			Task: title, Run: check.ID, Status: check.Status, Current: check.Checked.Tree == present,
		}
		switch i := slices.IndexFunc(picked, check.isSameTask); {
		case i < 0:
			picked, results = append(picked, check), append(results, result)
		case result.Current && !results[i].Current:
			results[i] = result
		}
	}
	return results
}

func (s Summary) isSameTask(other Summary) bool {
	other.Name = s.Name
	return s.isSameCall(other) && s.Checked.Dir == other.Checked.Dir
}
