package policy

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/config"
)

func checksOf(kinds ...config.Kind) map[config.Kind]config.Check {
	checks := map[config.Kind]config.Check{}
	for _, kind := range kinds {
		checks[kind] = config.Check{Stages: []config.Stage{{Name: string(kind), Run: "true"}}}
	}
	return checks
}

func TestEveryPathGetsEveryKindOfCheckOnce(t *testing.T) {
	p := config.Policy{
		Rules: []config.Rule{
			{Paths: []string{"web/**"}, Checks: checksOf("test")},
			{Paths: []string{"**/*.go"}, Checks: checksOf(config.Kinds()...)},
		},
		Fallback: checksOf(config.Kinds()...),
	}
	for name, c := range map[string]struct{ paths, want []string }{
		"no paths":    {},
		"a full rule": {[]string{"a.go"}, []string{"compile:2 [a.go]", "test:2 [a.go]", "startup:2 [a.go]"}},
		"no rule":     {[]string{"b", "a"}, []string{"compile [a b]", "test [a b]", "startup [a b]"}},
		"what the first rule lacks falls back": {
			[]string{"web/a.go", "z"},
			[]string{"compile [web/a.go z]", "test:1 [web/a.go]", "test [z]", "startup [web/a.go z]"},
		},
		"a name is never an option": {[]string{"-x"}, []string{"compile [./-x]", "test [./-x]", "startup [./-x]"}},
	} {
		steps, err := Plan(p, ".", c.paths)
		require.NoError(t, err, name)
		var got []string
		for _, step := range steps {
			got = append(got, fmt.Sprint(step.Stages[0].Name, " ", step.Stages[0].Args))
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestAGapFailsThePlanAndAWaiverDoesNot(t *testing.T) {
	p := config.Policy{Fallback: checksOf("compile", "test")}
	_, err := Plan(p, ".", []string{"a"})
	require.ErrorContains(t, err, "verify.fallback.startup, for a")

	p.Fallback["startup"] = config.Check{Waived: true}
	steps, err := Plan(p, ".", []string{"a"})
	require.NoError(t, err)
	require.Len(t, steps, 3)
	require.True(t, steps[2].Waived)
}
