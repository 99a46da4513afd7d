package task

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/sync"
	"devtask/task/record"
	"devtask/task/stage"
)

const (
	execName = "exec"
	// maxEach bounds the commits of --each.
	maxEach = 1000
)

// Job is a run that has been checked and can start.
type Job struct {
	// Record is the run as it is before it starts. It has a Base if the job starts
	// from a commit that is already known.
	Record   record.Run
	Settings config.Settings

	engine *Engine
	task   config.Task
	// phases are graphs that run one after the other. A task has one.
	phases [][]config.Stage
	site   *site
	dotenv proc.Env
	// baseTree is the tree of Record.Base, if that is known too.
	baseTree git.Tree
	// resumed is the run to go on from.
	resumed *record.Run
}

// Stages lists the job's stages as they were configured.
func (j Job) Stages() []config.Stage { return slices.Concat(j.phases...) }

// Concurrent reports whether two of the job's stages can run at once.
func (j Job) Concurrent() bool {
	for _, stages := range j.phases {
		previous := ""
		for i, s := range stages {
			switch {
			case s.Ready != nil && i+1 < len(stages):
				return true
			case s.Finally:
			case previous != "" && j.Settings.Jobs > 1 && !slices.Contains(s.Needs, previous):
				return true
			default:
				previous = s.Name
			}
		}
	}
	return false
}

// Plan checks a call of the named tasks. It changes nothing.
func (e *Engine) Plan(ctx context.Context, names, args []string) ([]Job, error) {
	if e.blind {
		return nil, e.configErr
	}
	var jobs []Job
	for _, name := range names {
		t, err := e.Project.Task(name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(jobs, func(j Job) bool { return j.task.Name == t.Name }) {
			continue
		}
		stages, err := e.Project.Stages(t)
		if err != nil {
			return nil, err
		}
		if len(args) > 0 && !slices.ContainsFunc(stages, config.Stage.TakesArgs) {
			return nil, record.CodeUsage.Errorf(`task %q takes no arguments, so they would be ignored; put "$@" in its command where they belong`, t.Name)
		}
		job, err := e.newJob(ctx, t, e.SettingsOf(t), [][]config.Stage{stages}, args)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, job)
	}
	return e.onEachCommit(ctx, jobs)
}

// PlanExec checks a call of one command, which runs with no shell, in the
// counterpart of the folder that it was called from.
func (e *Engine) PlanExec(ctx context.Context, argv []string) ([]Job, error) {
	t, stages := e.Project.Exec(execName, argv)
	if _, dir := e.inPlace(); disk.Within(e.Root(), e.options.Dir) && dir != e.options.Dir {
		stages[0].Dir, _ = filepath.Rel(dir, e.options.Dir)
	}
	job, err := e.newJob(ctx, t, e.Settings(), [][]config.Stage{stages}, nil)
	if err != nil {
		return nil, err
	}
	job.Record.Call.Argv = argv
	return e.onEachCommit(ctx, []Job{job})
}

func (e *Engine) newJob(ctx context.Context, t config.Task, settings config.Settings, phases [][]config.Stage, args []string) (Job, error) {
	j := Job{engine: e, task: t, Settings: settings, phases: phases, site: e.site, Record: record.Run{
		Version: record.Version, ID: e.store.NewID(), Task: t.Name, Desc: t.Desc, Status: record.Running, Stages: []record.Stage{},
		Call: record.Call{
			Project: e.Project.Dir, Folder: ".", Config: e.Project.Path, Repo: t.Repo, Args: args,
			From: string(settings.From), Remote: settings.Remote, Target: settings.Target,
			Scope: t.Scope, Artifacts: slices.Concat(t.Artifacts, settings.Artifacts), Patch: !settings.AutoCommit, Jailed: settings.Jail,
			OwnExitCode: settings.ExitCode,
		},
	}}
	err := cmp.Or(e.configErr, settings.Check())
	if err == nil {
		err = e.Project.CheckGuards(t, j.Stages(), e.overrides, j.guards())
	}
	if err == nil && t.Repo != "" {
		j.site, err = e.siteAt(ctx, t.Repo)
	}
	if err == nil {
		err = j.choosePlace()
	}
	if err == nil {
		j.dotenv, err = config.ReadDotenv(t.Dotenv, e.options.Env)
	}
	if j.site != nil {
		j.Record.Call.Folder = j.site.folder
	}
	for _, s := range j.Stages() {
		j.Record.Stages = append(j.Record.Stages, stage.Describe(s, settings, args))
	}
	return j, err
}

