package task_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/preserve/apply"
	"devtask/task"
	"devtask/task/record"
)

func TestChangesDescribeAResultAndWhatIsApplied(t *testing.T) {
	dir, env, remove := exampleRepository(`tasks:
  t: |
    echo one > one; git add one; git -c user.name=n -c user.email=e@example.com commit -qm "Add one"
    seq 200000 > long`)
	defer remove()
	ctx := t.Context()
	engine, err := task.Open(ctx, task.Options{Dir: dir, Env: env})
	require.NoError(t, err)
	jobs, err := engine.Plan(ctx, []string{"t"}, nil)
	require.NoError(t, err)
	id := engine.Run(ctx, jobs, nil, nil)[0].ID

	_, err = engine.Apply(ctx, id, apply.Selection{Files: []string{}})
	require.ErrorContains(t, err, "nothing of run")
	_, err = engine.Apply(ctx, id, apply.Selection{Hunks: map[string][]int{"one": {1}}})
	require.ErrorContains(t, err, "cannot be chosen")
	_, err = engine.Apply(ctx, id, apply.Selection{Files: []string{"one"}})
	require.NoError(t, err)

	set, err := engine.Changes(ctx, id)
	require.NoError(t, err)
	require.Len(t, set.Commits, 1)
	require.Equal(t, "Add one", set.Commits[0].Subject)
	require.Len(t, set.Files, 2)
	require.True(t, set.Files[0].Cut)
	require.False(t, set.Files[0].Applied)
	require.Equal(t, record.FileChange{
		Path: "one", Kind: record.FileAdded, Added: 1, Applied: true,
		Hunks: []record.Hunk{{Header: "@@ -0,0 +1 @@", Lines: []string{"+one"}, Applied: true}},
	}, set.Files[1])
	review, err := engine.Review(ctx, id, nil)
	require.NoError(t, err)
	require.Equal(t, 200001, review.Files[0].Added+review.Files[1].Added)
}
