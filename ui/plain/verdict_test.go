package plain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"devtask/task/record"
	"devtask/ui/theme"
)

var unstyled = theme.New(false, false)

// ended is a run of the task "up" that changed nothing.
func ended(status record.Status, changes ...func(*record.Run)) record.Run {
	run := record.Run{
		ID:       "k3f9a2",
		Task:     "up",
		Status:   status,
		Isolated: true,
		Duration: 5100,
		Dir:      "/runs/k3f9a2",
		Base:     &record.Base{Ref: "origin/main", Commit: "3f9a2c1d00000000000000000000000000000000"},
		Stages:   []record.Stage{{Name: "up", Status: status, Log: "up.log", Timeout: 5000}},
	}
	for _, change := range changes {
		change(&run)
	}
	return run
}

func saved(r *record.Run) { r.Result = &record.Result{Branch: "wip/up", Commit: "abc", Files: 2} }

func unsaved(r *record.Run) { r.Worktree = "/trees/1" }

func inBuild(r *record.Run) {
	r.Stages[0].Name = "build"
	r.Stages[0].ExitCode = new(2)
}

func TestHeadline(t *testing.T) {
	const on = ", on origin/main (3f9a2c1)"
	for want, run := range map[string]record.Run{
		"✓ up passed in 5.1s" + on:                             ended(record.Pass),
		"✗ up failed after 5.1s" + on:                          ended(record.Fail),
		"✗ up failed at build (exit 2) after 5.1s" + on:        ended(record.Fail, inBuild),
		"✗ up timed out at build (limit 5.0s) after 5.1s" + on: ended(record.Timeout, inBuild),
		"■ up was interrupted at build after 5.1s" + on:        ended(record.Interrupted, inBuild),
		"! up halted after 5.1s" + on:                          ended(record.Halted),
		"! up was orphaned" + on:                               ended(record.Orphaned),
		"▸ up is running" + on:                                 ended(record.Running),
		"✗ up is NOT SAVED" + on:                               ended(record.Error, unsaved),

		"✓ up passed, as remembered from run old" + on: ended(record.Pass, func(r *record.Run) { r.MemoOf = "old" }),

		`✓ up passed in 5.1s, on the result of old, "login" (3f9a2c1)`: ended(record.Pass, func(r *record.Run) {
			r.Base.Ref, r.Checked = "the result of old", &record.Checked{Run: "old", Name: "login"}
		}),

		"■ up was not started" + on:     ended(record.Interrupted, func(r *record.Run) { r.Dir = "" }),
		"✗ up could not run":            ended(record.Error, func(r *record.Run) { r.Base = nil }),
		"✓ up passed in 5.1s, IN PLACE": ended(record.Pass, func(r *record.Run) { r.Isolated = false }),
	} {
		assert.Equal(t, want, Headline(unstyled, run))
	}
}

func TestDetails(t *testing.T) {
	const untouched = "  Saved 2 files on wip/up. Nothing was applied."
	for name, c := range map[string]struct {
		change func(*record.Run)
		want   []string
	}{
		"no changes": {func(r *record.Run) { r.Result = nil }, nil},
		"a branch":   {saved, []string{untouched}},
		"not saved":  {unsaved, []string{"  The worktree is kept: /trees/1"}},
		"a patch": {
			func(r *record.Run) { r.Result = &record.Result{Patch: "up.patch", Files: 1} },
			[]string{"  Saved 1 file in up.patch. Nothing was applied."},
		},
		"applied": {
			func(r *record.Run) { r.Result.Applied = true },
			[]string{"  Saved 2 files on wip/up. It has been applied."},
		},
		"discarded": {
			func(r *record.Run) { r.Result.Discarded = true },
			[]string{"  The result was discarded."},
		},
		"a warning": {
			func(r *record.Run) { r.Warnings = []string{"HEAD moved"} },
			[]string{"  Saved 2 files on wip/up. Nothing was applied.", "  Warning: HEAD moved"},
		},
		"a cause of two lines": {
			func(r *record.Run) { r.Error = record.CodeInfra.Errorf("no room\nMake some.") },
			[]string{"  Cause: no room", "  Make some", untouched},
		},
		"work left out": {
			func(r *record.Run) { r.Base.Excluded = &record.Excluded{Commits: 1, Files: 2} },
			[]string{"  Not included: 1 local commit, 2 changed files.", untouched},
		},
		"work left out of a check": {
			func(r *record.Run) { r.Result, r.Base.Excluded = nil, &record.Excluded{Files: 2} },
			[]string{"  Not included: 2 changed files. To run on them: --from work"},
		},
		"built on a failure": {
			func(r *record.Run) {
				r.InspectOf = "old"
				r.Origin = &record.Origin{}
			},
			[]string{untouched, "  The result also holds that of run old, which did not pass."},
		},
		"a waived check": {
			func(r *record.Run) {
				checks := []record.Check{{Name: "test"}, {Name: "lint", Waived: true}}
				r.Verification = &record.Verification{Tree: "123456789", Target: "main", Checks: checks}
				r.Verification.TargetCommit = r.Base.Commit
			},
			[]string{
				untouched,
				"  The candidate is the tree 1234567, compared with main (3f9a2c1).",
				"  Waived in the config, and not run: lint.",
			},
		},
	} {
		assert.Equal(t, c.want, Details(unstyled, ended(record.Pass, saved, c.change), true), name)
	}
}

func TestSummary(t *testing.T) {
	ofEach := func(r *record.Run) { r.Base.Subject = "Add a" }
	const first = "The first commit that fails is 3f9a2c1 (Add a), in up"
	const why = ". To see why: devtask logs k3f9a2"
	for name, c := range map[string]struct {
		runs []record.Run
		want []string
	}{
		"one run": {[]record.Run{ended(record.Fail)}, nil},
		"several": {
			[]record.Run{ended(record.Halted), ended(record.Error), ended(record.Timeout), ended(record.Timeout)},
			[]string{"4 runs: 2 timed out, 1 could not run, 1 halted"},
		},
		"one commit": {[]record.Run{ended(record.Pass, ofEach)}, []string{"1 run: 1 passed"}},
		"a commit fails": {
			[]record.Run{ended(record.Pass, ofEach), ended(record.Fail, ofEach)},
			[]string{"2 runs: 1 passed, 1 failed", first + why},
		},
		"an earlier commit was not checked": {
			[]record.Run{ended(record.Interrupted, ofEach), ended(record.Fail, ofEach)},
			[]string{"2 runs: 1 failed, 1 interrupted", first + "; some before it were not checked" + why},
		},
	} {
		assert.Equal(t, c.want, Summary(unstyled, c.runs), name)
	}
}

func TestStageLine(t *testing.T) {
	for want, s := range map[string]record.Stage{
		"✓ a 5.1s":                       {Status: record.Pass, Duration: 5100},
		"✓ a ready in 5.1s":              {Status: record.Pass, Duration: 5100, Service: true},
		"✓ a passed in run old":          {Status: record.Pass, CarriedFrom: "old"},
		"- a skipped: b failed":          {Status: record.Skipped, Reason: "b failed"},
		"■ a interrupted":                {Status: record.Interrupted},
		"✗ a timeout after 5.1s":         {Status: record.Timeout, Duration: 5100},
		"✗ a failed (exit 2) after 5.1s": {Status: record.Fail, Duration: 5100, ExitCode: new(2)},
	} {
		assert.Equal(t, want, StageLine(unstyled, "a", s))
	}
}
