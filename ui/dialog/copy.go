package dialog

import (
	"devtask/task/record"
	"devtask/ui/screen"
)

// Copy asks what to copy: a run's id, its branch, or something that a page adds.
func Copy(run record.Run, more screen.Bindings) screen.Intent {
	var answers screen.Bindings
	id := string(run.ID)
	answers.Offer(true, "i y", "the id, "+id, "id", screen.Copy{What: "the id", Text: id})
	if r := run.Result; r != nil && !r.Discarded {
		answers.Offer(r.Branch != "", "b", "the branch, "+r.Branch, "branch",
			screen.Copy{What: "the branch", Text: r.Branch})
		answers.Offer(r.Patch != "", "p", "the path of the patch", "patch",
			screen.Copy{What: "the path", Text: r.Patch})
	}
	return screen.Open{Dialog: &Question{Heading: "Copy", Answers: append(answers, more...)}}
}