// choosePlace decides between a worktree and the checkout. It is the only code
// that ever chooses the checkout, and it does so before anything can fail.
func (j *Job) choosePlace() error {
	e, s := j.engine, j.Settings
	why := ""
	switch {
	case e.parent != nil && e.parent.Depth >= maxDepth:
		return record.CodeUsage.Errorf("devtask has called itself %d times over; does task %q run itself?", maxDepth, j.task.Name)
	case s.Watch && cmp.Or(e.overrides.From(), config.FromWork) != config.FromWork:
		return record.CodeUsage.Errorf("--watch runs on snapshots of your work, so it does not go with --from %s", e.overrides.From())
	case j.task.Repo != "" && !s.Isolate:
		return record.CodeUsage.Errorf("task %q runs in a worktree of %s, so it cannot run in place", j.task.Name, j.task.Repo)
	case j.task.Repo == "" && e.parent != nil:
		return nil
	case j.site == nil:
		why = "this is not a git repository"
	case j.site.head == "":
		why = "this repository has no commit yet"
	case s.Isolate:
		j.Record.Isolated = true
		return j.checkWorktreeDir()
	}
	if from := e.overrides.From(); from != "" && from != config.FromWork {
		return record.CodeUsage.Errorf("--from %s needs a worktree, and %s", from, cmp.Or(why, "this run is in place; drop one of the two"))
	}
	if why != "" && (s.Each != "" || s.Watch) {
		return record.CodeUsage.Errorf("--each and --watch need a worktree, and %s", why)
	}
	if why != "" && s.Jail {
		return record.CodeJailUnavailable.Errorf("task %q asks for the jail, which needs a worktree, and %s", j.task.Name, why)
	}
	if why != "" {
		j.Record.Notices = []string{fmt.Sprintf("Running in place, because %s. Nothing is saved.", why)}
	}
	if len(j.task.Scope) > 0 {
		j.Record.Warnings = []string{"The task's scope is not enforced in place."}
	}
	return j.checkScopeInPlace()
}

func (j *Job) checkWorktreeDir() error {
	root, repo := j.engine.worktreeRoot(j.site, j.Settings), j.site.repo
	// A home folder that is itself a repository must still be able to run tasks.
	inHomeRepo := j.Settings.WorktreeDir == "" && disk.Same(repo.Root, j.engine.options.Env.Get("HOME"))
	if !inHomeRepo && (repo.Root != "" && disk.Holds(repo.Root, root) || disk.Holds(repo.Common, root)) {
		return record.CodeUsage.Errorf(
			"worktrees cannot go in %s: inside the repository, tools would search upward and find your own files. Set --worktree-dir to a folder outside",
			filepath.Dir(root))
	}
	return nil
}

// requireWorktree is for the calls that never fall back to the checkout.
func (j Job) requireWorktree(command string) (Job, error) {
	if !j.Record.Isolated {
		return j, record.CodeUsage.Errorf("%s needs a worktree of its own: call it from your checkout, in a repository with a commit", command)
	}
	return j, nil
}

// Preview fills in the base that each job would get from the refs at hand. It
// fetches nothing and takes no snapshot.
func (e *Engine) Preview(ctx context.Context, jobs []Job) ([]Job, error) {
	jobs = slices.Clone(jobs)
	for i := range jobs {
		j := &jobs[i]
		if j.Record.Base != nil || !j.Record.Isolated {
			continue
		}
		j.Record.Base = &record.Base{From: string(j.Settings.From), Ref: "a snapshot of your work"}
		if j.Settings.From == config.FromStaged {
			j.Record.Base.Ref = "your staged changes"
		} else if j.Settings.From != config.FromWork {
			gitConfig, err := j.site.config()
			if err != nil {
				return nil, err
			}
			base, err := findBase(ctx, sync.Source{Repo: j.site.repo, Head: j.site.head, Config: gitConfig}, sync.Offline, j.Settings, "")
			if err != nil {
				return nil, err
			}
			j.Record.Base.Ref, j.Record.Base.Commit = base.Name, base.Commit
		}
	}
	return jobs, nil
}

// Width is how many jobs of this one's call may run at once.
func (j Job) Width() int { return j.engine.Settings().Jobs }
