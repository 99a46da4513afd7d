package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"devtask/config"
	"devtask/config/expand"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/history"
	"devtask/task/record"
)

func (in *invocation) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:                   "completion bash|zsh|fish",
		Short:                 "Print a completion script",
		GroupID:               "other",
		DisableFlagsInUseLine: true,
		Long:                  "Print a script that completes commands, flags, task names and run ids.",
		Example: "  source <(devtask completion bash)\n" +
			"  source <(devtask completion zsh)\n" +
			"  devtask completion fish | source",
		Args:      argCount(1, 1),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(in.Stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(in.Stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(in.Stdout, true)
			default:
				return record.CodeUsage.Errorf("there is no completion for %q; choose bash, zsh or fish", args[0])
			}
		},
	}
}

// complete offers what choices finds. It stays silent whatever is wrong.
func (in *invocation) complete(
	cmd *cobra.Command, typed string, choices func(*task.Engine) []cobra.Completion,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	options, err := in.options(anyConfig)
	if err != nil {
		return nil, directive
	}
	e, err := task.Open(cmd.Context(), options)
	if err != nil {
		return nil, directive
	}
	// Some shells expand a candidate, and a repository chooses its tasks' names.
	return slices.DeleteFunc(choices(e), func(choice cobra.Completion) bool {
		name, _, _ := strings.Cut(choice, "\t")
		return !strings.HasPrefix(name, typed) || strings.ContainsAny(name, "$`;&|<>()")
	}), directive
}

func described(name, description string) cobra.Completion {
	inert := strings.NewReplacer("$", "", "`", "'", "<(", "< (", ">(", "> (")
	return cobra.CompletionWithDesc(name, inert.Replace(text.Safe(description)))
}

func (in *invocation) completeTasks(
	cmd *cobra.Command, args []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	choices, directive := in.complete(cmd, typed, func(e *task.Engine) (choices []cobra.Completion) {
		if address, isAddress := config.ParseAddress(typed + "x"); isAddress {
			return tasksOfFolder(e, address.Dir)
		}
		for _, word := range args {
			choices = append(choices, paramChoices(e, word, args, typed)...)
		}
		for _, t := range e.Config.Tasks {
			if !slices.Contains(args, t.Name) {
				choices = append(choices, described(t.Name, t.Desc))
			}
		}
		return choices
	})
	// The value follows at once.
	if len(choices) == 1 && strings.HasSuffix(strings.Split(choices[0], "\t")[0], "=") {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	return choices, directive
}

// paramChoices offers the parameters of a task that the words have not given, or the values
// of the one that is being typed.
func paramChoices(e *task.Engine, name string, words []string, typed string) (choices []cobra.Completion) {
	t, err := e.Config.Task(name)
	if err != nil {
		return nil
	}
	bound, _ := expand.Describe(e.Config.Project, t) // a task that is broken offers nothing
	for _, param := range bound.Params {
		start := param.Name + "="
		switch {
		case slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, start) }):
		case strings.HasPrefix(typed, start):
			for _, choice := range param.Choices {
				choices = append(choices, start+text.Safe(choice))
			}
		default:
			choices = append(choices, described(start, strings.TrimSpace(param.Desc+" "+paramTerms(param))))
		}
	}
	return choices
}

func tasksOfFolder(e *task.Engine, folder string) (choices []cobra.Completion) {
	for _, t := range e.Config.TasksIn(folder) {
		choices = append(choices, described(folder+":"+t.Name, t.Desc))
	}
	return choices
}

func (in *invocation) completeRuns(
	cmd *cobra.Command, args []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	return in.complete(cmd, typed, func(e *task.Engine) (choices []cobra.Completion) {
		if len(args) > 0 && cmd.Name() != "discard" {
			return nil
		}
		runs, _ := e.Runs()
		ago := func(run history.Summary) string {
			return statusWord(run) + ", " + text.Ago(time.Since(run.StartedAt))
		}
		for _, run := range runs {
			choices = append(choices, described(string(run.ID), shortTitle(run)+" "+ago(run)))
		}
		own, offered := e.OfCheckout(runs), map[string]bool{}
		for _, run := range own {
			for _, name := range run.Tasks() {
				if !offered[name] && name == text.Safe(name) {
					offered[name] = true
					latest, _ := history.OfTask(own, name, e.Config.Dir)
					choices = append(choices, described(name, fmt.Sprintf("run %s %s", latest.ID, ago(latest))))
				}
			}
		}
		return choices
	})
}

func (in *invocation) completeLogs(
	cmd *cobra.Command, args []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return in.completeRuns(cmd, args, typed)
	}
	return in.complete(cmd, typed, func(e *task.Engine) []cobra.Completion {
		run, _ := e.Find(args[0])
		return stageNames(run)
	})
}

func (in *invocation) completeRunners(
	cmd *cobra.Command, _ []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	return in.complete(cmd, typed, func(e *task.Engine) (choices []cobra.Completion) {
		for _, runner := range e.Config.Runners() {
			choices = append(choices, described(runner.Name, string(runner.Engine)))
		}
		return append(choices, described(config.Local, "this machine"))
	})
}
