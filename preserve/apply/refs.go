package apply

import (
	"context"
	"fmt"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/project"
)

// createRefs creates the branches and tags of a result. It never moves a ref: those whose names are taken are
// returned as left.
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

// warnOfRefs warns if the new refs point at the task's commits, and the user's branch does not have those.
func (s *session) warnOfRefs(ctx context.Context, r project.Result, created []git.Ref) {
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
	s.warn("%s is at a commit that your branch does not have%s. An undo leaves it. To read it: git log %[1]s",
		text.Quote(created[0].Short()), holds)
}
