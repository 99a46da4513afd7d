package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"devtask/config"
)

func TestTheIndexFindsTheFirstRuleThatMatches(t *testing.T) {
	joined := func(parts ...string) *rapid.Generator[string] {
		levels := rapid.SliceOfN(rapid.SampledFrom(parts), 1, 3)
		return rapid.Map(levels, func(s []string) string { return strings.Join(s, "/") })
	}
	globs := joined("a", "b", "a.go", "*", "**", "*.go", "a*", "{a,b/a}", "{,a}b", "[ab]", "?", `\a`)
	rapid.Check(t, func(t *rapid.T) {
		dir := rapid.SampledFrom([]string{".", "a", "[x]"}).Draw(t, "dir")
		var rules []config.Rule
		for _, paths := range rapid.SliceOfN(rapid.SliceOfN(globs, 1, 2), 0, 6).Draw(t, "rules") {
			rules = append(rules, config.Rule{Paths: paths})
		}
		x := newIndex(rules, dir)
		for _, file := range rapid.SliceOfN(joined("a", "b", "ab", "a.go", "[x]"), 20, 20).Draw(t, "files") {
			want := slices.IndexFunc(rules, func(r config.Rule) bool {
				return config.Matches(config.Rooted(dir, r.Paths), file)
			})
			if want < 0 {
				want = len(rules)
			}
			require.Equal(t, want, x.ruleFor(file), file)
		}
	})
}

func manyPaths(n int) []string {
	paths := make([]string, n)
	for i := range paths {
		paths[i] = fmt.Sprintf("packages/p%05d/src/file.go", i)
	}
	return paths
}

func testedBy(command string) config.Policy {
	return config.Policy{Fallback: map[config.Kind]config.Check{
		config.KindCompile: {Waived: true}, config.KindStartup: {Waived: true},
		config.KindTest: {Stages: []config.Stage{{Name: "test", Run: command}}},
	}}
}

func TestACheckGetsAllOfItsPathsOrReadsNone(t *testing.T) {
	for _, tc := range []struct {
		command     string
		paths, want int
	}{{"make", 3, 3}, {"make", 50_000, 0}, {`lint "$@"`, 50_000, 50_000}, {". ./lint", 50_000, 50_000}} {
		steps, err := Plan(testedBy(tc.command), ".", manyPaths(tc.paths))
		require.NoError(t, err)
		require.Len(t, steps[1].Stages[0].Args, tc.want, tc.command)
	}
}

func BenchmarkManyRulesAndPaths(b *testing.B) {
	p := testedBy("make")
	paths := manyPaths(20_000)
	for i := range 2500 {
		p.Rules = append(p.Rules,
			config.Rule{Paths: []string{fmt.Sprintf("packages/p%05d/**", 8*i)}},
			config.Rule{Paths: []string{fmt.Sprintf("**/*.x%d", i)}})
	}
	for b.Loop() {
		_, err := Plan(p, ".", paths)
		require.NoError(b, err)
	}
}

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
