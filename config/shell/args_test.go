package shell

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/config"
)

func TestOnlyACommandThatIsUnderstoodTakesNoArguments(t *testing.T) {
	for _, command := range []string{
		"# don't\necho \"$@\"\n# that's all", "cat <<E\n'$1'\nE", "echo $(cat \"$2\")", "echo ${x:-$1}", "echo ${x:$1}",
		`go test "$@"`, `echo ${1:-x}`, `test $# = 0`, `for f; do :; done`, `echo "it's $1"`, "# it's\necho $1",
		"echo ${10}", "echo ${!n}", "echo $((1 + $#))", "echo \"${BASH_ARGV[0]}\"",
		"select x; do :; done", "for f\ndo :; done",
		`eval 'echo $1'`, `\eval x`, `"eval" x`, ". ./checks", "builtin source x", "$run x", `trap 'echo $1' EXIT`,
		"if (", "echo ${x/a/$1}", "echo ${a[$1]}", "[[ -f $1 ]]", "a=(\"$@\")", strings.Repeat("$(", maxParsed),
	} {
		require.True(t, TakesArgs(config.Stage{Run: command}), "%.80s", command)
	}
	for _, command := range []string{
		`echo $HOME`, `awk '{print $1}'`, `echo \$1`, `echo ${#HOME}`, `for f in *; do :; done`,
		"make # $1", "cat <<'E'\n$1\nE", "echo $0 $$ $?", `"$HOME/bin/x" eval`, "command -v go", "A=1", "[ -f x ]",
	} {
		require.False(t, TakesArgs(config.Stage{Run: command}), command)
	}
	require.True(t, TakesArgs(config.Stage{Run: "print $argv", Shell: []string{"zsh", "-c"}}))
	require.True(t, TakesArgs(config.Stage{Run: "1", Shell: []string{"node", "-e"}}))
}

func TestWhichTasksIdleWithoutArguments(t *testing.T) {
	for command, want := range map[string]bool{
		`for f in "$@"; do :; done`: true, `for f; do :; done`: true, `! grep x "$@"`: true,
		`while [ $# -gt 0 ]; do shift; done`: true, `printf '%s\n' "$@" | xargs -r lint`: true,
		`go test "$@" ./...`: false, `npm test -- "$@"`: false, `for p in "${@:-./...}"; do :; done`: false,
	} {
		require.Equal(t, want, NeedsArgs(config.Stage{Run: command}), command)
	}
}
