package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"devtask/config"
	"devtask/config/expand"
	"devtask/config/shell"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/plain"
)

func (in *invocation) helpCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND|TASK]",
		Short:   "Explain a command or a task",
		Example: "  devtask help run\n  devtask help apply\n  devtask help deploy",
		GroupID: "other",
		Args:    argCount(0, 2),
		ValidArgsFunction: func(
			cmd *cobra.Command, _ []string, typed string,
		) ([]cobra.Completion, cobra.ShellCompDirective) {
			return in.complete(cmd, typed, func(e *task.Engine) []cobra.Completion {
				return slices.Concat(commandNames(root), e.Config.Names())
			})
		},
		RunE: func(help *cobra.Command, args []string) error {
			cmd, rest, _ := root.Find(args)
			switch {
			case len(rest) == 0:
				cmd.InitDefaultHelpFlag()
				return cmd.Help()
			case len(rest) > 1 || cmd != root && cmd.Name() != "run":
				return usageError(help)
			default:
				return in.explainTask(root, help, rest[0])
			}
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

func (in *invocation) explainTask(root, help *cobra.Command, name string) error {
	e, err := in.open(help, validConfig)
	if err != nil {
		return err
	}
	t, err := e.Config.Task(name)
	if _, isAddress := config.ParseAddress(name); err != nil && !isAddress {
		return record.CodeUsage.Errorf("there is no command or task %q.%s To see the tasks: devtask list",
			name, text.Suggest(name, slices.Concat(commandNames(root), e.Config.Names())))
	} else if err != nil {
		return err
	}
	described, err := expand.Describe(e.Config.Project, t)
	if err != nil {
		return err
	}
	return printReport(in, listingOf(described), in.taskHelp(described))
}

func (in *invocation) taskHelp(b config.Bound) []string {
	t := b.Task
	usage := strings.TrimSpace("devtask " + text.Quote(t.Name) + " " + paramsUsage(b.Params))
	if t.Found && len(t.Params) == 0 {
		usage += " [NAME=VALUE...]"
	}
	if slices.ContainsFunc(b.Stages, shell.TakesArgs) {
		usage += " [-- ARG...]"
	}
	lines := []string{text.Safe(cmp.Or(t.Desc, t.Name)), "", "Usage:", "  " + text.Safe(usage)}
	if len(t.Aliases) > 0 {
		lines = append(lines, "", "Aliases:", "  "+text.Safe(strings.Join(t.Aliases, ", ")))
	}
	if len(b.Params) > 0 {
		var rows [][]string
		for _, param := range b.Params {
			about := strings.TrimSpace(param.Desc + " " + paramTerms(param))
			rows = append(rows, []string{"  " + in.out.Bold(param.Name), text.Safe(about)})
		}
		lines = slices.Concat(lines, []string{"", "Parameters:"}, table(rows))
	}
	return slices.Concat(lines, []string{"", "Stages, from " + text.Safe(t.Source) + ":"},
		plain.Stages(in.out, b.Stages, nil))
}

func paramsUsage(params []config.Param) string {
	words := make([]string, len(params))
	for i, param := range params {
		words[i] = param.Usage()
	}
	return strings.Join(words, " ")
}

// paramTerms says, in brackets, which values a parameter takes.
func paramTerms(param config.Param) string {
	var terms []string
	if param.Choices != nil {
		terms = append(terms, "one of "+strings.Join(param.Choices, ", "))
	}
	switch {
	case param.Required:
		terms = append(terms, "required")
	case param.Default != nil:
		terms = append(terms, "default: "+text.Quote(*param.Default))
	default:
		terms = append(terms, "optional")
	}
	return "(" + strings.Join(terms, "; ") + ")"
}
