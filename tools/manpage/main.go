// Manpage prints devtask's manual page, from the same text as its help.
package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"devtask/config/settings"
	"devtask/ui/cli"
)

func main() { fmt.Print(page()) }

func page() string {
	root := cli.Describe()
	var b strings.Builder
	fmt.Fprintf(&b, ".TH DEVTASK 1\n.SH NAME\ndevtask \\- %s\n.SH SYNOPSIS\n.B %s\n.SH DESCRIPTION\n%s\n",
		roff(root.Short), roff(root.Use), paragraphs(root.Long))
	b.WriteString(example(root) + ".SH OPTIONS\n")
	options(&b, root.LocalFlags())
	b.WriteString(".SH COMMANDS\n" + paragraphs(aboutRuns))
	for _, cmd := range root.Commands() {
		about := cmp.Or(cmd.Long, cmd.Short+".")
		fmt.Fprintf(&b, ".SS %s\n%s\n%s", roff(cmd.UseLine()), paragraphs(about), example(cmd))
		own := pflag.NewFlagSet("", pflag.ContinueOnError)
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if root.Flag(f.Name) == nil {
				own.AddFlag(f)
			}
		})
		options(&b, own)
	}
	b.WriteString(".SH ENVIRONMENT\nEach setting is also a variable, which a flag overrides:\n")
	var variables []string
	for _, option := range settings.Table {
		if name := option.Variable(); name != "" {
			variables = append(variables, name)
		}
	}
	fmt.Fprintf(&b, ".PP\n.ad l\n.nh\n%s.\n%s", strings.Join(variables, ",\n"), ending)
	return b.String()
}

const aboutRuns = `RUN is a run's id, its name, the name of its task, or the start of its id, tried in that order.
A task's name means its latest run from this checkout.
`

const ending = `.SH FILES
.TP
.I devtask.yaml
The project's tasks, searched for upward to the repository's root.
.TP
.I $XDG_CONFIG_HOME/devtask/config.yaml
Your own settings.
.TP
.I ~/devtask-trees/
The worktrees.
.TP
.I .git/devtask/
The runs' records, logs, artifacts and patches, and the audit log.
.SH EXIT STATUS
0 passed, 1 a stage failed, 2 usage or config, 3 infrastructure or setup,
4 halted or refused, 5 not saved and the worktree kept, 124 timeout, 128+n signal n.
.SH SEE ALSO
.BR git\-worktree (1)
`

func options(b *strings.Builder, flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		fmt.Fprintf(b, ".TP\n.B %s\n%s\n", roff(name), roff(usage))
	})
}

func example(cmd *cobra.Command) string { return ".PP\n.nf\n" + roff(cmd.Example) + "\n.fi\n" }

func paragraphs(s string) string { return strings.ReplaceAll(roff(s), "\n\n", "\n.PP\n") }

func roff(s string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "\n.", "\n\\&.").Replace(s)
}
