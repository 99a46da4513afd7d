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
