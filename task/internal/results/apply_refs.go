package results

import (
	"context"
	"fmt"

	"devtask/internal/git"
)

// createRefs creates the branches and tags of a result. It never moves one: those whose names are taken
// are left.
func createRefs(ctx context.Context, r result) (created, left []git.Ref, err error) {
	if !r.Result.HasRefs() {
		return nil, nil, nil
	}
	if !restoreObjects(ctx, r.repo, r.Run) {
		return nil, nil, fmt.Errorf("the branches and tags of run %s are no longer kept", r.ID)
	}
	present, err := r.repo.RefValues(ctx)
	for i := 0; i < len(r.Result.Refs) && err == nil; i++ {
		switch ref := r.Result.Refs[i]; {
		case present[ref.Name] == ref.Object:
		case r.repo.CreateRef(ctx, ref.Name, git.Commit(ref.Object)) == nil:
			created = append(created, ref.Name)
		default:
			left = append(left, ref.Name)
		}
	}
	return created, left, err
}

// isWhole is false of an apply that the user has narrowed, which creates no refs.
func (w Wanted) isWhole() bool { return len(w.Only)+len(w.Files)+len(w.Hunks) == 0 }
