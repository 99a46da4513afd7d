package plain

import (
	"regexp"
	"slices"
	"strings"

	"devtask/task/record"
)

// mostCommands is how many commands a verdict offers, with those in its sentences and in the run's notices.
const mostCommands = 3

// nextCommands chooses what to offer after a run, the likeliest first.
func nextCommands(run record.Run, sawOutput bool) []string {
	if run.Worktree != "" {
		return []string{"Fix the cause, then: devtask sweep"}
	}
	if run.Dir == "" {
		return nil
	}
	sentences := slices.Concat([]string{cause(run), compared(run), excluded(run)}, run.Notices, run.Warnings)
	said := strings.Join(sentences, "\n")
	next := slices.DeleteFunc(candidates(run, sawOutput), func(command string) bool {
		return regexp.MustCompile(`(?m)` + regexp.QuoteMeta(command) + `($|[.,;])`).MatchString(said)
	})
	// A sentence offers a command or a flag after a colon, or as "run with FLAG".
	offered := regexp.MustCompile(`(: |run with |work with )(devtask [a-z]|--?[a-z])`).FindAllString(said, mostCommands)
	return next[:min(len(next), mostCommands-len(offered))]
}

// offers collects the commands for one run.
type offers struct {
	id       record.ID
	commands []string
}

func (o *offers) add(when bool, command string, flags ...string) {
	if when {
		o.commands = append(o.commands, strings.Join(append([]string{"devtask", command, string(o.id)}, flags...), " "))
	}
}

func candidates(run record.Run, sawOutput bool) []string {
	o := offers{id: run.ID}
	open := run.HasChanges() && !run.Result.Discarded && !run.Result.Applied
	ran := slices.ContainsFunc(run.AllStages(), func(s record.Stage) bool { return s.Log != "" })
	unread := ran && !sawOutput
	switch {
	case run.Status == record.Running:
		o.add(len(waitingStages(run)) > 0, "runs attach")
		o.add(true, "logs", "--follow")
	case run.Status == record.Pass && run.Is(record.KindVerify):
		o.id = run.Verification.Of
		o.add(run.Verification.Promotable, "apply", "--commit")
		o.add(run.Verification.Promotable, "promote")
	case open && run.BrokeGuard():
		o.add(true, "diff")
		o.add(run.Repeatable() && run.Error != nil && run.Error.Code == record.CodeOutOfScope, "retry", "--only GLOB")
		o.add(true, "discard")
	case run.Status == record.Pass || run.Passed():
		o.afterPass(run, open)
	case !open:
		// A snapshot that failed needs an edit, which a resumed run would not have.
		needsEdit := run.Status == record.Fail && run.Base != nil && run.Base.Snapshot
		o.add(unread, "logs")
		o.add(ran && run.Resumable() && run.Checkpoint != nil && !needsEdit, "resume")
	case run.Call.IsInteractive():
		o.add(true, "diff")
		o.add(true, "apply", applyFlags(run)...)
		o.add(run.Resumable(), "resume")
	case isFixer(run):
		o.add(true, "apply")
		o.add(true, "diff")
		o.add(unread, "logs")
	default:
		o.add(unread, "logs")
		o.add(true, "diff")
		o.add(ran && run.Resumable(), "resume")
		o.add(true, "inspect")
	}
	return o.commands
}

func (o *offers) afterPass(run record.Run, open bool) {
	hasOutputs := hasOutputsToApply(run)
	// Outputs that were built on those of other tasks are not applied by themselves.
	isOwn := len(run.OfOtherTasks()) == 0
	needsOutputs := hasOutputs && isOwn && run.Base.Mirror && run.Passed()
	hasRefs := run.Result.HasRefs() && !run.Result.Discarded && !run.Result.Applied
	// What --apply has left of a result, no other apply brings.
	isBeyondApply := open && run.Error != nil && len(run.Result.Left) > 0
	o.add(open, "diff")
	o.add((open || hasRefs) && !needsOutputs && !isBeyondApply, "apply", applyFlags(run)...)
	o.add(hasOutputs && run.Passed() && isOwn, "apply", "--outputs")
	o.add(hasOutputs && run.Passed() && !isOwn && !open, "retry", "--apply")
	o.add(run.IsApplied(), "apply", "--undo")
}

// applyFlags makes commits of an agent's work, unless that is built on the user's uncommitted files.
func applyFlags(run record.Run) []string {
	if run.Call.IsInteractive() && run.HasChanges() && run.Repeatable() && !run.Base.Snapshot {
		return []string{"--commit"}
	}
	return nil
}

func hasOutputsToApply(run record.Run) bool {
	return hasNewOutputs(run) && !run.Outputs.Applied && run.Outputs.Lost == "" && !run.IsDiscarded()
}

// isFixer reports whether a task with changes ran to its end, and its only command then reported a problem, as
// eslint --fix does. A shell keeps the codes from 126 up for a command that could not start or was killed.
func isFixer(run record.Run) bool {
	if run.Status != record.Fail || run.Error != nil || len(run.Stages) != 1 || !run.Repeatable() {
		return false
	}
	s := run.Stages[0]
	return s.Status == record.Fail && s.ExitCode != nil && *s.ExitCode < 126
}
