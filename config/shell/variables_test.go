package shell

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"devtask/config"
)

func TestVariablesOfACommand(t *testing.T) {
	for command, want := range map[string]string{
		`test -n "$A" || echo ${B:-x} ${#C} $1 $@ $?`:          "A B C",
		`echo $((A + 1)); [[ -v B ]]; cat <<< $C`:              "A B C",
		`echo A '$B' \$C # $D`:                                 "",
		`A=1; export B=$C; read -r D; echo $A $B $D`:           "C",
		`A=${A:-1}; export B; C+=x; echo $A $B $C`:             "A B C",
		`A=1 true; false && B=1; (C=1); echo $A $B $C`:         "A B C",
		`if true; then A=1; echo $A; else echo $B; fi`:         "B",
		`for A in $B; do echo $A; done; C=1 && echo $C`:        "B",
		`while read -r A; do echo $A; done < $B`:               "B",
		`sh -ec 'echo $A; B=1; echo $B'; C=1 sh -c 'echo $C'`:  "A",
		`printenv A; python3 -c "print(os.environ['B'])"`:      "A B",
		`node -e 'process.env.A'; perl -e 'print $ENV{B}'`:     "A B",
		"python3 - <<'END'\nos.getenv('A')\nEND":               "A",
		`case $A in x) B=1; echo $B ;; $C) echo $D ;; esac`:    "A C D",
		`f() { local A=1; echo $A $B; }; X=$(Y=1; echo $Y $Z)`: "B Z",
	} {
		assert.Equal(t, want, strings.Join(Variables(config.Stage{Run: command}), " "), command)
	}
	assert.Equal(t, []string{"A"}, Variables(config.Stage{Argv: []string{"bash", "-c", "echo $A"}}))
	assert.Empty(t, Variables(config.Stage{Argv: []string{"echo", "$A"}}))
	assert.Equal(t, []string{"A"}, Variables(config.Stage{Shell: []string{"ruby", "-e"}, Run: `puts ENV["A"]`}))
}
