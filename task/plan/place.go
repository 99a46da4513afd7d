package plan

import (
	"cmp"
	"context"
	"fmt"

	"devtask/config"
	"devtask/config/settings"
	"devtask/task/project"
	"devtask/task/record"
)

// maxDepth bounds how often devtask may call itself.
const maxDepth = 16

// choosePlace decides between a worktree and the checkout. It is the only code
// that ever chooses the checkout, and it does so before anything can fail.
func choosePlace(ctx context.Context, r request) (checked, error) {
	proj, t := r.proj, r.task
	repo := proj.Repo
	if t.Repo != "" {
		var err error
		if repo, err = proj.RepoAt(ctx, t.Repo); err != nil {
			return checked{}, err
		}
	}
	place := Place{
		Project: proj.Config.Dir, Folder: ".", Config: proj.Config.Path, Checkout: proj.Root(), Repo: t.Repo,
		Found: t.Found, Start: r.start, GitDir: proj.GitDir(),
	}
	if repo != nil {
		place.Folder = repo.Folder
	}
	from := proj.Overrides.From()
	switch {
	case proj.Caller != nil && proj.Caller.Depth >= maxDepth:
		return checked{}, record.CodeUsage.Errorf(
			"devtask has called itself %d times over; does task %q run itself?", maxDepth, t.Name)
	case r.settings.Watch && cmp.Or(from, config.FromWork) != config.FromWork:
		return checked{}, record.CodeUsage.Errorf(
			"--watch runs on snapshots of your work, so it does not go with --from %s", from)
	case r.kind == record.KindEach && settings.IsTrue(proj.Flags["apply"]):
		return checked{}, record.CodeUsage.Errorf(
			"--each has a result for every commit, so it does not go with --apply. Afterwards: devtask apply RUN")
	case proj.Overrides.Mirror() == config.On && !r.settings.Isolate:
		return checked{}, record.CodeUsage.Errorf(
			"--mirror needs a worktree, and this run is in place; drop one of the two")
	case t.Repo != "" && !r.settings.Isolate:
		return checked{}, record.CodeUsage.Errorf(
			"task %q runs in a worktree of %s, so it cannot run in place", t.Name, t.Repo)
	}

	isNested := t.Repo == "" && proj.Caller != nil
	obstacle := whyNoWorktree(repo)
	if !isNested && obstacle == "" && r.settings.Isolate {
		place.Isolated = true
		return checked{place: place, repo: repo}, proj.CheckWorktreeRoot(repo, r.settings)
	}
	place.Root, place.Dir = proj.InPlace()
	place.IsShared = r.settings.Parallel
	chosen := checked{place: place}
	if !isNested {
		if err := checkInPlace(r, obstacle); err != nil {
			return checked{}, err
		}
		if obstacle != "" {
			chosen.notices = []string{fmt.Sprintf("Running in place, because %s. Nothing is saved.", obstacle)}
		}
		if len(t.Scope) > 0 {
			chosen.warnings = []string{"The task's scope is not enforced in place."}
		}
	}
	if command := r.worktreeCommand(); command != "" {
		return checked{}, record.CodeUsage.Errorf(
			"%s needs a worktree of its own: call it from your checkout, in a repository with a commit", command)
	}
	return chosen, nil
}

const inPlaceName = "in place"

// BaseName describes the code that a task runs on, without calling git.
func BaseName(proj *project.Project, t config.Task) string {
	settings := proj.SettingsOf(t)
	if t.Repo == "" && (!settings.Isolate || proj.Caller != nil || whyNoWorktree(proj.Repo) != "") {
		return inPlaceName
	}
	return string(settings.From)
}

func whyNoWorktree(repo *project.Repo) string {
	switch {
	case repo == nil:
		return "this is not a git repository"
	case repo.Head == "":
		return "this repository has no commit yet"
	default:
		return ""
	}
}

// checkInPlace refuses a request that needs a worktree. obstacle is why there is none, or empty if the user
// chose that.
func checkInPlace(r request, obstacle string) error {
	from := r.proj.Overrides.From()
	withoutConfig := settings.For(new(config.Project), config.Task{}, r.proj.Overrides)
	askedByCall := !withoutConfig.Isolate
	switch {
	case from != "" && from != config.FromWork:
		why := cmp.Or(obstacle, "this run is in place; drop one of the two")
		return record.CodeUsage.Errorf("--from %s needs a worktree, and %s", from, why)
	case obstacle != "" && (r.settings.Each != "" || r.settings.Watch):
		return record.CodeUsage.Errorf("--each and --watch need a worktree, and %s", obstacle)
	case obstacle != "" && r.settings.Jail:
		return record.CodeJailUnavailable.Errorf(
			"task %q asks for the jail, which needs a worktree, and %s", r.task.Name, obstacle)
	case len(r.task.Scope) > 0 && obstacle != "" && !askedByCall:
		return record.CodeUsage.Errorf("task %q has a scope, which only a worktree can keep, and %s. "+
			"To run it without its scope, add --in-place", r.task.Name, obstacle)
	case len(r.task.Scope) > 0 && !askedByCall:
		return record.CodeUsage.Errorf("task %q has a scope, which only a worktree can keep, and a config says "+
			"isolate: false. Give the task isolate: true, or call it with --no-worktree-isolation", r.task.Name)
	}
	return nil
}

// worktreeCommand is the command or flag of a request that never runs in place, or else empty.
func (r request) worktreeCommand() string {
	switch {
	case r.earlier.After != "":
		return "--after"
	case r.kind == record.KindRun || r.kind == record.KindExec:
		return ""
	case r.kind == record.KindEach || r.kind == record.KindWatch:
		return "--" + string(r.kind)
	default:
		return string(r.kind)
	}
}
