package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyACommandThatIsUnderstoodTakesNoArguments(t *testing.T) {
	for _, command := range []string{
		"# don't\necho \"$@\"\n# that's all", "cat <<E\n'$1'\nE", "echo $(cat \"$2\")", "echo ${x:-$1}", "echo ${x:$1}",
		"echo ${10}", "echo ${!n}", "echo $((1 + $#))", "echo \"${BASH_ARGV[0]}\"",
		"select x; do :; done", "for f\ndo :; done",
		`eval 'echo $1'`, `\eval x`, `"eval" x`, ". ./checks", "builtin source x", "$run x", `trap 'echo $1' EXIT`,
		"if (", "echo ${x/a/$1}", "echo ${a[$1]}", "[[ -f $1 ]]", "a=(\"$@\")", strings.Repeat("$(", maxParsed),
	} {
		require.True(t, Stage{Run: command}.TakesArgs(), "%.80s", command)
	}
	for _, command := range []string{
		"make # $1", "cat <<'E'\n$1\nE", "echo $0 $$ $?", `"$HOME/bin/x" eval`, "command -v go", "A=1", "[ -f x ]",
	} {
		require.False(t, Stage{Run: command}.TakesArgs(), command)
	}
	require.True(t, Stage{Run: "print $argv", Shell: []string{"zsh", "-c"}}.TakesArgs())
	require.True(t, Stage{Run: "1", Shell: []string{"node", "-e"}}.TakesArgs())
}

func TestWhichTasksIdleWithoutArguments(t *testing.T) {
	for command, want := range map[string]bool{
		`for f in "$@"; do :; done`: true, `for f; do :; done`: true, `! grep x "$@"`: true,
		`while [ $# -gt 0 ]; do shift; done`: true, `printf '%s\n' "$@" | xargs -r lint`: true,
		`go test "$@" ./...`: false, `npm test -- "$@"`: false, `for p in "${@:-./...}"; do :; done`: false,
	} {
		require.Equal(t, want, Stage{Run: command}.idlesWithoutArgs(), command)
	}
}
