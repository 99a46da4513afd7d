package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"devtask/config"
	"devtask/config/expand"
	"devtask/config/file"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/plan"
	"devtask/task/record"
)

func (in *invocation) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the tasks",
		Long:    "List each task, its file and the base it runs on. No project code is run.",
		Example: "  devtask list\n  devtask list --json",
		Args:    argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := in.open(cmd, validConfig)
			if err != nil {
				return err
			}
			return in.list(e)
		},
	}
}

type listedTask struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Desc    string `json:"desc,omitempty"`
	Source  string `json:"source"`
	// Base is what --from takes, or "in place".
	Base string `json:"base"`
	// Hot is set if the user's saves would be copied into its run.
	Hot     bool     `json:"hot,omitempty"`
	Aliases []string `json:"aliases,omitempty"`
	Stages  []string `json:"stages"`
	// Params include those of the tasks that it runs.
	Params []config.Param `json:"params,omitempty"`
}

func listingOf(b config.Bound) listedTask {
	t := b.Task
	one := listedTask{
		Version: record.Version, Name: t.Name, Desc: t.Desc, Source: t.Source, Aliases: t.Aliases, Params: b.Params,
	}
	for _, s := range b.Stages {
		one.Stages = append(one.Stages, s.Name)
	}
	return one
}

func (in *invocation) list(e *task.Engine) error {
	if len(e.Config.Tasks) == 0 {
		return printLines(in.Stderr, config.HowToStart)
	}
	var listed []listedTask
	var rows [][]string
	for _, t := range e.Config.Tasks {
		described, err := expand.Describe(e.Config.Project, t)
		if err != nil {
			return err
		}
		one := listingOf(described)
		one.Base = plan.BaseName(e.Project, t)
		one.Hot = plan.IsHot(e.Project, t)
		listed = append(listed, one)
		if one.Hot {
			one.Base += ", hot"
		}
		rows = append(rows, []string{
			in.out.Bold(text.Safe(t.Name)), in.out.Dim(text.Safe(t.Source)), in.out.Dim(text.Safe(one.Base)),
			text.Safe(aboutTask(described)),
		})
	}
	if in.json {
		return printJSON(in.Stdout, listed...)
	}
	return printLines(in.Stdout, table(rows)...)
}

// aboutTask is a task's description, or else what it runs, with its parameters and aliases.
func aboutTask(b config.Bound) string {
	about := b.Task.Desc
	switch {
	case about != "":
	case len(b.Stages) > 1 || b.Stages[0].Dependency:
		about = strings.Join(listingOf(b).Stages, ", ")
	case b.Stages[0].Tool == "":
		about = text.FirstLine(b.Stages[0].Command())
	}
	if len(b.Params) > 0 {
		about = strings.TrimSpace(about + "  " + paramsUsage(b.Params))
	}
	if len(b.Task.Aliases) > 0 {
		about += " (also: " + strings.Join(b.Task.Aliases, ", ") + ")"
	}
	return about
}

func (in *invocation) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "init",
		Short:       "Write a starter devtask.yaml for this project",
		Example:     "  devtask init",
		Args:        argCount(0, 0),
		Annotations: map[string]string{noDryRun: "files"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := in.open(cmd, anyConfig)
			if err != nil {
				return err
			}
			path, err := file.WriteStarter(e.Config.Dir, e.Root())
			if err != nil {
				return err
			}
			return printReport(in, struct {
				Version int    `json:"version"`
				Path    string `json:"path"`
			}{record.Version, path}, []string{"Wrote " + text.Safe(path) + ". To see its tasks: devtask list"})
		},
	}
}

func (in *invocation) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of devtask.yaml",
		Example: "  devtask schema > devtask.schema.json",
		Args:    argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			in.warnIfTaskHidden(cmd)
			return printLines(in.Stdout, file.Schema())
		},
	}
}
