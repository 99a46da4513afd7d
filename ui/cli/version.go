package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"devtask/task/record"
)

func (in *invocation) version() string {
	if info, ok := debug.ReadBuildInfo(); ok && in.Version == "" && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return cmp.Or(in.Version, "devel")
}

func (in *invocation) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  devtask version",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			in.mentionTask(cmd)
			platform := runtime.GOOS + "/" + runtime.GOARCH
			line := fmt.Sprintf("devtask %s (%s, %s)", in.version(), runtime.Version(), platform)
			return answer(in, struct {
				Version  int    `json:"version"`
				Devtask  string `json:"devtask"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{record.Version, in.version(), runtime.Version(), platform}, []string{line})
		},
	}
}
