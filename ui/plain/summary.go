package plain

import (
	"fmt"
	"slices"
	"strings"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/theme"
)

// Summary concludes a call with several runs. For --each it names the first
// commit that fails.
func Summary(t theme.Theme, runs []record.Run) []string {
	if len(runs) < 2 && !IsEach(runs) {
		return nil
	}
	lines := []string{text.Count(len(runs), "run") + ": " + Tally(t, runs)}
	lines = append(lines, followedRuns(t, runs)...)
	if slices.ContainsFunc(runs, func(run record.Run) bool { return len(run.MemoSources) > 0 }) {
		lines = append(lines, "For some passes only the task's memo.sources were compared, and nothing ran.")
	}
	first := slices.IndexFunc(runs, func(run record.Run) bool {
		isRunnersFault := run.Error != nil &&
			(run.Error.Code == record.CodeRunnerFailed || run.Error.Code == record.CodeConnectionLost)
		return run.Status != record.Pass && run.Status != record.Interrupted && !isRunnersFault
	})
	if first < 0 || !IsEach(runs) {
		return lines
	}
	doubt := ""
	if slices.ContainsFunc(runs[:first], func(r record.Run) bool { return r.Status != record.Pass }) {
		doubt = "; some before it were not checked"
	}
	run := runs[first]
	return append(lines, fmt.Sprintf("The first commit that fails is %s (%s), in %s%s. To see why: devtask logs %s",
		t.Bold(run.Base.Commit.Short()), text.Safe(run.Base.Subject), text.Safe(run.Task), doubt, run.ID))
}

// tallied are the ways in which a run can end, in the order in which they are listed.
var tallied = []struct {
	status record.Status
	word   string
}{
	{record.Pass, "passed"},
	{record.Fail, "failed"},
	{record.Timeout, "timed out"},
	{record.Error, "could not run"},
	{record.Halted, "halted"},
	{record.Interrupted, "interrupted"},
	{record.Skipped, "not started"},
}

// Tally counts runs by how they ended, as in "2 passed, 1 failed".
func Tally(t theme.Theme, runs []record.Run) string {
	counts := map[record.Status]int{}
	for _, run := range runs {
		if run.Status == record.Interrupted && run.Dir == "" {
			run.Status = record.Skipped
		}
		counts[run.Status]++
	}
	var parts []string
	for _, end := range tallied {
		if count := counts[end.status]; count > 0 {
			parts = append(parts, t.For(end.status)(fmt.Sprintf("%d %s", count, end.word)))
		}
	}
	return strings.Join(parts, ", ")
}

// IsEach reports whether runs are those of --each.
func IsEach(runs []record.Run) bool {
	return len(runs) > 0 && runs[0].Is(record.KindEach)
}
