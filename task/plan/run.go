package plan

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/config/expand"
	"devtask/config/shell"
	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree/deps"
)

// Tasks plans a call. Its words are tasks and NAME=value, and args are those after "--".
func Tasks(ctx context.Context, proj *project.Project, words, args []string, after *Followed) ([]Planned, error) {
	if proj.ConfigErr != nil {
		return nil, proj.ConfigErr
	}
	tasks, variables, err := runsOf(ctx, proj, words, args, after)
	if err != nil {
		return nil, err
	}
	bound, err := bindAll(tasks, expand.Given{Variables: variables, Args: args})
	if err = cmp.Or(err, checkTakeArgs(tasks, args)); err != nil {
		return nil, err
	}
	requests := make([]request, len(tasks))
	for i, one := range tasks {
		r := requestFor(one.proj, kindOf(proj, record.KindRun), bound[i], one.proj.SettingsOf(one.task))
		r.args = args
		r.start = startOf(r, calledFrom(r))
		if len(args) > 0 && one.proj.Dir != one.proj.Config.Dir {
			r.argsFrom, _ = filepath.Rel(one.proj.Config.Dir, one.proj.Dir)
		}
		r.turn, r.isAlone = one.turn, runsAlone(tasks, i) && r.kind == record.KindRun
		if requests[i], err = after.apply(r); err != nil {
			return nil, err
		}
	}
	return buildAll(ctx, proj, requests)
}

func checkTakeArgs(tasks []calledTask, args []string) error {
	if len(args) == 0 {
		return nil
	}
	for _, one := range tasks {
		described, err := expand.Describe(one.proj.Config.Project, one.task)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(described.Stages, shell.TakesArgs) {
			continue
		}
		advice := `put "$@" in its command where they belong`
		if len(described.Params) > 0 {
			advice = "its parameters go before --, as in: devtask " + text.Quote(one.task.Name) + " " +
				described.Params[0].Name + "=VALUE"
		}
		return record.CodeUsage.Errorf(
			"task %q takes no arguments, so they would be ignored; %s", one.task.Name, advice)
	}
	return nil
}

// toolStage is the stage that runs a found task's tool. It is the last, after the dependencies.
func (r request) toolStage() config.Stage { return r.phases[0][len(r.phases[0])-1] }

// toolDir is that stage's directory among the user's files.
func (r request) toolDir() string {
	_, dir := r.proj.InPlace()
	return filepath.Join(dir, r.toolStage().Dir)
}

// calledFrom is the current directory, as a path from that of a found task's tool.
func calledFrom(r request) string {
	rel, _ := filepath.Rel(r.toolDir(), r.proj.Dir)
	return rel
}

// startOf returns subdir if the task is a discovered one whose tool can be run from there, and otherwise "".
func startOf(r request, subdir string) string {
	isOneTool := r.task.Found && len(r.task.Addresses()) == 1
	if isOneTool && subdir != "." && deps.Reaches(r.toolStage().Tool, r.toolDir(), subdir) {
		return subdir
	}
	return ""
}

// Exec plans one command, which runs with no shell, in the equivalent of the directory that it was called from.
func Exec(ctx context.Context, proj *project.Project, argv []string, after *Followed) ([]Planned, error) {
	t, stages := proj.Config.Exec("exec", argv)
	if _, dir := proj.InPlace(); disk.Within(proj.Root(), proj.Dir) && dir != proj.Dir {
		stages[0].Dir, _ = filepath.Rel(dir, proj.Dir)
	}
	r := requestFor(proj, kindOf(proj, record.KindExec), config.Bound{Task: t, Stages: stages}, proj.Settings())
	r.argv, r.isAlone = argv, r.kind == record.KindExec
	r, err := after.apply(r)
	if err != nil {
		return nil, err
	}
	return buildAll(ctx, proj, []request{r})
}

func kindOf(proj *project.Project, plain record.Kind) record.Kind {
	switch {
	case proj.Watching:
		return record.KindWatch
	case proj.Settings().Each != "":
		return record.KindEach
	default:
		return plain
	}
}

// maxEach bounds the commits of --each.
const maxEach = 1000

// onEachCommit plans every request on every commit of the range.
func onEachCommit(ctx context.Context, proj *project.Project, requests []request, checks []checked) ([]Planned, error) {
	const usage = record.CodeUsage
	revisions, repo := requests[0].settings.Each, checks[0].repo
	if proj.Overrides.From() != "" {
		return nil, usage.Errorf("--each names the commits to run on, so it does not go with --from")
	}
	if slices.ContainsFunc(checks, func(c checked) bool { return c.repo.Common != repo.Common }) {
		return nil, usage.Errorf("--each takes tasks of one repository at a time")
	}
	commits, err := repo.Log(ctx, revisions, maxEach+1)
	switch {
	case err != nil:
		return nil, usage.Errorf("%q is not a range of commits here; write one such as main..HEAD", revisions)
	case len(commits) == 0:
		return nil, usage.Errorf("the range %s holds no commits; check it with: git log %s", revisions, revisions)
	case len(commits) > maxEach:
		return nil, usage.Errorf("the range %s holds over %d commits; choose a shorter one", revisions, maxEach)
	}
	var plans []Planned
	taken := map[record.ID]bool{"": true}
	for _, entry := range commits {
		for i, r := range requests {
			for taken[r.id] {
				r.id = proj.Store.NewID()
			}
			taken[r.id] = true
			r.settings.From = config.From(entry.Commit)
			r.fixedTree = entry.Tree
			r.fixed = &record.Base{
				From: string(entry.Commit), Ref: entry.Commit.Short(), Commit: entry.Commit,
				Subject: cmp.Or(entry.Subject, "(no subject)"),
			}
			plans = append(plans, checks[i].plan(r))
		}
	}
	return plans, nil
}
