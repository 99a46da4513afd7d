package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"devtask/config/settings"
)

// settingFlag is a pflag.Value that only collects text. The package settings checks it.
type settingFlag struct {
	values map[string]string
	option settings.Option
}

func (s settingFlag) Set(value string) error {
	if earlier, given := s.values[s.option.Flag]; given && (s.option.Value == "GLOB" || s.option.Value == "RUN") {
		value = earlier + "\n" + value
	}
	s.values[s.option.Flag] = value
	return nil
}

func (s settingFlag) String() string { return "" }

func (s settingFlag) Type() string { return cmp.Or(s.option.Value, "bool") }

// settingFlags adds the flags that settings.Table lists for a command, with their completions.
func (in *invocation) settingFlags(cmd *cobra.Command, command settings.Command) {
	flags := cmd.Flags()
	if command == settings.Global {
		flags = cmd.PersistentFlags()
	}
	for _, option := range settings.Table {
		if option.Commands&command == 0 {
			continue
		}
		flag := flags.VarPF(settingFlag{in.flags, option}, option.Flag, option.Short, option.Help)
		if option.Value == "" {
			flag.NoOptDefVal = "true"
		}
		if complete := in.valuesOf(option); complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(option.Flag, complete) // the flag exists
		}
	}
}

// valuesOf is nil for a flag whose values are not completed.
func (in *invocation) valuesOf(option settings.Option) cobra.CompletionFunc {
	switch option.Value {
	case "BASE":
		return oneOf("upstream", "work", "staged", "HEAD")
	case "MODE":
		return oneOf("fetch", "strict", "none", "pull")
	case "RUNNER":
		return in.completeRunners
	case "RUN":
		return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return in.completeRuns(cmd, nil, typed)
		}
	}
	return nil
}

func oneOf(values ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}
