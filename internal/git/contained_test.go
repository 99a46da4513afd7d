package git_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
)

func TestContained(t *testing.T) {
	for name, c := range map[string]struct {
		// Each script is one commit. In the target's, $result is the result.
		result, target []string
		want           bool
	}{
		"merged":            {[]string{"edit 5 x"}, []string{"git merge -q $result", "edit x y"}, true},
		"squashed":          {[]string{"edit 5 x", "touch g"}, []string{"edit 5 x; touch g; edit 20 z"}, true},
		"squashed, edited":  {[]string{"edit 5 x"}, []string{"edit 20 z", "edit 5 x", "edit x y"}, true},
		"rebased, edited":   {[]string{"edit 5 x", "touch g"}, []string{"edit 5 x", "touch g", "edit x y"}, true},
		"deleted, replaced": {[]string{"rm f"}, []string{"rm f", "echo new > f"}, true},
		"squashed late":     {[]string{"edit 5 x"}, append(edits(55), "edit 5 x", "edit x y"), true},
		"not merged":        {[]string{"edit 5 x"}, []string{"edit 20 z"}, false},
		"in conflict":       {[]string{"edit 5 x"}, []string{"edit 5 y", "edit 20 x"}, false},
		"half merged":       {[]string{"edit 5 x; touch g"}, []string{"edit 5 x", "edit x y"}, false},
		"without its mode":  {[]string{"edit 5 x; chmod +x f"}, []string{"edit 5 x"}, false},
		"reverted":          {[]string{"edit 5 x"}, []string{"edit 5 x", "edit x 5"}, false},
		"cancelling out":    {[]string{"edit 5 x", "edit x 5"}, []string{"edit 20 z"}, false},
		"unrelated":         {[]string{"git checkout -q --orphan apart"}, []string{"edit 20 z"}, false},
		"grafted":           {[]string{"edit 5 x"}, []string{"edit 20 z", "git replace --graft HEAD $result"}, false},
		"dropped by union": {
			[]string{"grep -vx 5 f > new; mv new f"},
			[]string{"edit 5 y; echo 'f merge=union' > .gitattributes"},
			false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, "")
			bystander := h.commit("base", "touch bystander")
			result := git.Commit("base")
			target := git.Commit("base")
			for _, script := range c.result {
				result = h.commit(result, script)
			}
			for _, script := range c.target {
				target = h.commit(target, "result="+string(result)+"; "+script)
			}
			contained, err := h.repo.Contained(t.Context(), target, []git.Commit{bystander, result})
			require.NoError(t, err)
			require.Equal(t, c.want, contained[result])
			require.False(t, contained[bystander])
		})
	}
}

// edits is one script that makes so many commits, each of which changes f.
func edits(count int) []string {
	return []string{fmt.Sprintf("for i in $(seq %d); do echo $i$i$i >> f; git commit -qam $i; done", count)}
}
