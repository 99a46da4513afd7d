package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"devtask/config/settings"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/record"
)

// healthStatus maps each kind of finding to the status whose symbol it shows.
var healthStatus = map[task.Health]record.Status{
	task.Healthy: record.Pass,
	task.Warning: record.Halted,
	task.Broken:  record.Fail,
}

func (in *invocation) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "doctor [--on RUNNER]",
		Short:       "Check git, the config, the remote, the folders and the jail",
		Example:     "  devtask doctor\n  devtask doctor --on box",
		Args:        argCount(0, 0),
		Annotations: map[string]string{skipsApplyRecovery: "it changes nothing"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			in.warnIfTaskHidden(cmd)
			options, err := in.options(validConfig)
			if err != nil {
				return err
			}
			findings := task.Diagnose(cmd.Context(), options)
			if slices.ContainsFunc(findings, func(f task.Finding) bool { return f.Health == task.Broken }) {
				in.exit = record.ExitInfra
			}
			var lines []string
			for _, f := range findings {
				mark := in.out.Mark(healthStatus[f.Health])
				lines = append(lines, fmt.Sprintf("%s %s: %s", mark, in.out.Bold(f.Check), text.SafeLines(f.Detail)))
				if f.Fix != "" {
					lines = append(lines, "    To fix: "+text.Safe(f.Fix))
				}
			}
			return printReport(in, struct {
				Version int            `json:"version"`
				Checks  []task.Finding `json:"checks"`
			}{record.Version, findings}, lines)
		},
	}
	in.settingFlags(cmd, settings.Doctor)
	cmd.Flags().Lookup("on").Usage = "check this runner (default: the runners in your user config)"
	return cmd
}

func (in *invocation) sweepCommand() *cobra.Command {
	var pool, merged bool
	cmd := &cobra.Command{
		Use:   "sweep [--merged] [--pool]",
		Short: "Save and remove the worktrees of runs that died",
		Long: `Save the work of runs whose devtask process died, and remove their worktrees.
Every run does this when it starts. sweep also fetches results that were left on
runners. It never touches a run in progress, and exits non-zero if it could not
finish.`,
		Example:     "  devtask sweep\n  devtask sweep --merged --pool",
		Args:        argCount(0, 0),
		Annotations: map[string]string{noDryRun: "worktrees", skipsApplyRecovery: "that is part of its report"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := in.open(cmd, anyConfig)
			if err != nil {
				return err
			}
			swept, err := e.Sweep(cmd.Context(), pool, merged)
			if slices.ContainsFunc(swept.Runs, func(run record.Run) bool { return run.Worktree != "" }) {
				in.exit = record.ExitNotSaved
			} else if len(swept.Warnings) > 0 {
				in.exit = record.ExitInfra
			}
			notes := swept.Notes()
			for i := range notes {
				notes[i] = text.Safe(notes[i])
			}
			if len(notes) == 0 && err == nil {
				notes = []string{"Nothing to sweep."}
			}
			return cmp.Or(printReport(in, swept, notes), err)
		},
	}
	cmd.Flags().BoolVar(&merged, "merged", false, "also delete result branches that are merged into the target")
	cmd.Flags().BoolVar(&pool, "pool", false, "also delete the cached worktrees")
	in.settingFlags(cmd, settings.Sweep)
	return cmd
}
