package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/record"
)

func (in *invocation) listCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the tasks", Long: "List the tasks. None of the project's code is run to find them.",
		Example: "  devtask list\n  devtask list --json", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := in.open(cmd, false)
			if err != nil {
				return err
			}
			return in.list(e)
		},
	}
}

type listedTask struct {
	Version int      `json:"version"`
	Name    string   `json:"name"`
	Desc    string   `json:"desc,omitempty"`
	Source  string   `json:"source"`
	Aliases []string `json:"aliases,omitempty"`
	Stages  []string `json:"stages"`
}

func (in *invocation) list(e *task.Engine) error {
	if len(e.Project.Tasks) == 0 {
		return printLines(in.Stderr, config.NoTasks)
	}
	var listed []listedTask
	var rows [][]string
	for _, t := range e.Project.Tasks {
		one := listedTask{Version: record.Version, Name: t.Name, Desc: t.Desc, Source: t.Source, Aliases: t.Aliases}
		stages, _ := e.Project.Stages(t) // loading has checked them
		for _, s := range stages {
			one.Stages = append(one.Stages, s.Name)
		}
		about := t.Desc
		if about == "" && len(stages) > 1 {
			about = strings.Join(one.Stages, ", ")
		} else if about == "" && stages[0].Tool == "" {
			about = text.FirstLine(stages[0].Command())
		}
		if len(t.Aliases) > 0 {
			about += " (also: " + strings.Join(t.Aliases, ", ") + ")"
		}
		listed, rows = append(listed, one), append(rows, []string{in.out.Bold(text.Safe(t.Name)), in.out.Dim(text.Safe(t.Source)), text.Safe(about)})
	}
	if in.json {
		return printJSON(in.Stdout, listed...)
	}
	return printLines(in.Stdout, table(rows)...)
}

func (in *invocation) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init", Short: "Write a devtask.yaml that fits the project", Example: "  devtask init", Args: takes(0, 0),
		Annotations: map[string]string{changes: "files"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := in.open(cmd, true)
			if err != nil {
				return err
			}
			path, err := config.WriteStarter(e.Project.Dir, e.Root())
			if err != nil {
				return err
			}
			return answer(in, struct {
				Version int    `json:"version"`
				Path    string `json:"path"`
			}{record.Version, path}, []string{"Wrote " + text.Safe(path) + ". To see its tasks: devtask list"})
		},
	}
}

func (in *invocation) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check git, the config, the remote, the folders and the jail", Example: "  devtask doctor", Args: takes(0, 0),
		Annotations: map[string]string{leavesApplies: "it changes nothing"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			in.mentionTask(cmd)
			options, err := in.options(false)
			if err != nil {
				return err
			}
			findings := task.Diagnose(cmd.Context(), options)
			if slices.ContainsFunc(findings, func(f task.Finding) bool { return f.Health == task.Broken }) {
				in.exit = record.ExitInfra
			}
			var lines []string
			for _, f := range findings {
				status := map[task.Health]record.Status{task.Healthy: record.Pass, task.Warning: record.Halted, task.Broken: record.Fail}[f.Health]
				lines = append(lines, fmt.Sprintf("%s %s: %s", in.out.Mark(status), in.out.Bold(f.Check), text.SafeLines(f.Detail)))
				if f.Mend != "" {
					lines = append(lines, "    To mend: "+text.Safe(f.Mend))
				}
			}
			return answer(in, struct {
				Version int            `json:"version"`
				Checks  []task.Finding `json:"checks"`
			}{record.Version, findings}, lines)
		},
	}
}

// mentionTask is for a command that needs no engine, but may hide a task.
func (in *invocation) mentionTask(cmd *cobra.Command) {
	if _, err := in.open(cmd, false); err != nil {
		in.json = config.IsTrue(cmp.Or(in.flags["json"], in.env.Get("DEVTASK_JSON")))
	}
}

func (in *invocation) sweepCommand() *cobra.Command {
	var pool, merged bool
	cmd := &cobra.Command{
		Use: "sweep [--merged] [--pool]", Short: "Save and remove the worktrees of runs that died",
		Long:    "Save and remove the worktrees of runs whose devtask died. Every run does this\nfirst. A live run is never swept.",
		Example: "  devtask sweep\n  devtask sweep --merged --pool", Args: takes(0, 0),
		Annotations: map[string]string{changes: "worktrees", leavesApplies: "that is part of its report"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := in.open(cmd, true)
			if err != nil {
				return err
			}
			swept, err := e.Sweep(cmd.Context(), pool, merged)
			if slices.ContainsFunc(swept.Runs, func(run record.Run) bool { return run.Worktree != "" }) {
				in.exit = record.ExitNotSaved
			}
			notes := swept.Notes()
			for i := range notes {
				notes[i] = text.Safe(notes[i])
			}
			if len(notes) == 0 && err == nil {
				notes = []string{"Nothing to sweep."}
			}
			return cmp.Or(answer(in, swept, notes), err)
		},
	}
	cmd.Flags().BoolVar(&merged, "merged", false, "also delete devtask's branches that the target contains")
	cmd.Flags().BoolVar(&pool, "pool", false, "also delete the parked worktrees")
	in.settingFlags(cmd.Flags(), "worktree-dir", "target", "remote", "sync", "grace")
	return cmd
}

func (in *invocation) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of devtask.yaml", Example: "  devtask schema > devtask.schema.json", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			in.mentionTask(cmd)
			return printLines(in.Stdout, config.Schema())
		},
	}
}

func (in *invocation) version() string {
	if info, ok := debug.ReadBuildInfo(); ok && in.Version == "" && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return cmp.Or(in.Version, "devel")
}

func (in *invocation) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  devtask version", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			in.mentionTask(cmd)
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return answer(in, struct {
				Version  int    `json:"version"`
				Devtask  string `json:"devtask"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{record.Version, in.version(), runtime.Version(), platform}, []string{fmt.Sprintf("devtask %s (%s, %s)", in.version(), runtime.Version(), platform)})
		},
	}
}
