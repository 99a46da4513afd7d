package plan

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
	"devtask/internal/proc"
	"devtask/task/project"
	"devtask/task/record"
)

const fixtureConfig = `
env: {A: b}
workspace: {setup: [{run: make deps, timeout: 7s}]}
tasks:
  two: [{name: a, run: 'true "$@"', timeout: 3s}, {name: b, run: 'false'}]
  guarded: {jail: true, scope: [docs], memo: true, run: 'true'}
  here: {isolate: false, run: 'true'}
verify: {fallback: {compile: 'true', test: none, startup: none}}`

type fixture struct {
	*gittest.Sandbox
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	f := fixture{gittest.New(t), t}
	f.Write(f.Path("app/devtask.yaml"), fixtureConfig)
	f.Sh(f.Path("app"), `git init -q; git add .; git commit -qm one; touch x; git add x; git commit -qm two`)
	return f
}

// open takes flags as name=value words.
func (f fixture) open(flags string) *project.Project {
	f.t.Helper()
	options := project.Options{Dir: f.Path("app"), Env: f.Env, Procs: proc.NewRunner(), Flags: map[string]string{}}
	for flag := range strings.FieldsSeq(flags) {
		name, value, _ := strings.Cut(flag, "=")
		options.Flags[name] = value
	}
	proj, err := project.Open(f.t.Context(), options)
	require.NoError(f.t, err)
	return proj
}

func (f fixture) task(proj *project.Project, name string, args ...string) Plan {
	f.t.Helper()
	plans, err := Tasks(f.t.Context(), proj, []string{name}, args, nil)
	require.NoError(f.t, err)
	return plans[0].Plan
}

// failedAtB is the record of a run of the task two.
func (f fixture) failedAtB() record.Run {
	proj := f.open("no-auto-commit=true")
	run := f.task(proj, "two", "x").Record()
	run.Status = record.Fail
	run.Base = &record.Base{From: "upstream", Commit: proj.Repo.Head}
	run.Checkpoint = &record.Checkpoint{Commit: proj.Repo.Head, Passed: []string{"a"}}
	return run
}

func (f fixture) oneOfEachKind() map[record.Kind]Plan {
	ctx, proj, run := f.t.Context(), f.open(""), f.failedAtB()
	must := func(planned Planned, err error) Plan {
		require.NoError(f.t, err)
		return planned.Plan
	}
	command, err := Exec(ctx, proj, []string{"ls"}, nil)
	require.NoError(f.t, err)
	candidate := Candidate{ID: "verify", Repo: proj.Repo, Commit: proj.Repo.Head, Base: *run.Base}
	candidate.Target.Commit, _, _ = proj.Repo.Resolve(ctx, "HEAD~")
	return map[record.Kind]Plan{
		record.KindRun:     f.task(proj, "guarded"),
		record.KindExec:    command[0].Plan,
		record.KindEach:    f.task(f.open("each=HEAD~..HEAD"), "two"),
		record.KindWatch:   f.task(proj.ForWatching(), "two"),
		record.KindRetry:   must(Retry(ctx, proj, run, []string{"src"}, nil)),
		record.KindResume:  must(Resume(ctx, proj, run)),
		record.KindInspect: must(Inspect(ctx, proj, run, proj.Repo.Head, nil)),
		record.KindVerify:  must(Verify(ctx, proj, candidate, proj.Settings())),
	}
}

func TestEveryCommandBuildsAPlanThatSurvivesJSON(t *testing.T) {
	for kind, p := range newFixture(t).oneOfEachKind() {
		require.Equal(t, kind, p.Kind)
		require.Equal(t, kind, p.Record().Kind)
		written, err := json.Marshal(p)
		require.NoError(t, err)
		var read Plan
		require.NoError(t, json.Unmarshal(written, &read))
		require.Equal(t, Hash(p.Record()), Hash(read.Record()), kind)
		require.Equal(t, p.Digest(), read.Digest(), kind)
		require.Equal(t, 7*time.Second, *read.Setups()[0].Stage.Timeout, kind)
	}
}

func TestWhatEachKindIsGiven(t *testing.T) {
	plans := newFixture(t).oneOfEachKind()
	type given struct{ fixed, patch, fresh, readOnly bool }
	for kind, want := range map[record.Kind]given{
		record.KindRun:     {},
		record.KindExec:    {},
		record.KindEach:    {fixed: true},
		record.KindWatch:   {patch: true},
		record.KindRetry:   {patch: true},
		record.KindResume:  {fixed: true, patch: true},
		record.KindInspect: {fixed: true, patch: true},
		record.KindVerify:  {fixed: true, patch: true, fresh: true, readOnly: true},
	} {
		p := plans[kind]
		require.Equal(t, want, given{p.Base.Fixed != nil, p.Outputs.Patch, p.Tree.Fresh, p.Guards.ReadOnly}, kind)
	}
	require.Equal(t, []string{"src"}, plans[record.KindRetry].Guards.Only)
	resumed := plans[record.KindResume].Record()
	require.Equal(t, resumed.ResumeOf, resumed.Stages[0].CarriedFrom)
	require.Equal(t, record.Pending, resumed.Stages[1].Status)
}

func TestWhatIsRefusedBeforeAnythingRuns(t *testing.T) {
	f := newFixture(t)
	for _, tc := range []struct{ flags, task, says string }{
		{"from=HEAD", "here", "--from HEAD needs a worktree"},
		{"jail=true", "here", "cannot run in place"},
		{"each=HEAD..HEAD", "two", "holds no commits"},
		{"each=HEAD~..HEAD from=work", "two", "does not go with --from"},
		{"watch=true from=HEAD", "two", "does not go with --from HEAD"},
		{"worktree-dir=inside", "two", "worktrees cannot go in"},
		{"", "tow", `Did you mean "two"?`},
	} {
		_, err := Tasks(t.Context(), f.open(tc.flags), []string{tc.task}, nil, nil)
		require.ErrorContains(t, err, tc.says)
		require.Equal(t, record.ExitUsage, record.Classify(err, record.CodeInfra).Code.Exit(), tc.says)
	}
}

func TestTheDigestChangesOnlyWithWhatWouldHappen(t *testing.T) {
	f := newFixture(t)
	usual := f.task(f.open(""), "two").Digest()
	for flags, same := range map[string]bool{
		"":                  true,
		"from=HEAD jobs=9":  true,
		"from=work":         false,
		"each=HEAD~..HEAD":  true,
		"fresh=true":        true,
		"timeout=1":         false,
		"jail=true":         false,
		"artifact=coverage": false,
	} {
		require.Equal(t, same, f.task(f.open(flags), "two").Digest() == usual, flags)
	}
	require.NotEqual(t, usual, f.task(f.open(""), "two", "x").Digest())
}

// Earlier releases stored memo keys that contain the digest.
func TestTheDigestKeepsItsForm(t *testing.T) {
	f := newFixture(t)
	const stored = "aaf291a1b317170052588932dd4ef58d4bee7048811431327d25ec370b28053c"
	require.Equal(t, stored, f.task(f.open(""), "guarded").Digest())
}
