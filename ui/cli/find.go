package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"devtask/internal/text"
	"devtask/task"
	"devtask/task/history"
	"devtask/task/record"
)

// withRun opens the engine and finds the run that a command's first argument names, or else the
// latest that is usable.
func (in *invocation) withRun(
	usable history.Usable, do func(*cobra.Command, *task.Engine, record.Run) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		e, err := in.open(cmd, anyConfig)
		if err != nil {
			return err
		}
		own, _ := splitAtDash(cmd, args)
		var run record.Run
		if len(own) > 0 {
			run, err = e.Find(own[0])
		} else {
			run, err = in.latest(cmd, e, usable)
		}
		if err != nil {
			return err
		}
		return do(cmd, e, run)
	}
}

// needsCertainRun annotates a command that does not guess between runs that overlapped.
const needsCertainRun = "needs a certain run"

func (in *invocation) latest(cmd *cobra.Command, e *task.Engine, usable history.Usable) (record.Run, error) {
	latest, err := e.Latest(usable)
	if err != nil {
		return record.Run{}, err
	}
	candidates := []history.Summary{latest.Summary}
	if cmd.Annotations[needsCertainRun] != "" {
		candidates = append(candidates, latest.Alternatives()...)
	}
	switch {
	case len(candidates) > 1:
		slices.SortFunc(candidates, func(a, b history.Summary) int { return b.StartedAt.Compare(a.StartedAt) })
		return in.chooseRun(cmd.Context(), cmd.Name(), e, candidates)
	case !latest.IsNewest:
		in.note(fmt.Sprintf("The latest run to %s is %s, of %s (%s).",
			cmd.Name(), latest.ID, shortTitle(latest.Summary), text.Ago(time.Since(latest.StartedAt))))
	}
	return e.Load(latest.ID)
}

// chooseRun asks on a terminal, and else refuses.
func (in *invocation) chooseRun(
	ctx context.Context, command string, e *task.Engine, candidates []history.Summary,
) (record.Run, error) {
	const most = 10
	list := strings.Join(table(runRows(in.err, candidates[:min(len(candidates), most)])), "\n  ")
	const why = "it is not clear which of these runs to %s:\n  %s\n"
	if !isTerminal(in.Stdin) {
		return record.Run{}, record.CodeUsage.Errorf(why+"Name one, as in: devtask %[1]s %[3]s",
			command, list, candidates[0].ID)
	}
	typed, err := in.ask(ctx, fmt.Sprintf("devtask: "+why+"Which run? ", command, list))
	if err != nil {
		return record.Run{}, err
	}
	if typed == "" {
		return record.Run{}, record.CodeRefused.Errorf("no run was chosen, so nothing was done")
	}
	return e.Find(typed)
}

// findEach finds the runs that a command's arguments name, before it acts on any.
func findEach(args []string, find func(string) (record.ID, error)) ([]record.ID, error) {
	ids := make([]record.ID, len(args))
	for i, arg := range args {
		var err error
		if ids[i], err = find(arg); err != nil {
			return nil, err
		}
	}
	return ids, nil
}
