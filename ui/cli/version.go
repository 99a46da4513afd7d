package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"devtask/internal/text"
	"devtask/task/record"
)

func (in *invocation) version() string {
	if info, ok := debug.ReadBuildInfo(); ok && in.Version == "" && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return cmp.Or(in.Version, "devel")
}

// versionOrTasks refuses -v beside a task. It is meant for the task's tool, and exit 0 would look like a pass.
func (in *invocation) versionOrTasks(cmd *cobra.Command, args []string) error {
	if wanted, _ := cmd.Flags().GetBool("version"); !wanted {
		return in.runTasks(cmd, args)
	}
	if len(args) > 0 {
		return record.CodeUsage.Errorf("-v and --version are devtask's own, so nothing was run. "+
			"To give one to the task: devtask %s -- -v", text.Safe(args[0]))
	}
	_, err := fmt.Fprintln(in.Stdout, "devtask", in.version())
	return err
}

func (in *invocation) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  devtask version",
		Args:    argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			in.warnIfTaskHidden(cmd)
			platform := runtime.GOOS + "/" + runtime.GOARCH
			line := fmt.Sprintf("devtask %s (%s, %s)", in.version(), runtime.Version(), platform)
			return printReport(in, struct {
				Version  int    `json:"version"`
				Devtask  string `json:"devtask"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{record.Version, in.version(), runtime.Version(), platform}, []string{line})
		},
	}
}
