package plain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"devtask/task/record"
)

func TestNextCommands(t *testing.T) {
	exits := func(code int) func(*record.Run) { return func(r *record.Run) { r.Stages[0].ExitCode = &code } }
	notice := func(s string) func(*record.Run) { return func(r *record.Run) { r.Notices = append(r.Notices, s) } }
	onAFailure := func(r *record.Run) { r.Origin = &record.Origin{} }
	onAHalt := func(r *record.Run) { r.Origin = &record.Origin{BrokeGuard: true} }
	verified := func(r *record.Run) { r.Result.VerifiedBy = "v" }
	onWork := func(r *record.Run) { r.Base.Snapshot = true }
	agent := func(r *record.Run) { r.Call.Interactive = true }
	applied := func(r *record.Run) { r.Result.Applied = true }
	outOfScope := func(r *record.Run) { r.Error = record.CodeOutOfScope.Errorf("it left its scope") }
	second := func(r *record.Run) {
		r.Stages = append([]record.Stage{{Name: "first", Status: record.Pass}}, r.Stages...)
		r.Checkpoint = &record.Checkpoint{}
	}
	fresh, why := notice("To start anew: --fresh"), notice("To see why: devtask logs k3f9a2")
	for name, c := range map[string]struct {
		run record.Run
		// seen is offered below the run's output, and unseen anywhere else.
		seen, unseen string
	}{
		"passed, no changes":  {ended(record.Pass), "", ""},
		"passed":              {ended(record.Pass, saved), "diff, apply", "diff, apply"},
		"applied":             {ended(record.Pass, saved, applied), "apply --undo", "apply --undo"},
		"passed on a failure": {ended(record.Pass, saved, onAFailure), "diff, apply", "diff, apply"},
		"failed, no changes":  {ended(record.Fail, exits(1)), "", "logs"},
		"a second stage":      {ended(record.Fail, exits(1), second), "resume", "logs, resume"},
		"that on your work":   {ended(record.Fail, exits(1), second, onWork), "", "logs"},
		"a fixer":             {ended(record.Fail, exits(1), saved), "apply, diff", "apply, diff, logs"},
		"a fixer under make":  {ended(record.Fail, exits(2), saved), "apply, diff", "apply, diff, logs"},
		"a crash":             {ended(record.Fail, exits(139), saved), "diff, resume, inspect", "logs, diff, resume"},
		"half done": {
			ended(record.Fail, exits(1), saved, second), "diff, resume, inspect", "logs, diff, resume",
		},
		"timed out": {ended(record.Timeout, saved), "diff, resume, inspect", "logs, diff, resume"},
		"a stopped agent": {
			ended(record.Interrupted, saved, agent), "diff, apply --commit, resume", "diff, apply --commit, resume",
		},
		"an agent that quit": {ended(record.Pass, saved, agent), "diff, apply --commit", "diff, apply --commit"},
		"one on your work":   {ended(record.Pass, saved, agent, onWork), "diff, apply", "diff, apply"},
		"stopped, verified":  {ended(record.Interrupted, saved, verified), "diff, apply", "diff, apply"},
		"built on a halt":    {ended(record.Pass, saved, onAHalt), "diff, discard", "diff, discard"},
		"out of scope": {
			ended(record.Halted, saved, outOfScope),
			"diff, retry --only GLOB, discard", "diff, retry --only GLOB, discard",
		},
		"a hint counts":   {ended(record.Timeout, saved, fresh), "diff, resume", "logs, diff"},
		"nothing repeats": {ended(record.Timeout, saved, why), "diff, resume", "diff, resume"},
		"running":         {ended(record.Running), "logs --follow", "logs --follow"},
		"not saved":       {ended(record.Error, unsaved), "Fix the cause, then: sweep", "Fix the cause, then: sweep"},
	} {
		brief := strings.NewReplacer("devtask ", "", " k3f9a2", "")
		assert.Equal(t, c.seen, brief.Replace(strings.Join(nextCommands(c.run, true), ", ")), name)
		assert.Equal(t, c.unseen, brief.Replace(strings.Join(nextCommands(c.run, false), ", ")), name)
	}
}

func TestOnlyTheRecordOfAPassNamesEarlierRuns(t *testing.T) {
	run := ended(record.Pass, func(r *record.Run) { r.Earlier = []record.EarlierRun{{ID: "old", Task: "build"}} })
	assert.Len(t, Verdict(unstyled, run, true), 1)
	assert.Contains(t, Record(unstyled, run), "  It had the ignored files of build (run old).")
}
