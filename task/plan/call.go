package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"devtask/config"
	"devtask/config/catalog"
	"devtask/config/expand"
	"devtask/config/settings"
	"devtask/config/shell"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// calledTask is a task that a call names, with the project whose config has it.
type calledTask struct {
	proj *project.Project
	task config.Task
	// turn is described at Plan.Turn.
	turn int
}

// parseCall splits the words of a call into tasks and NAME=value pairs. Each word gets its own turn, unless
// the tasks run in parallel. inOneRun is set if they will share a worktree.
func parseCall(
	ctx context.Context, proj *project.Project, words []string, inOneRun bool,
) (tasks []calledTask, variables proc.Env, err error) {
	settings, turn := proj.Settings(), 0
	inParallel := !inOneRun && (settings.Parallel || settings.Each != "")
	for i, word := range words {
		if _, isTask := proj.Config.Listed(word); !isTask && config.IsVariable(word) {
			name, value, _ := strings.Cut(word, "=")
			if earlier, twice := variables.Lookup(name); twice && earlier != value {
				return nil, nil, record.CodeUsage.Errorf(
					"%s is given twice, and holds for all the tasks of a call. Keep one, or make two calls", name)
			}
			variables = variables.With(word)
			continue
		}
		named, findErr := tasksNamed(ctx, proj, word, inOneRun)
		if findErr != nil {
			return nil, nil, withLikelyFix(findErr, tasks, words, i)
		}
		for _, one := range named {
			if one.turn = turn; !inParallel || !slices.ContainsFunc(tasks, one.isSame) {
				tasks = append(tasks, one)
			}
		}
		if !inParallel {
			turn++
		}
	}
	if len(tasks) == 0 && len(variables) > 0 {
		return nil, nil, record.CodeUsage.Errorf(
			"name the task that gets %s, as in: devtask TASK %[1]s", text.Quote(variables[0]))
	}
	return tasks, variables, nil
}

func (c calledTask) isSame(other calledTask) bool {
	return c.proj.Config.Dir == other.proj.Config.Dir && c.task.Address() == other.task.Address()
}

// tasksNamed is one task, or for a glob of directories that of each directory which has it.
func tasksNamed(ctx context.Context, proj *project.Project, word string, inOneRun bool) ([]calledTask, error) {
	address, isAddress := config.ParseAddress(word)
	if _, isListed := proj.Config.Listed(word); isListed || !isAddress {
		t, err := proj.Config.Called(word)
		return []calledTask{{proj: proj, task: t}}, err
	}
	root := ""
	if proj.Repo != nil {
		root = proj.Root()
	}
	start := proj.Config.StartDir
	addresses, isGlob, err := catalog.MatchDirs(address, start, root)
	if err != nil {
		return nil, err
	}
	var all []calledTask
	for _, one := range addresses {
		at, projectErr := projectOf(ctx, proj, disk.Resolve(filepath.Join(start, one.Dir)), root, inOneRun)
		if projectErr != nil {
			return nil, projectErr
		}
		t, findErr := at.Config.TaskFrom(start, one)
		if isGlob && errors.Is(findErr, config.ErrNotInDir) {
			continue
		} else if findErr != nil {
			return nil, findErr
		}
		all = append(all, calledTask{proj: at, task: t})
	}
	if len(all) == 0 {
		return nil, catalog.NoMatch(address)
	}
	return all, nil
}

// projectOf returns the project in which a directory's tasks are planned. A directory with its own config is
// a separate project, unless its tasks must share a worktree with others.
func projectOf(ctx context.Context, proj *project.Project, dir, root string, inOneRun bool) (*project.Project, error) {
	sharesWorktree := inOneRun || proj.Caller != nil
	isOutside := root != "" && !disk.Within(root, dir)
	if sharesWorktree || isOutside || !disk.IsDir(dir) {
		return proj, nil
	}
	if file := catalog.FileFor(dir, root); file == "" || file == proj.Config.Path {
		return proj, nil
	}
	at, err := proj.In(ctx, dir)
	if err != nil {
		shown, _ := filepath.Rel(proj.Dir, dir)
		err = fmt.Errorf("in %s, %w", text.Safe(shown), err)
	}
	return at, err
}

// withLikelyFix extends the error for an unknown task with how to pass that word to the task before it.
func withLikelyFix(err error, before []calledTask, words []string, at int) error {
	if len(before) == 0 || !errors.Is(err, config.ErrUnknownTask) {
		return err
	}
	last := before[len(before)-1]
	described, _ := expand.Describe(last.proj.Config.Project, last.task)
	call := "devtask " + text.Quote(words[:at]...)
	isGiven := func(param config.Param) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, param.Name+"=") })
	}
	var fix string
	if param, fits := paramFor(words[at], slices.DeleteFunc(described.Params, isGiven)); fits {
		fix = call + " " + text.Quote(param.Name+"="+words[at])
	} else if slices.ContainsFunc(described.Stages, shell.TakesArgs) {
		fix = call + " -- " + text.Quote(words[at:]...)
	} else {
		return err
	}
	return config.Errorf("%v\nTo give it to %s: %s", err, last.task.Name, fix)
}

