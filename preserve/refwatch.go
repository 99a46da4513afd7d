package preserve

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/text"
)

// SharedRefs are the branches, tags and stash entries at one moment. A worktree
// shares them with the checkout, so a task that is not jailed can delete them.
type SharedRefs struct {
	refs  []git.RefInfo
	stash []git.Commit
	valid bool
}

// ReadSharedRefs notes the refs as they are now.
func ReadSharedRefs(ctx context.Context, repo git.Repo) SharedRefs {
	const stash git.Ref = "refs/stash"
	refs, err := repo.Refs(ctx, "refs/heads/", "refs/tags/", stash)
	now := SharedRefs{refs: slices.DeleteFunc(slices.Clone(refs), func(r git.RefInfo) bool { return r.Name == stash })}
	if err == nil && len(now.refs) < len(refs) {
		now.stash, err = repo.Reflog(ctx, stash)
	}
	now.valid = err == nil
	return now
}

// Missing describes what is in before and not in now, with the way to get it back.
// So does a branch that has moved to one of the commits that the task visited.
func (now SharedRefs) Missing(before SharedRefs, visited []git.Commit) []string {
	if !now.valid || !before.valid {
		return nil
	}
	present := map[git.Ref]git.Commit{}
	for _, ref := range now.refs {
		present[ref.Name] = ref.Commit
	}
	const advice = "%s disappeared during this run. If that was not you: git %s %s"
	var missing []string
	for _, ref := range before.refs {
		kind, name := "branch", strings.TrimPrefix(string(ref.Name), "refs/heads/")
		if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
			kind, name = "tag", tag
		}
		switch tip := present[ref.Name]; {
		case tip == "":
			missing = append(missing, fmt.Sprintf(advice, "The "+kind+" "+name, kind+" "+text.Quote(name), ref.Commit))
		case tip != ref.Commit && slices.Contains(visited, tip):
			missing = append(missing, fmt.Sprintf("The task moved your %s %s to %s. To move it back: git update-ref %s %s", kind, name, tip.Short(), text.Quote(string(ref.Name)), ref.Commit))
		}
	}
	for _, entry := range before.stash {
		if !slices.Contains(now.stash, entry) {
			missing = append(missing, fmt.Sprintf(advice, "A stash entry", "stash store", entry))
		}
	}
	return missing
}
