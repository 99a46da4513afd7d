// Package plain formats devtask's messages, and prints a call line by line. The
// full-screen interface uses the same messages.
package plain

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/theme"
)

// Where names the code that a run is on, and its runner.
func Where(run record.Run) string {
	if run.Runner == "" {
		return codeOf(run)
	}
	return strings.TrimSpace(codeOf(run) + " at runner " + text.Safe(run.Runner))
}

func codeOf(run record.Run) string {
	switch base := run.Base; {
	case !run.Isolated:
		return "IN PLACE"
	case base == nil:
		return ""
	case base.Saves > 0:
		return "on a hot mirror of your work, with " + text.Count(base.Saves, "file") + " saved meanwhile"
	case base.Hot:
		return "on a hot mirror of your work"
	case base.Commit == "":
		return "on " + text.Safe(base.Ref)
	case run.IsCheck() && run.Checked.Name != "" && run.Status != record.Running: // a live one may yet change files
		name := ansi.Truncate(text.Safe(run.Checked.Name), 32, "…")
		return fmt.Sprintf("on %s, \"%s\" (%s)", text.Safe(base.Ref), name, base.Commit.Short())
	case base.Subject != "":
		return fmt.Sprintf("on %s (%s)", base.Commit.Short(), ansi.Truncate(text.Safe(base.Subject), 32, "…"))
	default:
		return fmt.Sprintf("on %s (%s)", text.Safe(base.Ref), base.Commit.Short())
	}
}

// Headline says in one line how a run ended.
func Headline(t theme.Theme, run record.Run) string {
	line := t.Mark(run.Status) + " " + t.Bold(text.Safe(run.Called())) + " " + t.For(run.Status)(ending(run))
	if run.IsEdit() && run.Status == record.Pass {
		line = t.EditMark() + " " + t.Bold(text.Safe(run.Called())) + " was saved"
	}
	if where := Where(run); where != "" {
		line += ", " + where
	}
	return line
}

// ending is what a headline says of the task.
func ending(run record.Run) string {
	took := text.Duration(run.Duration.Duration())
	culprit, blamed := run.Culprit()
	at := ""
	if blamed && (len(run.AllStages()) > 1 || culprit.Name != run.Task) {
		at = " at " + text.Safe(culprit.Name)
	}
	switch run.Status {
	case record.Pass:
		if run.MemoOf != "" {
			return fmt.Sprintf("passed, as remembered from run %s", run.MemoOf)
		}
		return "passed in " + took
	case record.Fail:
		if blamed && culprit.ExitCode != nil {
			at += fmt.Sprintf(" (exit %d)", *culprit.ExitCode)
		}
		return "failed" + at + " after " + took
	case record.Timeout:
		return fmt.Sprintf("timed out%s (limit %s) after %s", at, text.Duration(culprit.Timeout.Duration()), took)
	case record.Interrupted:
		if run.Dir == "" {
			return "was not started"
		}
		return "was interrupted" + at + " after " + took
	case record.Halted:
		return "halted after " + took
	case record.Orphaned:
		return "was orphaned" + at
	case record.Running:
		if waiting := waitingStages(run); len(waiting) > 0 {
			return "is waiting for input at " + text.List(waiting)
		}
		return "is running"
	default:
		if run.Worktree != "" {
			return "is NOT SAVED"
		}
		return "could not run"
	}
}

func waitingStages(run record.Run) (names []string) {
	for _, s := range run.AllStages() {
		if s.Waiting && s.Status == record.Running {
			names = append(names, s.Name)
		}
	}
	return names
}

// Verdict says what happened, what was kept and what to type next. With messages it repeats the notices and
// warnings of the run, for a reader who has not seen its output.
func Verdict(t theme.Theme, run record.Run, messages bool) []string {
	return verdict(t, run, form{messages: messages, sawOutput: !messages})
}

// Record is a verdict that leaves out no fact.
func Record(t theme.Theme, run record.Run) []string {
	return verdict(t, run, form{messages: true, isComplete: true})
}

// form says what the reader of a verdict has seen and asked for.
type form struct {
	// messages repeats the notices and the warnings, and isComplete adds the facts that call for no action.
	messages, isComplete bool
	// sawOutput is set when the run's output is just above.
	sawOutput bool
}

func verdict(t theme.Theme, run record.Run, f form) []string {
	lines := append([]string{Headline(t, run)}, details(t, run, f)...)
	const room = 76
	for next := nextCommands(run, f.sawOutput); len(next) > 0; {
		n := len(next)
		for n > 1 && len([]rune(strings.Join(next[:n], " · "))) > room {
			n--
		}
		lines = append(lines, "  "+t.Dim(strings.Join(next[:n], " · ")))
		next = next[n:]
	}
	return lines
}

// StageLine says how a stage stands.
func StageLine(t theme.Theme, name string, s record.Stage) string {
	detail := text.Duration(s.Duration.Duration())
	neverRan := s.ExitCode == nil && s.Duration == 0
	switch {
	case s.CarriedFrom != "":
		detail = "passed in run " + string(s.CarriedFrom)
	case s.Status == record.Running && s.Waiting:
		detail = "waiting"
	case s.Status == record.Pass && s.Service:
		detail = "ready in " + detail
	case s.Status == record.Pass:
	case s.Status == record.Skipped || s.Status == record.Pending || s.Status == record.Running || neverRan:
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

// Command spells a command for a run so that no task of the project hides it.
func Command(e *task.Engine, name string, id record.ID) string {
	if _, err := e.Config.Task(name); err == nil {
		name = "runs " + name
	}
	return "devtask " + name + " " + string(id)
}
