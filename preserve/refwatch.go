package preserve

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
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
	const advice = "%s disappeared during this run. " + notYou + "git %s %s"
	byTask := setOf(visited)
	stashed := setOf(now.stash)
	var missing []string
	for _, ref := range before.refs {
		kind := "branch"
		name := strings.TrimPrefix(string(ref.Name), "refs/heads/")
		if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
			kind = "tag"
			name = tag
		}
		switch tip := present[ref.Name]; {
		case tip == "":
			missing = append(missing, fmt.Sprintf(advice, "The "+kind+" "+name, kind+" "+text.Quote(name), ref.Commit))
		case tip != ref.Commit && byTask[tip]:
			missing = append(missing, fmt.Sprintf(
				"The task moved your %s %s to %s. To move it back: git update-ref %s %s",
				kind, name, tip.Short(), text.Quote(string(ref.Name)), ref.Commit))
		}
	}
	for _, entry := range before.stash {
		if !stashed[entry] {
			missing = append(missing, fmt.Sprintf(advice, "A stash entry", "stash store", entry))
		}
	}
	return missing
}

func setOf(commits []git.Commit) map[git.Commit]bool {
	set := make(map[git.Commit]bool, len(commits))
	for _, commit := range commits {
		set[commit] = true
	}
	return set
}

// Shared is all that a worktree shares with the checkout, at one moment.
type Shared struct {
	repo  git.Repo
	refs  SharedRefs
	files sharedFiles
	// refFiles are the files that the refs were read from.
	refFiles []scan.Entry
}

// ReadShared notes the refs, the config and the hooks as they are now.
func ReadShared(ctx context.Context, repo git.Repo, config git.Config) Shared {
	return Shared{repo: repo}.Again(ctx, config)
}

// Again is ReadShared at a later moment. It asks git only if a file of the refs has changed.
func (now Shared) Again(ctx context.Context, config git.Config) Shared {
	names := []string{"packed-refs", "refs/heads", "refs/tags", "refs/stash", "logs/refs/stash", "reftable"}
	refFiles, err := scan.Below(now.repo.Common, names)
	// A link hides its files, and a time in whole seconds may hide a change.
	isTelling := !slices.ContainsFunc(refFiles, func(e scan.Entry) bool {
		return !e.Now.IsDir() && !e.Now.IsRegular() || e.Now.CTime%int64(time.Second) == 0
	})
	if err != nil || !isTelling || !now.refs.valid || !slices.Equal(refFiles, now.refFiles) {
		now.refs = ReadSharedRefs(ctx, now.repo)
	}
	now.refFiles, now.files = refFiles, readSharedFiles(now.repo, config)
	return now
}

// Changes describes what was lost or changed since before, each with the way back.
// What that needs goes into folder, and so does a list that is too long to show.
func (now Shared) Changes(ctx context.Context, before Shared, visited []git.Commit, folder string) []string {
	const shown = 10
	keep := filepath.Join(folder, "before")
	files := now.files.changesSince(ctx, before.files, now.repo, keep)
	changes := slices.Concat(files, now.refs.Missing(before.refs, visited))
	if len(changes) <= shown {
		return changes
	}
	list := filepath.Join(keep, "changes.txt")
	more := len(changes) - shown
	rest := fmt.Sprintf("%d more refs, hooks or settings changed. The way back for each is in %s", more, list)
	err := os.MkdirAll(keep, 0o700)
	if err == nil {
		err = disk.Write(list, []byte(text.SafeLines(strings.Join(changes, "\n"))+"\n"))
	}
	if err != nil {
		rest = fmt.Sprintf("%d more refs, hooks or settings changed, and their list could not be kept (%v).", more, err)
	}
	return append(changes[:shown], rest)
}
