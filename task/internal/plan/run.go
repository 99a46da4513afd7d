package plan

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/task/internal/site"
	"devtask/task/record"
)

// maxEach bounds the commits of --each.
const maxEach = 1000

// Tasks plans a call of the named tasks.
func Tasks(ctx context.Context, s *site.Site, names, args []string) ([]Planned, error) {
	if s.ConfigErr != nil {
		return nil, s.ConfigErr
	}
	var requests []request
	for _, name := range names {
		t, err := s.Project.Task(name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(requests, func(r request) bool { return r.task.Name == t.Name }) {
			continue
		}
		stages, err := s.Project.Stages(t)
		if err != nil {
			return nil, err
		}
		if len(args) > 0 && !slices.ContainsFunc(stages, config.Stage.TakesArgs) {
			return nil, record.CodeUsage.Errorf(
				`task %q takes no arguments, so they would be ignored; put "$@" in its command where they belong`,
				t.Name)
		}
		settings := s.SettingsOf(t)
		requests = append(requests, request{
			kind: kindOf(s, record.KindRun), task: t, settings: settings, phases: []Stages{stages},
			args: args, artifacts: artifactsOf(t, settings), start: startOf(s, t, stages, calledFrom(s)),
		})
	}
	if len(requests) == 1 {
		requests[0].stdin = requests[0].task.Found && requests[0].kind == record.KindRun
	}
	return buildAll(ctx, s, requests)
}

// calledFrom is the current folder, as a path from the one in which stages run.
func calledFrom(s *site.Site) string {
	_, dir := s.InPlace()
	rel, _ := filepath.Rel(dir, s.Dir)
	return rel
}

// startOf is folder, if the task is a found one whose tool finds its file from there.
func startOf(s *site.Site, t config.Task, stages []config.Stage, folder string) string {
	_, dir := s.InPlace()
	if !t.Found || folder == "." || !ecosystem.Reaches(stages[0].Tool, dir, folder) {
		return ""
	}
	return folder
}

// Exec plans one command, which runs with no shell, in the counterpart of the folder
// that it was called from.
func Exec(ctx context.Context, s *site.Site, argv []string) ([]Planned, error) {
	t, stages := s.Project.Exec("exec", argv)
	if _, dir := s.InPlace(); disk.Within(s.Root(), s.Dir) && dir != s.Dir {
		stages[0].Dir, _ = filepath.Rel(dir, s.Dir)
	}
	settings := s.Settings()
	return buildAll(ctx, s, []request{{
		kind: kindOf(s, record.KindExec), task: t, settings: settings, phases: []Stages{stages},
		argv: argv, artifacts: artifactsOf(t, settings),
	}})
}

func kindOf(s *site.Site, plain record.Kind) record.Kind {
	switch {
	case s.Watching:
		return record.KindWatch
	case s.Settings().Each != "":
		return record.KindEach
	default:
		return plain
	}
}

func buildAll(ctx context.Context, s *site.Site, requests []request) ([]Planned, error) {
	checks := make([]checked, len(requests))
	for i, r := range requests {
		var err error
		if checks[i], err = check(ctx, s, r); err != nil {
			return nil, err
		}
	}
	if len(requests) > 0 && requests[0].kind == record.KindEach {
		return onEachCommit(ctx, s, requests, checks)
	}
	plans := make([]Planned, len(requests))
	for i, r := range requests {
		plans[i] = checks[i].plan(r)
	}
	return plans, nil
}

// onEachCommit plans every request on every commit of the range.
func onEachCommit(ctx context.Context, s *site.Site, requests []request, checks []checked) ([]Planned, error) {
	usage, revisions, repo := record.CodeUsage, requests[0].settings.Each, checks[0].placing.repo
	if s.Overrides.From() != "" {
		return nil, usage.Errorf("--each names the commits to run on, so it does not go with --from")
	}
	if slices.ContainsFunc(checks, func(c checked) bool { return c.placing.repo.Common != repo.Common }) {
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
				r.id = s.Store.NewID()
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
