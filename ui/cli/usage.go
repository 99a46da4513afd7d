package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"devtask/internal/text"
	"devtask/task/record"
)

func flagError(cmd *cobra.Command, err error) error {
	advice := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		advice = adviseOnFlag(cmd, unknown)
	}
	help := cmd.CommandPath() + " --help"
	if !cmd.HasParent() { // its own help lists no flags
		help = "devtask help run"
	}
	return record.CodeUsage.Errorf("%v.%s See: %s", err, advice, help)
}

// adviseOnFlag guesses what was meant by a flag that the command lacks.
func adviseOnFlag(cmd *cobra.Command, unknown *pflag.NotExistError) string {
	if isLong := unknown.GetSpecifiedShortnames() == ""; isLong {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		if suggestion := text.Suggest("--"+unknown.GetSpecifiedName(), names); suggestion != "" {
			return suggestion
		}
	}
	if !cmd.HasParent() || cmd.Name() == "run" {
		return " A task's own arguments go after --."
	}
	return ""
}

// argCount checks the number of arguments.
func argCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usageError(cmd)
		}
		return nil
	}
}

func usageError(cmd *cobra.Command) error {
	return record.CodeUsage.Errorf("expected: %s\nSee: %s --help", cmd.UseLine(), cmd.CommandPath())
}

// splitAtDash separates a command's own arguments from those after "--".
func splitAtDash(cmd *cobra.Command, args []string) (own, rest []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

// first is the optional first argument.
func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
