package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestAPreviewForeseesWhatARunnerCannotTake(t *testing.T) {
	const (
		submodule = `git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),vendored"; mkdir vendored
			git config -f .gitmodules submodule.vendored.path vendored; git add .gitmodules; git commit -qm module`
		attributes = `echo '*.bin filter=own' > .gitattributes; git add .gitattributes; git commit -qm filter`
		filter     = attributes + "; git config filter.own.clean cat"
	)
	for name, c := range map[string]struct{ prepare, flags, refusal string }{
		"a revision":               {submodule, "on=box from=HEAD", "the submodule vendored"},
		"a commit of a range":      {submodule, "on=box each=HEAD~..HEAD", "the submodule vendored"},
		"the user's work":          {filter + "; echo edit > x", "on=box from=work", "your git filter own"},
		"this machine":             {submodule, "from=HEAD", ""},
		"a revision from before":   {submodule, "on=box from=HEAD~", ""},
		"a filter that is not set": {attributes, "on=box from=HEAD", ""},
		"a partial clone":          {filter + "; git config remote.origin.promisor true", "on=box from=HEAD", ""},
		"work that drops a filter": {filter + "; rm .gitattributes", "on=box from=work", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Write(f.Path("app/devtask.yaml"), fixtureConfig+"\nrunners: {box: {command: ['false']}}")
			f.Sh(f.Path("app"), c.prepare)
			before := f.Fingerprint(f.Path("app"))
			plans, err := Tasks(t.Context(), f.open(c.flags), []string{"two"}, nil, nil)
			require.NoError(t, err)

			_, err = plans[0].Preview(t.Context())
			require.Equal(t, before, f.Fingerprint(f.Path("app")))
			if c.refusal == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.refusal)
			require.Equal(t, record.CodeRefused, record.Classify(err, record.CodeInfra).Code)
		})
	}
}
