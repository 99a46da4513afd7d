package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"devtask/config/settings"
)

// Describe returns the tree of commands, for generating documentation.
func Describe() *cobra.Command {
	return (&invocation{flags: map[string]string{}}).commands()
}

func (in *invocation) commands() *cobra.Command {
	root := &cobra.Command{
		Use:   "devtask [TASK...] [NAME=VALUE...] [-- ARG...]",
		Short: "Run tasks in git worktrees of their own, while you keep editing",
		Long: `devtask runs each task in a detached git worktree, and never touches your files,
index, branch or stash. What a task changes is saved as a branch or a patch, also
when it fails or you press Ctrl-C.

Tasks come from devtask.yaml, a Makefile, a justfile, a Taskfile, package.json,
mise.toml, deno.json, go.mod, Cargo.toml, pyproject.toml, a Rakefile, pom.xml and
other build files. With no task, devtask opens the dashboard.`,
		Example: `  devtask                       open the dashboard
  devtask build test            run two tasks in order, and stop at a failure
  devtask -p lint test          run them side by side
  devtask deploy env=prod       give a task a parameter
  devtask ./apps/web:test       run a task of another folder
  devtask test --from work      test a snapshot of your uncommitted work
  devtask test -- -run Login    pass arguments to the task
  devtask exec -- gofmt -w .    run one command, and save what it changes
  devtask --version             print the version`,
		Args:                  cobra.ArbitraryArgs,
		RunE:                  in.versionOrTasks,
		ValidArgsFunction:     in.completeTasks,
		SilenceErrors:         true,
		SilenceUsage:          true,
		DisableFlagsInUseLine: true,
	}
	root.Flags().BoolP("version", "v", false, "print the version")
	root.SetFlagErrorFunc(flagError)
	root.PersistentFlags().StringVarP(&in.dir, "directory", "C", "", "act as if started in `DIR`")
	root.PersistentFlags().StringVar(&in.configFile, "config", "", "read `FILE` instead of devtask.yaml")
	_ = root.MarkPersistentFlagDirname("directory")
	in.settingFlags(root, settings.Global)
	in.settingFlags(root, settings.Run)
	in.detachFlag(root)

	liveCommands := in.shadowableCommands()
	for _, cmd := range liveCommands {
		if cmd.Annotations == nil {
			cmd.Annotations = map[string]string{}
		}
		cmd.Annotations[shadowable] = "true"
	}
	runs := in.runsCommand()
	runs.AddCommand(in.shadowableCommands()...)

	groups := []struct {
		id, title string
		commands  []*cobra.Command
	}{
		{"run", "Running:", []*cobra.Command{
			in.runCommand(), in.execCommand(), in.listCommand(),
		}},
		{"live", "Live runs:", liveCommands},
		{"read", "Reading results:", []*cobra.Command{
			runs, in.showCommand(), in.logsCommand(), in.diffCommand(),
		}},
		{"act", "Acting on results:", []*cobra.Command{
			in.applyCommand(), in.resumeCommand(), in.retryCommand(), in.inspectCommand(),
			in.discardCommand(), in.verifyCommand(), in.promoteCommand(),
		}},
		{"other", "Setup and upkeep:", []*cobra.Command{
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
			if slices.Contains([]string{"run", "exec", "retry", "resume", "verify"}, cmd.Name()) {
				in.detachFlag(cmd)
			}
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommand(in.helpCommand(root))
	root.AddCommand(in.completionCommand())
	shortenHelp(root)
	return root
}
