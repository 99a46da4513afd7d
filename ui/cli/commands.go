package cli

import (
	"github.com/spf13/cobra"

	"devtask/internal/text"
	"devtask/task/record"
)

// Describe returns the tree of commands, for generating documentation.
func Describe() *cobra.Command {
	return (&invocation{flags: map[string]string{}}).commands()
}

func (in *invocation) commands() *cobra.Command {
	root := &cobra.Command{
		Use:   "devtask [TASK...] [-- ARG...]",
		Short: "Run tasks in git worktrees of their own, while you keep editing",
		Long: `devtask runs each task in a detached git worktree, and never touches your files,
index, branch or stash. What a task changes is saved as a branch or a patch, also
when it fails or you press Ctrl-C.

Tasks come from devtask.yaml, a Makefile, a justfile, a Taskfile, package.json,
go.mod or Cargo.toml. With no task, devtask opens a picker.`,
		Example: `  devtask                       pick a task
  devtask lint test             run two tasks side by side
  devtask test --from work      test a snapshot of your uncommitted work
  devtask test -- -run Login    pass arguments to the task
  devtask exec -- gofmt -w .    run one command, and save what it changes`,
		Args:                  cobra.ArbitraryArgs,
		RunE:                  in.runTasks,
		ValidArgsFunction:     in.completeTasks,
		Version:               in.version(),
		SilenceErrors:         true,
		SilenceUsage:          true,
		DisableFlagsInUseLine: true,
	}
	root.SetVersionTemplate("devtask {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	root.PersistentFlags().StringVarP(&in.dir, "directory", "C", "", "act as if started in `DIR`")
	root.PersistentFlags().StringVar(&in.configFile, "config", "", "read `FILE` in place of devtask.yaml")
	_ = root.MarkPersistentFlagDirname("directory")
	in.settingFlags(root.PersistentFlags(), "json", "plain")
	in.runFlags(root)

	groups := []struct {
		id, title string
		commands  []*cobra.Command
	}{
		{"run", "Running:", []*cobra.Command{
			in.runCommand(), in.execCommand(), in.listCommand(),
		}},
		{"read", "Reading results:", []*cobra.Command{
			in.runsCommand(), in.showCommand(), in.logsCommand(), in.diffCommand(),
		}},
		{"act", "Acting on results:", []*cobra.Command{
			in.applyCommand(), in.resumeCommand(), in.retryCommand(), in.inspectCommand(),
			in.discardCommand(), in.verifyCommand(), in.promoteCommand(),
		}},
		{"other", "Looking after devtask:", []*cobra.Command{
			in.initCommand(), in.doctorCommand(), in.sweepCommand(), in.schemaCommand(), in.versionCommand(),
		}},
	}
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.id, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.id
			cmd.DisableFlagsInUseLine = true
			if cmd.ValidArgsFunction == nil {
				cmd.ValidArgsFunction = cobra.NoFileCompletions
			}
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommand(helpCommand(root))
	root.AddCommand(in.completionCommand())
	return root
}

func helpCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use:       "help [COMMAND]",
		Short:     "Explain a command",
		GroupID:   "other",
		Args:      takes(0, 1),
		ValidArgs: commandNames(root),
		RunE: func(_ *cobra.Command, args []string) error {
			cmd, rest, _ := root.Find(args)
			if len(rest) > 0 {
				name := rest[0]
				return record.CodeUsage.Errorf("there is no command %q.%s To see a task: devtask %s --dry-run",
					name, text.Suggest(name, commandNames(root)), name)
			}
			cmd.InitDefaultHelpFlag()
			return cmd.Help()
		},
	}
}

func commandNames(root *cobra.Command) []string {
	var names []string
	for _, cmd := range root.Commands() {
		names = append(names, cmd.Name())
	}
	return names
}
