// Package hints looks for evidence that a stage failed because of where it ran. Without evidence there is no hint.
package hints

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task/record"
)

// OutputOf is the recorded end of a stage's output, without escape sequences.
func OutputOf(s record.Stage) string { return ansi.Strip(s.Stdout + "\n" + s.Stderr) }

// Trust are for the tools that trust a file by its path. They name the directory of the slots, since
// the worktree is gone by the time that the user reads them.
func Trust(output, slots string) []string {
	var hints []string
	if regexp.MustCompile(`(?s)not trusted.*mise trust|mise\b[^\n]*not trusted`).MatchString(output) {
		hints = append(hints, "mise does not trust the worktree's config. Run `mise trust` in your checkout. "+
			"Or, to trust every worktree of this repository: "+
			"mise settings add trusted_config_paths "+text.Quote(slots))
	}
	if regexp.MustCompile(`is blocked\. Run .direnv allow`).MatchString(output) {
		hints = append(hints, "direnv does not trust the worktree's path. Put `direnv allow &&` before the command, "+
			"or trust every worktree of this repository in ~/.config/direnv/direnv.toml: "+
			"whitelist.prefix = ["+strconv.Quote(slots)+"]")
	}
	return hints
}

// IsRefusedWrite reports whether output has an error that the jail causes. The jail never keeps a file from being
// run, and has no part in a login.
func IsRefusedWrite(output string, exitCode *int) bool {
	const notExecutable = 126
	if exitCode != nil && *exitCode == notExecutable {
		return false
	}
	refusal := regexp.MustCompile(`(?i)permission denied|EACCES|cross-device link`)
	login := regexp.MustCompile(`Permission denied( \((publickey|password|keyboard|gssapi)|, please try again)`)
	for line := range strings.Lines(output) {
		if refusal.MatchString(line) && !login.MatchString(line) {
			return true
		}
	}
	return false
}

// Names reports whether output has name as a word, or as whole parts of a path.
func Names(output, name string) bool {
	if !strings.Contains(output, name) {
		return false
	}
	whole, err := regexp.Compile(`(^|[^\w.-])` + regexp.QuoteMeta(name) + `\.?($|[^\w.-])`)
	return err == nil && whole.MatchString(output)
}
