package plain

import (
	"fmt"
	"slices"

	"devtask/internal/text"
	"devtask/preserve/apply"
	"devtask/task/record"
)

// ChecksFirst is part of the question about a commit that the verify policy checks.
const ChecksFirst = "Your verify checks run first, and nothing is committed unless they pass."

// commitQuestion says what applying a run as commits would do.
func commitQuestion(run record.Run, wanted apply.Selection) string {
	how := "with the task's own commits"
	if wanted.Squash {
		how = "as one commit"
	}
	question := fmt.Sprintf("It commits the result of run %s of %s (%s) to your current branch, %s. "+
		"Your staged and unstaged work stays uncommitted.", run.ID, text.Safe(run.Task), run.Status, how)
	if wanted.ChecksFirst {
		question += " " + ChecksFirst
	}
	if wanted.Outputs && run.Outputs.CanBeApplied() {
		question += " It also writes or deletes " + text.Count(run.Outputs.Files, "ignored file") + "."
	}
	return question
}

func branchOrHead(branch string) string {
	if branch == "" {
		return "your detached HEAD"
	}
	return text.Safe(branch)
}

// committed reports an apply that was asked for commits.
func committed(done apply.Report) []string {
	const mostListed = 10
	c := done.Committed
	lines := []string{fmt.Sprintf("Committed run %s to %s, as %s:",
		done.Run, branchOrHead(c.Branch), text.Count(len(c.Commits), "commit"))}
	for _, commit := range c.Commits[:min(len(c.Commits), mostListed)] {
		lines = append(lines, "  "+commit.Commit.Short()+" "+text.Safe(commit.Subject))
	}
	if more := len(c.Commits) - mostListed; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	if len(c.Commits) == 0 {
		lines = []string{fmt.Sprintf("Nothing was committed, because run %s has nothing to add to %s.",
			done.Run, branchOrHead(c.Branch))}
	} else if c.Dropped > 0 {
		lines = append(lines, fmt.Sprintf("Left out %s that would be empty.", text.Count(c.Dropped, "commit")))
	}
	if c.Verification != "" {
		lines = append(lines, fmt.Sprintf("Run %s verified it.", c.Verification))
	}
	lines = slices.Concat(lines, leftToDo(done), done.Warnings)
	if done.Undo != "" {
		lines = append(lines, "To go back:", "  "+text.Safe(done.Undo))
	}
	return lines
}
