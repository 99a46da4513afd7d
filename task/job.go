package task

import (
	"context"
	"reflect"
	"slices"

	"devtask/config"
	"devtask/task/internal/plan"
	"devtask/task/internal/results"
	"devtask/task/record"
)

// InspectNotice comes before the shell of an inspection.
const InspectNotice = plan.InspectNotice

// Job is a run that has been checked and can start.
type Job struct {
	// Record is the run as it is before it starts. It has a Base if the job starts
	// from a commit that is already known.
	Record   record.Run
	Settings config.Settings

	planned plan.Planned
}

func newJob(planned plan.Planned) Job {
	return Job{Record: planned.Record(), Settings: planned.Settings, planned: planned}
}

func jobOf(planned plan.Planned, err error) (Job, error) {
	if err != nil {
		return Job{}, err
	}
	return newJob(planned), nil
}

func jobsOf(plans []plan.Planned, err error) ([]Job, error) {
	if err != nil {
		return nil, err
	}
	return convert(plans, newJob), nil
}

// plansOf heeds what a program has changed in the jobs.
func plansOf(jobs []Job) []plan.Planned {
	plans := make([]plan.Planned, len(jobs))
	for i, job := range jobs {
		plans[i] = job.planned
		sameSettings := reflect.DeepEqual(job.Settings, job.planned.Settings)
		if !sameSettings || !reflect.DeepEqual(job.Record, job.planned.Record()) {
			plans[i] = job.planned.Revised(job.Settings, job.Record)
		}
	}
	return plans
}

// Stages lists the job's stages as they were configured.
func (j Job) Stages() []config.Stage { return j.planned.Stages() }

// Setups lists the setup commands that the config declares for the job.
func (j Job) Setups() []config.Setup { return j.planned.Setups() }

// Concurrent reports whether two of the job's stages can run at once.
func (j Job) Concurrent() bool { return j.planned.Concurrent() }

// TakesKeys reports whether one of the job's stages can be typed to, where it has a pane.
func (j Job) TakesKeys(s config.Stage) bool { return j.planned.TakesKeys(s) }

// Width is how many jobs of this one's call may run while it does, itself included.
func (j Job) Width() int {
	if j.planned.IsAlone {
		return 1
	}
	if runner := j.planned.Runner; runner != nil {
		return runner.Jobs
	}
	return j.planned.Site.Settings().Jobs
}

// With is the engine with more flags laid over the call's, by their names. An empty value
// takes a flag away.
func (e *Engine) With(flags map[string]string) (*Engine, error) {
	return engineAt(e.site().With(flags))
}

// Plan checks a call of the named tasks, among which NAME=value gives a parameter. It
// changes nothing.
func (e *Engine) Plan(ctx context.Context, names, args []string) ([]Job, error) {
	after, err := results.Followed(ctx, e.site())
	if err != nil {
		return nil, err
	}
	return jobsOf(plan.Tasks(ctx, e.site(), names, args, after))
}

// PlanExec checks a call of one command, which runs with no shell, in the
// counterpart of the folder that it was called from.
func (e *Engine) PlanExec(ctx context.Context, argv []string) ([]Job, error) {
	after, err := results.Followed(ctx, e.site())
	if err != nil {
		return nil, err
	}
	return jobsOf(plan.Exec(ctx, e.site(), argv, after))
}

// PlanRetry plans a run's task again from the start. The globs in only, which
// start at the config's folder, narrow its scope and never widen it.
func (e *Engine) PlanRetry(ctx context.Context, id record.ID, only []string) (Job, error) {
	run, err := results.Settled(ctx, e.site(), id)
	if err != nil {
		return Job{}, err
	}
	after, err := results.Followed(ctx, e.site())
	if err != nil {
		return Job{}, err
	}
	return jobOf(plan.Retry(ctx, e.site(), run, only, after))
}

// PlanResume plans the rest of a run, from its last checkpoint and on its base.
func (e *Engine) PlanResume(ctx context.Context, id record.ID) (Job, error) {
	run, err := results.Settled(ctx, e.site(), id)
	if err != nil {
		return Job{}, err
	}
	return jobOf(plan.Resume(ctx, e.site(), run))
}

// PlanInspect plans a shell, or a command, in a worktree of a run's result.
func (e *Engine) PlanInspect(ctx context.Context, id record.ID, argv []string) (Job, error) {
	run, commit, err := results.LastCommit(ctx, e.site(), id)
	if err != nil {
		return Job{}, err
	}
	return jobOf(plan.Inspect(ctx, e.site(), run, commit, argv))
}

// Candidate names what to verify. With neither field it is the user's work.
type Candidate struct {
	// Name is a run, or else a git revision.
	Name  string
	Patch string
}

// PlanVerify plans the checks that a candidate must pass. It fetches the target,
// unless this is a dry run.
func (e *Engine) PlanVerify(ctx context.Context, wanted Candidate) (Job, error) {
	return jobOf(results.PlanVerify(ctx, e.site(), results.Candidate(wanted)))
}

// Preview fills in the base that each job would get from the refs at hand. It
// fetches nothing and takes no snapshot. It fails if a runner could not take a base.
func (e *Engine) Preview(ctx context.Context, jobs []Job) ([]Job, error) {
	jobs = slices.Clone(jobs)
	for i, planned := range plansOf(jobs) {
		base, err := planned.Preview(ctx)
		if err != nil {
			return nil, err
		}
		jobs[i].Record.Base = base
	}
	return jobs, nil
}