// paramFor guesses which parameter a bare value was meant for.
func paramFor(value string, params []config.Param) (config.Param, bool) {
	for _, fits := range []func(config.Param) bool{
		func(p config.Param) bool { return slices.Contains(p.Choices, value) },
		func(p config.Param) bool { return p.Choices == nil && p.Required },
		func(p config.Param) bool { return p.Choices == nil },
	} {
		if i := slices.IndexFunc(params, fits); i >= 0 {
			return params[i], true
		}
	}
	return config.Param{}, false
}

// bindAll gives each task what it takes of a call, and refuses a variable that none takes.
func bindAll(tasks []calledTask, given expand.Given) ([]config.Bound, error) {
	var params []config.Param
	var taken proc.Env
	var names []string
	var missing error
	all := make([]config.Bound, len(tasks))
	for i, one := range tasks {
		bound, err := expand.Bind(one.proj.Config.Project, one.task, given)
		if errors.Is(err, config.ErrMissingParam) { // a mistyped name is the likelier cause, so that is said first
			missing = err
			bound, err = expand.Describe(one.proj.Config.Project, one.task)
			bound.Values = slices.DeleteFunc(slices.Clone(given.Variables), func(pair string) bool {
				name, _, _ := strings.Cut(pair, "=")
				return !bound.Takes(name)
			})
		}
		if err != nil {
			return nil, err
		}
		all[i] = bound
		names = append(names, one.task.Name)
		params = append(params, bound.Params...)
		taken = append(taken, bound.Values...)
	}
	for _, pair := range given.Variables {
		name, _, _ := strings.Cut(pair, "=")
		if _, isTaken := taken.Lookup(name); !isTaken {
			return nil, config.UnknownParam(strings.Join(names, " or "), name, params)
		}
	}
	return all, missing
}

// runsOf reads a call, and returns one task for each of its runs. Tasks that run in order on the
// user's work are joined into one, so that each sees what those before it did.
func runsOf(
	ctx context.Context, proj *project.Project, words, args []string, after *Followed,
) (tasks []calledTask, variables proc.Env, err error) {
	inOneRun := proj.Settings().Serial
	tasks, variables, err = parseCall(ctx, proj, words, inOneRun)
	if err != nil || len(tasks) < 2 {
		return tasks, variables, err
	}
	overrides := overridesOfCall(proj, after)
	if !inOneRun {
		if inOneRun, err = sharesRun(proj, tasks, overrides); err != nil || !inOneRun {
			return tasks, variables, err
		}
		if tasks, _, err = parseCall(ctx, proj, words, inOneRun); err != nil {
			return nil, nil, err
		}
	}
	if err = checkTakeArgs(tasks, args); err != nil {
		return nil, nil, err
	}
	members := make([]config.Task, len(tasks))
	for i, one := range tasks {
		members[i] = one.task
	}
	joined, err := expand.Serial(proj.Config.Project, members, overrides)
	return []calledTask{{proj: proj, task: joined}}, variables, err
}

// overridesOfCall returns the call's settings, plus the base if all its tasks are forced onto one.
func overridesOfCall(proj *project.Project, after *Followed) settings.Layer {
	switch {
	case after != nil && proj.Flags["from"] == "":
		return proj.Overrides.WithFrom(cmp.Or(config.From(after.Run.Call.From), config.FromUpstream))
	case proj.Caller != nil || whyNoWorktree(proj.Repo) != "":
		return proj.Overrides.WithFrom(config.FromWork).Isolated()
	default:
		return proj.Overrides
	}
}

// sharesRun reports whether tasks that run in order share one worktree, and refuses them if their bases
// differ. The tasks of a glob, and those of a directory with its own workspace, need their own worktrees.
func sharesRun(proj *project.Project, tasks []calledTask, overrides settings.Layer) (bool, error) {
	turns := tasks[len(tasks)-1].turn + 1
	if turns == 1 {
		return false, nil
	}
	first := settings.For(tasks[0].proj.Config.Project, tasks[0].task, overrides)
	for _, other := range tasks[1:] {
		theirs := settings.For(other.proj.Config.Project, other.task, overrides)
		if err := expand.CheckSameBase(tasks[0].task, other.task, first, theirs); err != nil {
			return false, err
		}
	}
	hasOwnWorkspace := func(c calledTask) bool { return c.proj != proj && !c.proj.Config.Workspace.IsEmpty() }
	isOnWork := !first.Isolate || first.Watch || BaseOf(first).IsSnapshot()
	return isOnWork && turns == len(tasks) && !slices.ContainsFunc(tasks, hasOwnWorkspace), nil
}

// runsAlone reports whether no other task of the call has the same turn as the one at i.
func runsAlone(tasks []calledTask, i int) bool {
	return (i == 0 || tasks[i-1].turn != tasks[i].turn) && (i == len(tasks)-1 || tasks[i+1].turn != tasks[i].turn)
}
