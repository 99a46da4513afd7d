package screen

import "devtask/task/record"

// LiveBindings are the keys for the files of a live run, on whichever page shows it.
func LiveBindings(run record.Run) (b Bindings) {
	hasWork := run.Isolated && run.Repeatable() && !run.IsCheck()
	b.Offer(run.Isolated && run.Runner == "", "i", "open a shell in its worktree", "shell",
		Act{Verb: Inspect, Run: run})
	b.Offer(hasWork, "a", "stop it, then apply its work", "apply", Act{Verb: ApplyAll, Run: run})
	b.Offer(hasWork, "C", "stop it, then commit its work", "commit", Act{Verb: Commit, Run: run})
	return b
}

// SendBinding is the key for a failed check, on the page of that check or of the run that it checked.
func SendBinding(run record.Run, hasFailure bool) (b Bindings) {
	b.Offer(hasFailure, "S", "send the failed check's output to the task, as a prompt", "send",
		Act{Verb: SendFailure, Run: run})
	return b
}
