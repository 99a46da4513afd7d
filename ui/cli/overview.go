package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// overview and its list of commands must fit in 24 lines of 80 columns, with the prompt.
const overview = `devtask runs each task in a git worktree, and never touches your files. What a
task changes is saved as a branch or a patch, also when it fails.

Usage: %s

  devtask                       pick a task in the dashboard
  devtask build test            run tasks in order; -p runs them side by side
  devtask test -- -run Login    pass arguments to the task
  devtask fmt --from work       run on your uncommitted work; -i runs in place
  devtask fmt --apply           after a pass, write its changes into your files
  devtask exec -- gofmt -w .    run one command, and save what it changes
  devtask diff fmt              show a result; give a run's id, name or task

%s
  devtask help run              every flag and command, and more examples
  devtask help COMMAND|TASK     one command, or a task's parameters and stages
`

// shortenHelp makes the root's help an overview, and adds what that leaves out to the help of run.
func shortenHelp(root *cobra.Command) {
	standard := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		out := cmd.OutOrStdout()
		switch {
		case cmd == root:
			_, _ = fmt.Fprintf(out, overview, root.Use, commandsByGroup(root))
		case cmd.Name() == "run":
			cmd.Long = root.Long + "\n\n" + cmd.Long
			cmd.Example = root.Example + "\n" + cmd.Example
			standard(cmd, args)
			_, _ = fmt.Fprint(out, describedCommands(root))
		default:
			standard(cmd, args)
		}
	})
}

func commandsIn(root *cobra.Command, group *cobra.Group) (commands []*cobra.Command) {
	for _, cmd := range root.Commands() {
		if cmd.GroupID == group.ID {
			commands = append(commands, cmd)
		}
	}
	return commands
}

func commandsByGroup(root *cobra.Command) string {
	var b strings.Builder
	for _, group := range root.Groups() {
		fmt.Fprintf(&b, "%-22s", group.Title)
		for _, cmd := range commandsIn(root, group) {
			b.WriteString(" " + cmd.Name())
		}
		b.WriteString("\n")
	}
	return b.String()
}

func describedCommands(root *cobra.Command) string {
	var b strings.Builder
	for _, group := range root.Groups() {
		fmt.Fprintf(&b, "\n%s\n", group.Title)
		for _, cmd := range commandsIn(root, group) {
			fmt.Fprintf(&b, "  %-11s %s\n", cmd.Name(), cmd.Short)
		}
	}
	return b.String()
}
