package record

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func underWay() Run {
	return Run{
		ID:     "r",
		Status: Running,
		Steps:  []Step{{Name: StepBase, Status: Running}},
		Setup:  []Stage{{Name: "a", Status: Running}},
		Stages: []Stage{{Name: "a", Status: Pending}, {Name: "b", Status: Pending}},
	}
}

func TestAnEventChangesOnePartOfARun(t *testing.T) {
	for name, c := range map[string]struct {
		event Event
		want  func(*Run)
	}{
		"the end replaces everything": {
			Event{Type: RunEnded, Record: &Run{ID: "r", Status: Pass}},
			func(r *Run) { *r = Run{ID: "r", Status: Pass} },
		},
		"the base": {
			Event{Type: BaseResolved, Base: &Base{Ref: "origin/main"}},
			func(r *Run) { r.Base = &Base{Ref: "origin/main"} },
		},
		"a known step": {
			Event{Type: StepChanged, Step: &Step{Name: StepBase, Status: Pass}},
			func(r *Run) { r.Steps[0].Status = Pass },
		},
		"a new step goes last": {
			Event{Type: StepChanged, Step: &Step{Name: StepSave}},
			func(r *Run) { r.Steps = append(r.Steps, Step{Name: StepSave}) },
		},
		"a setup is not the stage of its name": {
			Event{Type: SetupChanged, Stage: &Stage{Name: "a", Status: Fail}},
			func(r *Run) { r.Setup[0].Status = Fail },
		},
		"a stage keeps its place": {
			Event{Type: StageChanged, Stage: &Stage{Name: "a", Status: Fail}},
			func(r *Run) { r.Stages[0].Status = Fail },
		},
		"a checkpoint": {
			Event{Type: CheckpointTaken, Checkpoint: &Checkpoint{Commit: "c"}},
			func(r *Run) { r.Checkpoint = &Checkpoint{Commit: "c"} },
		},
		"a notice":        {Event{Type: Noticed, Message: "m"}, func(r *Run) { r.Notices = []string{"m"} }},
		"a warning":       {Event{Type: Warned, Message: "m"}, func(r *Run) { r.Warnings = []string{"m"} }},
		"an unknown type": {Event{Type: "later", Message: "m"}, func(*Run) {}},
	} {
		t.Run(name, func(t *testing.T) {
			before, want := underWay(), underWay()
			c.want(&want)
			require.Equal(t, want, before.After(c.event))
			require.Equal(t, underWay(), before)
		})
	}
}

func TestTwoReadersOfOneRunShareNoMessages(t *testing.T) {
	shared := Run{Notices: make([]string, 0, 4), Warnings: make([]string, 0, 4)}
	tell := func(message string) Run {
		return shared.After(Event{Type: Noticed, Message: message}).After(Event{Type: Warned, Message: message})
	}
	first := tell("first")
	tell("second")
	require.Equal(t, Run{Notices: []string{"first"}, Warnings: []string{"first"}}, first)
}

func TestSettledClosesWhatIsOpen(t *testing.T) {
	allAt := func(status Status) Run {
		return Run{Steps: []Step{{Status: status}}, Setup: []Stage{{Status: status}}, Stages: []Stage{{Status: status}}}
	}
	for was, want := range map[Status]Status{
		Running: Interrupted, Pending: Skipped, Pass: Pass, Fail: Fail, Timeout: Timeout, Error: Error,
	} {
		before := allAt(was)
		require.Equal(t, allAt(want), before.Settled(), was)
		require.Equal(t, allAt(was), before, was)
	}
}
