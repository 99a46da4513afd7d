package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
)

// node is a line of the tree: a run, one of devtask's steps in it, or a stage.
type node struct {
	run   *record.Run
	step  *record.Step
	stage *record.Stage
	// isSetup tells a setup command from a stage of the same name.
	isSetup bool
}

// key stays the same while the tree grows around a node.
func (n node) key() string {
	switch {
	case n.run == nil:
		return ""
	case n.isSetup:
		return string(n.run.ID) + " setup " + n.stage.Name
	case n.stage != nil:
		return string(n.run.ID) + " stage " + n.stage.Name
	case n.step != nil:
		return string(n.run.ID) + " step " + string(n.step.Name)
	default:
		return string(n.run.ID)
	}
}

func (n node) hasLog() bool { return n.stage != nil && n.stage.Log != "" }

// live reports whether a stage can still print.
func (n node) live() bool {
	if !n.hasLog() {
		return false
	}
	serving := n.stage.Service && n.stage.Status == record.Pass && n.run.Status == record.Running
	return serving || n.stage.Status == record.Running
}

// certainSteps come in every run in a worktree, so they are shown before they start.
var certainSteps = []record.StepName{record.StepCheckout, record.StepSave, record.StepTeardown}

func nodesOf(run *record.Run) []node {
	nodes := []node{{run: run}}
	steps := func(names ...record.StepName) {
		for _, name := range names {
			if i := slices.IndexFunc(run.Steps, func(s record.Step) bool { return s.Name == name }); i >= 0 {
				nodes = append(nodes, node{run: run, step: &run.Steps[i]})
			} else if run.Isolated && run.Status == record.Running && slices.Contains(certainSteps, name) {
				nodes = append(nodes, node{run: run, step: &record.Step{Name: name, Status: record.Pending}})
			}
		}
	}
	steps(record.StepBase, record.StepFetch, record.StepSnapshot, record.StepCheckout, record.StepSetup)
	for i := range run.Setup {
		nodes = append(nodes, node{run: run, stage: &run.Setup[i], isSetup: true})
	}
	for i := range run.Stages {
		nodes = append(nodes, node{run: run, stage: &run.Stages[i]})
	}
	steps(record.StepSave, record.StepTeardown)
	return nodes
}

// statusOf tells a run that waits for its turn from one that has started.
func statusOf(run record.Run) record.Status {
	if run.Status == record.Running && run.StartedAt.IsZero() {
		return record.Pending
	}
	return run.Status
}

// timing is how long something has taken, or else a word for its status.
func timing(status record.Status, started time.Time, took record.Millis) string {
	switch status {
	case record.Running:
		return text.Duration(time.Since(started).Truncate(100 * time.Millisecond))
	case record.Pass, record.Fail:
		return text.Duration(took.Duration())
	case record.Pending:
		return ""
	case record.Interrupted:
		return "stopped"
	default:
		return string(status)
	}
}

func (a *app) treeLine(n node, width int, selected bool) string {
	t := a.Theme
	switch {
	case n.stage != nil:
		s := n.stage
		right := timing(s.Status, s.StartedAt, s.Duration)
		if n.live() && s.Status == record.Pass {
			right = "up"
		} else if s.CarriedFrom != "" {
			right = "earlier"
		}
		return a.row("  "+a.mark(s.Status)+" "+text.Safe(s.Name), t.Dim(right), width, selected)
	case n.step != nil:
		right := ""
		if n.step.Status != record.Running {
			right = timing(n.step.Status, time.Time{}, n.step.Duration)
		}
		return a.row("  "+a.mark(n.step.Status)+" "+t.Dim(string(n.step.Name)), t.Dim(right), width, selected)
	default:
		status := statusOf(*n.run)
		right := cmp.Or(a.estimate(*n.run, 6), timing(status, n.run.StartedAt, n.run.Duration))
		return a.row(a.mark(status)+" "+t.Bold(text.Safe(n.run.Task)), right, width, selected)
	}
}

// estimate is a bar of how far a run has come, if it takes as long as its last pass.
func (a *app) estimate(run record.Run, cells int) string {
	last, found := a.lastRun(run.Task, func(s history.Summary) bool {
		return s.Status == record.Pass && s.MemoOf == "" && s.Duration > 0
	})
	if !found || statusOf(run) != record.Running {
		return ""
	}
	share := min(0.99, time.Since(run.StartedAt).Seconds()/last.Duration.Duration().Seconds())
	full := max(0, int(share*float64(cells)))
	bar := a.Theme.Accent(strings.Repeat("━", full)) + a.Theme.Dim(strings.Repeat("─", cells-full))
	return bar + fmt.Sprintf(" %2.0f%%", 100*share)
}
