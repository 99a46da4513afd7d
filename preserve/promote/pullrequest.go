package promote

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"devtask/internal/text"
	"devtask/preserve/promote/forge"
	"devtask/task/project"
	"devtask/task/record"
)

// maxCell keeps one long command from crowding the other checks out of the body.
const maxCell = 1000

// propose finds or opens the branch's pull request. If gh cannot be used, the report tells the user what to
// do.
func (p *Promotion) propose(ctx context.Context, evidence record.Run) error {
	done := &p.Report
	request, err := p.route.Propose(ctx, forge.Proposal{
		Branch: done.Branch, Commit: done.Commit, Target: done.Target,
		Title: p.Subject(),
		Body:  describeEvidence(p.Result, evidence),
	})
	if reason, ok := errors.AsType[*forge.UnavailableError](err); ok {
		into := strings.TrimPrefix(p.Target.Name, done.Remote+"/")
		done.Next = fmt.Sprintf("%v, so open a pull request from %s into %s yourself. "+
			"For the evidence: devtask show %s", reason, done.Branch, into, evidence.ID)
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s is pushed, but gh could not open the pull request: %w. "+
			"Fix that, then: devtask promote %s", done.Branch, err, p.ID)
	}
	p.found(request)
	return nil
}

func (p *Promotion) found(request forge.PullRequest) {
	p.Report.PullRequest = request.URL
	if request.State == forge.Merged {
		p.Report.Next = fmt.Sprintf("That pull request is merged. To drop the result here: devtask discard %s", p.ID)
	}
}

// describeEvidence is the body of a pull request. It holds no output of any
// stage, since that may hold secrets.
func describeEvidence(r project.Result, evidence record.Run) string {
	code := func(s string) string {
		return "`" + strings.NewReplacer("`", "'", "|", `\|`).Replace(forge.Shorten(text.Safe(s), maxCell)) + "`"
	}
	v := evidence.Verification
	var b strings.Builder
	fmt.Fprintf(&b, "The task %s made this change in devtask run `%s`, and run `%s` verified it.\n\n",
		code(r.Task), r.ID, evidence.ID)
	fmt.Fprintf(&b, "- Commit: `%s`\n- Target: %s at `%s`\n- Checked tree: `%s`",
		r.Commit, code(v.Target), v.TargetCommit, v.Tree)
	if v.Merged {
		b.WriteString(" (the commit merged with the target)")
	}
	fmt.Fprintf(&b, "\n- Plan: `%.16s`\n- Jailed: %t\n\n", v.Plan, evidence.Call.Jailed)
	b.WriteString("| Check | Result | Command | Why |\n|---|---|---|---|\n")
	for _, check := range v.Checks {
		if check.Waived {
			fmt.Fprintf(&b, "| %s | **waived** in the config | | %s |\n", code(check.Name), code(check.Reason))
		}
		for _, s := range evidence.Stages {
			if check.Covers(s.Name) {
				fmt.Fprintf(&b, "| %s | %s in %s | %s | %s |\n",
					code(s.Name), s.Status, text.Duration(s.Duration.Duration()), code(s.Command), code(check.Reason))
			}
		}
	}
	return b.String()
}
