package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"devtask/config"
)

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
	for _, option := range slices.Concat(config.Options(), config.CallFlags()) {
		if slices.Contains(names, option.Flag) {
			flag := flags.VarPF(setting{in.flags, option}, option.Flag, option.Short, option.Help)
			if option.Value == "" {
				flag.NoOptDefVal = "true"
			}
		}
	}
}

// stageFlags are those of every command that runs stages in a worktree.
func (in *invocation) stageFlags(cmd *cobra.Command, more ...string) {
	common := []string{"timeout", "grace", "jobs", "artifact", "jail", "worktree-dir", "output-dir", "events"}
	in.settingFlags(cmd.Flags(), slices.Concat(more, common)...)
	_ = cmd.RegisterFlagCompletionFunc("on", in.completeRunners) // if it has that flag
	completeFlag(cmd, "from", "upstream", "work", "staged", "HEAD")
	completeFlag(cmd, "sync", "fetch", "strict", "none", "pull")
}

// completeFlag offers values for a flag, if the command has it.
func completeFlag(cmd *cobra.Command, name string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func (in *invocation) afterFlag(cmd *cobra.Command) {
	in.settingFlags(cmd.Flags(), "after")
	anyRun := func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return in.completeRuns(cmd, nil, typed)
	}
	_ = cmd.RegisterFlagCompletionFunc("after", anyRun) // the flag exists
}

func (in *invocation) runFlags(cmd *cobra.Command) {
	in.stageFlags(cmd, "from", "target", "remote", "sync", "each", "watch", "no-worktree-isolation",
		"no-auto-commit", "fail-fast", "fresh", "no-cache", "dry-run", "exit-code",
		"in-place", "apply", "mirror", "no-mirror", "mirror-limit", "branch", "serial", "parallel", "on", "name",
		"interactive")
	in.afterFlag(cmd)
}
