package apply

import (
	"context"
	"fmt"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/project"
)

// createRefs creates the branches and tags of a result. It never moves one: those whose names are taken
// are left.
func createRefs(ctx context.Context, r project.Result) (created, left []git.Ref, err error) {
	if !r.Result.HasRefs() {
		return nil, nil, nil
	}
	if !r.RestoreObjects(ctx) {
		return nil, nil, fmt.Errorf("the branches and tags of run %s are no longer kept", r.ID)
	}
	present, err := r.Repo.RefValues(ctx)
	for i := 0; i < len(r.Result.Refs) && err == nil; i++ {
		switch ref := r.Result.Refs[i]; {
		case present[ref.Name] == ref.Object:
		case r.Repo.CreateRef(ctx, ref.Name, git.Commit(ref.Object)) == nil:
			created = append(created, ref.Name)
		default:
			left = append(left, ref.Name)
		}
	}
	return created, left, err
}

// warnOfRefs says when new refs point at commits of the task's, since an apply brings those as changes to files.
func (w *writing) warnOfRefs(ctx context.Context, r project.Result, created []git.Ref) {
	if len(created) == 0 {
		return
	}
	if isOnBranch, _ := r.Repo.IsAncestor(ctx, git.Commit(created[0]), "HEAD"); isOnBranch {
		return
	}
	holds := ""
	if r.Base.Snapshot {
		holds = ", and may hold what you had not committed"
	}
	w.warn("%s is at a commit that your branch does not have%s. An undo leaves it. To read it: git log %[1]s",
		text.Quote(created[0].Short()), holds)
}
