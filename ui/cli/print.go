package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"devtask/internal/text"
)

func (in *invocation) note(message string) {
	_, _ = fmt.Fprintln(in.Stderr, in.err.Dim("devtask:"), text.SafeLines(message))
}

func printLines(w io.Writer, lines ...string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

func printJSON[T any](w io.Writer, values ...T) error {
	for _, value := range values {
		if err := json.NewEncoder(w).Encode(value); err != nil {
			return err
		}
	}
	return nil
}

// answer prints a command's report in the form that was asked for.
func answer[T any](in *invocation, value T, lines []string) error {
	if in.json {
		return printJSON(in.Stdout, value)
	}
	return printLines(in.Stdout, lines...)
}
