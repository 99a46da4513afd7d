package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/dialog"
	"devtask/ui/look"
	"devtask/ui/plain"
	"devtask/ui/screen"
	"devtask/ui/theme"
)

// header is the lines above the files, three at most: how the run ended, what is known of its result, and what
// most needs saying besides. The key m shows the rest.
func (p *Page) header(c screen.Canvas, width int) []string {
	if p.isComparison() {
		return slices.Concat([]string{" " + p.heading(c)}, p.details(c)[:2])
	}
	first := " " + p.heading(c)
	if where := c.Dim(", " + plain.Where(p.run().Run)); ansi.StringWidth(first+where) < width {
		first += where
	}
	lines := []string{first}
	// What does not fit on the second line goes before the notes on the third.
	fitting, rest := p.badges(c), p.notes(c)
	dot := c.Dim(" · ")
	for len(fitting) > 1 && ansi.StringWidth(strings.Join(fitting, dot)) >= width {
		fitting, rest = fitting[:len(fitting)-1], slices.Concat(fitting[len(fitting)-1:], rest)
	}
	if len(fitting) > 0 {
		lines = append(lines, " "+strings.Join(fitting, dot))
	}
	if len(rest) > 0 {
		lines = append(lines, look.AlignEnds(" "+strings.Join(rest, dot), c.Hints("m", "more"), width))
	}
	return lines
}

// heading is the verdict up to its comma.
func (p *Page) heading(c screen.Canvas) string {
	if p.isComparison() {
		return c.Bold("Comparison")
	}
	run := p.run().Run
	return strings.TrimSuffix(plain.Headline(c.Theme, run), ", "+plain.Where(run))
}

// notes are what the diff does not show, the most important first.
func (p *Page) notes(c screen.Canvas) (notes []string) {
	run := p.run()
	add := func(style theme.Style, messages ...string) {
		for _, message := range messages {
			notes = append(notes, style(text.Safe(text.FirstLine(screen.InKeys(message)))))
		}
	}
	if run.Error != nil {
		add(c.Bad, run.Error.Message)
	} else if culprit, _ := run.Culprit(); culprit.Reason != "" {
		add(c.Bad, culprit.Reason)
	}
	if run.IsDiscarded() {
		add(c.Warn, "The result was discarded.")
	}
	add(c.Warn, slices.Concat(run.Warnings, p.set.Notices)...)
	if run.Status == record.Pass && !run.Passed() {
		add(c.Warn, "It builds on work that did not pass.")
	}
	if commits := p.set.Commits; len(commits) > 0 {
		var subjects []string
		for _, commit := range commits {
			subjects = append(subjects, text.Safe(commit.Subject))
		}
		notes = append(notes, c.Warn(text.Count(len(commits), "commit")+": ")+strings.Join(subjects, c.Dim(" · ")))
	}
	if run.Outputs != nil && len(run.Outputs.Made) > 0 {
		add(c.Dim, "Also made "+text.List(run.Outputs.Made))
	}
	return notes
}

// details are all that there is to say of the run.
func (p *Page) details(c screen.Canvas) (lines []string) {
	if p.isComparison() {
		lines = []string{
			" " + c.Bad("- ") + p.state.Run(p.address.Runs[0]).Label(), " " + c.Good("+ ") + p.run().Label(),
		}
	} else {
		run := p.run().Run
		if where := plain.Where(run); where != "" {
			lines = append(lines, " "+c.Dim("Started "+where))
		}
		for _, line := range c.Details(run) {
			lines = append(lines, line[1:])
		}
	}
	for _, file := range p.state.Reviews[p.Current()].Files {
		if file.Conflicts && !p.isComparison() {
			lines = append(lines, " "+c.Bad("Conflicts with your branch: "+text.Safe(file.Path)))
		}
	}
	for _, commit := range p.set.Commits {
		lines = append(lines, " "+c.Warn(commit.ID.Short())+" "+text.Safe(commit.Subject))
	}
	for _, notice := range p.set.Notices {
		lines = append(lines, " "+c.Warn(text.Safe(screen.InKeys(notice))))
	}
	return lines
}

// more opens the details.
func (p *Page) more() screen.Intent {
	c := screen.Canvas{Theme: p.theme}
	lines := slices.Concat([]string{p.heading(c), strings.Join(p.badges(c), " · ")}, p.details(c))
	for i, line := range lines {
		lines[i] = strings.TrimSpace(ansi.Strip(line))
	}
	return screen.Open{Dialog: dialog.Message(fmt.Sprintf("Run %s", p.Current()), lines...)}
}

// badges say what is known of a result: its checks and conflicts, and whether it was verified, applied and pushed.
func (p *Page) badges(c screen.Canvas) (badges []string) {
	run := p.run()
	if p.isComparison() || run.Is(record.KindVerify) {
		return nil
	}
	review := p.state.Reviews[run.ID]
	for _, check := range review.Checks {
		badges = append(badges, check.Show(c.Theme))
	}
	if review.Conflicts > 0 && !run.IsDiscarded() {
		badges = append(badges, c.Bad("✗ conflicts in "+text.Count(review.Conflicts, "file")))
	}
	if !run.HasChanges() {
		return badges
	}
	check, isChecked := p.state.Verification[run.ID], run.Result.CommitVerifiedBy != ""
	hasNoVerdict := check == nil || check.Status == record.Interrupted || check.Status == record.Orphaned
	switch {
	case isChecked && (hasNoVerdict || check.Status == record.Pass): // the next badge says it
	case hasNoVerdict:
		badges = append(badges, c.Dim("not verified"))
	case check.Status == record.Pass:
		badges = append(badges, c.Good("✓ verified"))
	case check.Status == record.Running:
		badges = append(badges, c.Accent("being verified"))
	default:
		badges = append(badges, c.Bad("✗ verify failed"))
	}
	switch {
	case run.Result.IsPartlyApplied():
		badges = append(badges, c.Warn("partly applied"))
	case isChecked:
		badges = append(badges, c.Good("✓ checked on "+run.Result.CommittedTo), c.Good("✓ committed"))
	case run.Result.CommittedTo != "":
		badges = append(badges, c.Good("✓ committed to "+run.Result.CommittedTo))
	case run.Result.Applied:
		badges = append(badges, c.Good("✓ applied"))
	default:
		badges = append(badges, c.Dim("not applied"))
	}
	if run.Result.Pushed != "" {
		badges = append(badges, c.Good("✓ pushed"))
	}
	return badges
}
