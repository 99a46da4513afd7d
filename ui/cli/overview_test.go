package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func helpFor(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	root := Describe()
	root.SetOut(&out)
	root.SetArgs(args)
	require.NoError(t, root.Execute())
	return out.String()
}

func TestTheOverviewFitsOnAScreen(t *testing.T) {
	help := helpFor(t, "--help")
	assert.Equal(t, help, helpFor(t, "help"))
	assert.Less(t, strings.Count(help, "\n"), 24)
	for line := range strings.SplitSeq(help, "\n") {
		assert.LessOrEqual(t, len(line), 80, line)
	}
}

func TestHelpNamesEveryCommandAndFlag(t *testing.T) {
	short, full := strings.Fields(helpFor(t, "--help")), helpFor(t, "help", "run")
	root := Describe()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		assert.Contains(t, short, cmd.Name())
		assert.Contains(t, full, cmd.Short)
	}
	root.LocalFlags().VisitAll(func(f *pflag.Flag) {
		assert.Contains(t, strings.Fields(full), "--"+f.Name)
	})
}
