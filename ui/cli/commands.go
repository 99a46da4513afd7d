package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task/record"
)

// changes annotates a command that acts, and has no dry run.
const changes = "changes"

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
		Args: cobra.ArbitraryArgs, RunE: in.runTasks, ValidArgsFunction: in.completeTasks,
		Version: in.version(), SilenceErrors: true, SilenceUsage: true, DisableFlagsInUseLine: true,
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
		{"run", "Running:", []*cobra.Command{in.runCommand(), in.execCommand(), in.listCommand()}},
		{"read", "Reading results:", []*cobra.Command{in.runsCommand(), in.showCommand(), in.logsCommand(), in.diffCommand()}},
		{"act", "Acting on results:", []*cobra.Command{
			in.applyCommand(), in.resumeCommand(), in.retryCommand(), in.inspectCommand(), in.discardCommand(), in.verifyCommand(), in.promoteCommand(),
		}},
		{"other", "Looking after devtask:", []*cobra.Command{in.initCommand(), in.doctorCommand(), in.sweepCommand(), in.schemaCommand(), in.versionCommand()}},
	}
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.id, Title: group.title})
		for _, cmd := range group.commands {
			if cmd.GroupID, cmd.DisableFlagsInUseLine = group.id, true; cmd.ValidArgsFunction == nil {
				cmd.ValidArgsFunction = cobra.NoFileCompletions
			}
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommand(&cobra.Command{
		Use: "help [COMMAND]", Short: "Explain a command", GroupID: "other", Args: takes(0, 1), ValidArgs: commandNames(root),
		RunE: func(_ *cobra.Command, args []string) error {
			cmd, rest, _ := root.Find(args)
			if len(rest) > 0 {
				return record.CodeUsage.Errorf("there is no command %q.%s To see a task: devtask %s --dry-run", rest[0], text.Suggest(rest[0], commandNames(root)), rest[0])
			}
			cmd.InitDefaultHelpFlag()
			return cmd.Help()
		},
	})
	root.AddCommand(in.completionCommand())
	return root
}

func commandNames(root *cobra.Command) []string {
	var names []string
	for _, cmd := range root.Commands() {
		names = append(names, cmd.Name())
	}
	return names
}

func flagError(cmd *cobra.Command, err error) error {
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	advice := ""
	if unknown, ok := strings.CutPrefix(err.Error(), "unknown flag: "); ok {
		advice = text.Suggest(unknown, names)
	}
	if strings.HasPrefix(err.Error(), "unknown") && advice == "" && (!cmd.HasParent() || cmd.Name() == "run") {
		advice = " A task's own arguments go after --."
	}
	return record.CodeUsage.Errorf("%v.%s See: %s --help", err, advice, cmd.CommandPath())
}

// takes checks the number of arguments before any "--".
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return record.CodeUsage.Errorf("expected: %s\nSee: %s --help", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// splitAtDash separates a command's own arguments from those after "--".
func splitAtDash(cmd *cobra.Command, args []string) (own, rest []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

// first is the optional first argument.
func first(args []string) string { return append(slices.Clip(args), "")[0] }

// setting is a flag whose text goes to the package config, which checks it.
type setting struct {
	values map[string]string
	option config.Option
}

func (s setting) Set(value string) error {
	if earlier, given := s.values[s.option.Flag]; given && s.option.Value == "GLOB" {
		value = earlier + "\n" + value
	}
	s.values[s.option.Flag] = value
	return nil
}

func (s setting) String() string { return "" }

func (s setting) Type() string {
	if s.option.Value == "" {
		return "bool"
	}
	return s.option.Value
}

func (in *invocation) settingFlags(flags *pflag.FlagSet, names ...string) {
	for _, option := range config.Options() {
		if slices.Contains(names, option.Flag) {
			if flag := flags.VarPF(setting{in.flags, option}, option.Flag, option.Short, option.Help); option.Value == "" {
				flag.NoOptDefVal = "true"
			}
		}
	}
}

// stageFlags are those of every command that runs stages in a worktree.
func (in *invocation) stageFlags(cmd *cobra.Command, more ...string) {
	in.settingFlags(cmd.Flags(), append(more, "timeout", "grace", "jobs", "artifact", "jail", "worktree-dir", "output-dir", "events")...)
	_ = cmd.RegisterFlagCompletionFunc("from", cobra.FixedCompletions([]string{"upstream", "work", "staged", "HEAD"}, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("sync", cobra.FixedCompletions([]string{"fetch", "strict", "none", "pull"}, cobra.ShellCompDirectiveNoFileComp))
}

func (in *invocation) runFlags(cmd *cobra.Command) {
	in.stageFlags(cmd, "from", "target", "remote", "sync", "each", "watch", "no-worktree-isolation", "no-auto-commit",
		"fail-fast", "fresh", "no-cache", "dry-run", "exit-code")
}
