package plain

import (
	"cmp"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/ui/theme"
)

// Plan describes a job that has not run.
func Plan(t theme.Theme, job plan.Planned) []string {
	run := job.Record()
	called := strings.TrimSpace(run.Task + " " + text.Quote(run.Call.Params...))
	lines := []string{strings.TrimSpace(t.Bold(text.Safe(called)) + " " + Where(run))}
	if run.Name != "" {
		lines[0] += ", named " + text.Quote(run.Name)
	}
	if run.Call.Start != "" {
		lines[0] += ", in " + text.Safe(run.Call.Start)
	}
	if run.Call.Jailed {
		lines[0] += ", jailed"
	}
	stages := job.Stages()
	if !run.Is(record.KindVerify) {
		for _, setup := range job.Setups() {
			lines = append(lines, "  "+t.Dim("setup: ")+text.Safe(text.FirstLine(setup.Stage.Command())))
		}
		return append(lines, Stages(t, stages, run.Stages)...)
	}
	lines[0] += ", compared with " + text.Safe(run.Verification.Target)
	for _, check := range run.Verification.Checks {
		if check.Waived {
			lines = append(lines, "  "+t.Accent(check.Name)+" "+t.Warn("waived"))
		}
		own := slices.DeleteFunc(slices.Clone(stages), func(s config.Stage) bool { return !check.Covers(s.Name) })
		lines = append(lines, Stages(t, own, nil)...)
		lines = append(lines, "    "+t.Dim(check.Reason))
	}
	return lines
}

// Stages lists stages with their commands. States says which need not run again.
func Stages(t theme.Theme, stages []config.Stage, states []record.Stage) []string {
	var lines []string
	for i, s := range stages {
		var previous []string
		if i > 0 {
			previous = []string{stages[i-1].Name}
		}
		carried := i < len(states) && states[i].CarriedFrom != ""
		line := "  " + t.Accent(text.Safe(s.Name))
		if notes := stageNotes(s, previous, carried); len(notes) > 0 {
			line += t.Dim(" (" + strings.Join(notes, "; ") + ")")
		}
		command := strings.Split(text.SafeLines(s.Command()), "\n")
		if len(command) == 1 {
			lines = append(lines, line+": "+command[0])
			continue
		}
		lines = append(lines, line+":")
		for _, part := range command {
			lines = append(lines, "      "+part)
		}
	}
	return lines
}

// stageNotes say what sets a stage apart from a plain command that follows the previous one.
func stageNotes(s config.Stage, previous []string, carried bool) []string {
	var notes []string
	if !slices.Equal(s.Needs, previous) && !s.Finally {
		notes = append(notes, "after "+cmp.Or(text.List(s.Needs), "nothing"))
	}
	if carried {
		notes = append(notes, "already passed")
	}
	if s.Finally {
		notes = append(notes, "finally")
	}
	if s.Dir != "" {
		notes = append(notes, "in "+text.Safe(s.Dir))
	}
	if s.Interactive {
		notes = append(notes, "interactive")
	}
	if s.Ready != nil {
		notes = append(notes, "service")
	}
	return notes
}
