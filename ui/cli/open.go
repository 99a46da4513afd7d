package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/preserve/apply"
	"devtask/task"
	"devtask/task/record"
)

// skipsApplyRecovery annotates, with the reason, a command that does not start by
// recovering an apply that was killed.
const skipsApplyRecovery = "leaves applies"

// noDryRun annotates, with what it changes, a command that acts and has no dry run.
const noDryRun = "changes"

// configNeed is what a command asks of the project's config.
type configNeed int

const (
	// validConfig makes a mistake in it an error.
	validConfig configNeed = iota
	// anyConfig makes it a warning, so that results can still be read and applied.
	anyConfig
)

func (in *invocation) options(need configNeed) (task.Options, error) {
	dir, err := filepath.Abs(cmp.Or(in.dir, in.env.Get("DEVTASK_DIRECTORY")))
	if err != nil {
		return task.Options{}, record.CodeUsage.Errorf("the current folder is gone (%v); change to another", err)
	}
	return task.Options{
		Dir:          dir,
		ConfigFile:   cmp.Or(in.configFile, in.env.Get("DEVTASK_CONFIG")),
		Flags:        in.flags,
		Env:          in.env,
		Procs:        in.procs,
		Input:        proc.PipedInput(in.Stdin),
		IsOnTerminal: isTerminal(in.Stdin) && isTerminal(in.Stdout),
		Lenient:      need == anyConfig,
	}, nil
}

// open opens the engine for a command.
func (in *invocation) open(cmd *cobra.Command, need configNeed) (*task.Engine, error) {
	options, err := in.options(need)
	if err != nil {
		return nil, err
	}
	e, err := in.openRecovered(cmd, options)
	if err != nil {
		return nil, err
	}
	for _, warning := range e.Config.Warnings {
		in.note("Warning: " + warning)
	}
	if _, isTask := e.Config.Listed(cmd.Name()); isTask && cmd.Parent() == cmd.Root() {
		const hidden = "%q is a command, so it wins over your task of that name. To run the task: devtask run %s"
		in.note(fmt.Sprintf(hidden, cmd.Name(), cmd.Name()))
	}
	settings := e.Settings()
	in.json = settings.JSON
	if settings.DryRun && cmd.Annotations[noDryRun] != "" {
		return nil, record.CodeUsage.Errorf("%s has no dry run, so nothing was done; unset DEVTASK_DRY_RUN", cmd.Name())
	}
	return e, nil
}

// openRecovered opens the engine once no apply is left half done.
func (in *invocation) openRecovered(cmd *cobra.Command, options task.Options) (*task.Engine, error) {
	e, err := task.Open(cmd.Context(), options)
	recovering := e
	if errors.As(err, new(*config.Error)) {
		// The config may be among the files of that apply.
		lenient := options
		lenient.Lenient = true
		recovering, _ = task.Open(cmd.Context(), lenient)
	}
	if recovering == nil || cmd.Annotations[skipsApplyRecovery] != "" || recovering.Settings().DryRun {
		return e, err
	}
	notes := apply.Recover(cmd.Context(), recovering.Project)
	if len(notes) == 0 {
		return e, err
	}
	for _, note := range notes {
		in.note(note)
	}
	return task.Open(cmd.Context(), options)
}

// warnIfTaskHidden is for a command that needs no engine, but may hide a task.
func (in *invocation) warnIfTaskHidden(cmd *cobra.Command) {
	if _, err := in.open(cmd, validConfig); err != nil {
		in.json = in.askedForJSON()
	}
}
