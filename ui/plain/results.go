package plain

import (
	"fmt"
	"strings"
	"time"

	"devtask/internal/text"
	"devtask/preserve/promote"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/theme"
)

// Discarded reports a discard.
func Discarded(done task.Discarded) []string {
	what := "the result of run " + string(done.Run)
	if done.Branch != "" {
		what = done.Branch
	}
	var lines []string
	if done.Recover != "" {
		lines = []string{
			fmt.Sprintf("Discarded %s. Until the run leaves the history, this gets it back:", what),
			"  " + text.Safe(done.Recover),
		}
	}
	if done.OnRunner != "" {
		lines = append(lines, text.Safe(done.OnRunner))
	}
	return lines
}

// Promoted reports a promotion.
func Promoted(done promote.Report) []string {
	var lines []string
	where := fmt.Sprintf("%s/%s", done.Remote, done.Branch)
	commit := done.Commit.Short()
	switch {
	case done.Pushed:
		lines = append(lines, fmt.Sprintf("Pushed %s to %s. Run %s verified it.", commit, where, done.Verification))
	case done.Verification != "":
		lines = append(lines, fmt.Sprintf("%s is already at %s. Run %s verified it.", where, commit, done.Verification))
	}
	if done.PullRequest != "" {
		lines = append(lines, "Pull request: "+text.Safe(done.PullRequest))
	}
	if done.Next != "" {
		lines = append(lines, done.Next)
	}
	return lines
}

// DiffLine styles one line of a diff, and escapes its control characters.
func DiffLine(t theme.Theme, line string) string {
	line = text.SafeLines(line)
	switch {
	case strings.HasPrefix(line, "diff --git "):
		return t.Bold(line)
	case strings.HasPrefix(line, "+"):
		return t.Good(line)
	case strings.HasPrefix(line, "-"):
		return t.Bad(line)
	case strings.HasPrefix(line, "@@"):
		return t.Accent(line)
	case strings.HasPrefix(line, "index "):
		return t.Dim(line)
	default:
		return line
	}
}

// Took says how long a run has taken. Nobody knows that of an orphan.
func Took(status record.Status, started time.Time, took record.Millis) string {
	switch status {
	case record.Running:
		return text.Duration(time.Since(started))
	case record.Orphaned:
		return "?"
	default:
		return text.Duration(took.Duration())
	}
}

// Outcome says in a few words what became of a result.
func Outcome(result record.Result, has bool) string {
	switch {
	case !has:
		return ""
	case result.Discarded:
		return "discarded"
	case result.Pushed != "":
		return "promoted"
	case result.CommittedTo != "":
		return "committed"
	case result.Applied:
		return "applied"
	case len(result.Left) > 0:
		return "partly applied"
	case result.Branch != "":
		return result.Branch
	case result.Patch != "":
		return "patch of " + text.Count(result.Files, "file")
	default:
		return "kept"
	}
}
