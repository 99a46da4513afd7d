package branchname

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNames(t *testing.T) {
	for _, c := range []struct {
		pattern string
		run     Run
		want    string
	}{
		{"", Run{Task: "t", Passed: true}, "feat/t-k3f9a2 feat-t-k3f9a2"},
		{"{nonsense", Run{Task: "t"}, "wip/t-k3f9a2 wip-t-k3f9a2"},
		{"bot/{id}/{kind}.{name}", Run{Task: "./web:a b"}, "bot/k3f9a2/wip.web-a-b bot-k3f9a2-wip.web-a-b"},
		{"{name}+{task}#{id}", Run{Task: "{id}", Name: "-fix $(it); é"}, "fix-it-é+id#k3f9a2"},
		{"{id}_{name}", Run{Name: strings.Repeat("é", 99)}, "k3f9a2_" + strings.Repeat("é", 24)},
		{"{id}.{task}", Run{Task: "lock"}, "k3f9a2-lock"},
		{"feat/{id}", Run{}, "wip/k3f9a2 wip-k3f9a2"},
		{"{task}-{id}", Run{Task: "feat"}, "wip-k3f9a2"},
		{"feature-{id}", Run{}, "feature-k3f9a2"},
	} {
		c.run.ID = "k3f9a2"
		names := Names(c.pattern, c.run)
		require.Equal(t, c.want, strings.Join(names, " "))
		require.NoError(t, exec.Command("git", "check-ref-format", "refs/heads/"+names[0]).Run(), names[0])
	}
}

func TestBadPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		"": "lacks {id}", "bot/{task}": "lacks {id}", "{taks}-{id}": `Did you mean "{task}"`, "{id": `has a '{'`,
		"a b/{id}": `has a ' '`, "$(x){id}": `has a '$'`, "-{id}": "must start", "/{id}": "must start",
		"refs/heads/{id}": "refs/", "a//{id}": `"//"`, "a..{id}": `".."`, "a/.{id}": `"/."`, "{id}/": "ends in",
		"{id}.": "ends in", "a.lock/{id}": ".lock", "{id}" + strings.Repeat("{name}", 5): "over 200 bytes",
	} {
		_, err := Parse(pattern)
		require.ErrorContains(t, err, want, pattern)
	}
}
