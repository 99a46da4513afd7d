package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	// maxSquashSearch bounds the target's commits that are tried as one commit's squash merge.
	maxSquashSearch = 50
	// maxGrepSearch bounds those that are searched for one of its lines first.
	maxGrepSearch = 1000
	// maxPatchPrefix bounds how much of a patch is read to find that line.
	maxPatchPrefix = 64 << 10
	searchesAtOnce = 4
)

// Contained tells which commits' changes the target has: as an ancestor, because
// merging changes nothing, or because that was so before the target went on to
// change the same lines. A change that was squashed and then reverted is not
// contained. With an error, the commits that it does name are still contained.
func (r Repo) Contained(ctx context.Context, target Commit, commits []Commit) (map[Commit]bool, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	plain, remove, err := r.withoutMergeDrivers()
	if err != nil {
		return nil, err
	}
	defer remove()
	// Ignore `git replace`: the user may delete a replacement, and the commit is then in no history.
	r = plain.withEnv("GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1")
	outside, err := r.parentsOutside(ctx, target, commits)
	if err != nil {
		return nil, err
	}
	contained := map[Commit]bool{}
	var apart []Commit
	for _, commit := range commits {
		if _, isOutside := outside[commit]; !isOutside {
			contained[commit] = true
		} else if len(outside.forks(commit)) > 0 {
			apart = append(apart, commit)
		}
	}
	merges, err := r.tryMerges(ctx, slices.Repeat([]Commit{target}, len(apart)), apart)
	if err != nil {
		return contained, err
	}

	found := make([]bool, len(merges))
	var searches errgroup.Group
	searches.SetLimit(searchesAtOnce)
	for i, merge := range merges {
		if merge.noChange || len(merge.conflicts) > 0 {
			searches.Go(func() (err error) {
				found[i], err = r.isSquashed(ctx, target, apart[i], outside.forks(apart[i]), merge)
				return err
			})
		}
	}
	err = searches.Wait()
	for i, commit := range apart {
		contained[commit] = found[i]
	}
	return contained, err
}

// ancestry has the parents of the commits that a target lacks.
type ancestry map[Commit][]Commit

func (r Repo) parentsOutside(ctx context.Context, target Commit, commits []Commit) (ancestry, error) {
	lines, err := r.query(ctx, revisions(commits, target), "rev-list", "--parents", "--stdin")
	outside := ancestry{}
	for _, line := range lines {
		ids := asCommits(strings.Fields(line))
		outside[ids[0]] = ids[1:]
	}
	return outside, err
}

// forks lists where a commit's history meets the target's.
func (a ancestry) forks(commit Commit) []Commit {
	var forks []Commit
	seen := map[Commit]bool{}
	for queue := []Commit{commit}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		parents, isOutside := a[queue[0]]
		if !isOutside {
			forks = append(forks, queue[0])
		}
		queue = append(queue, parents...)
	}
	return forks
}

// trialMerge is the outcome of a merge whose tree is not used.
type trialMerge struct {
	noChange  bool
	conflicts []string
}

// tryMerges merges theirs[i] into ours[i] for each i, all in one call.
func (r Repo) tryMerges(ctx context.Context, ours, theirs []Commit) ([]trialMerge, error) {
	if len(ours) == 0 {
		return nil, nil
	}
	var names []string
	var pairs []byte
	for i, commit := range ours {
		names = append(names, string(commit.Tree()))
		pairs = fmt.Appendf(pairs, "%s %s\n", commit, theirs[i])
	}
	trees, err := r.lookUp(ctx, names)
	if err != nil {
		return nil, err
	}
	args := []string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--stdin"}
	out, err := r.run(ctx, call{args: args, input: pairs})
	if err != nil {
		return nil, err
	}
	// An answer is 1 if clean, the tree, the paths in conflict, and an empty field.
	answers := strings.Split(strings.TrimSuffix(out, "\x00\x00"), "\x00\x00")
	if len(answers) != len(ours) || len(trees) != len(ours) {
		return nil, errors.New("git merge-tree did not answer for every commit")
	}
	trials := make([]trialMerge, len(ours))
	for i, answer := range answers {
		if fields := strings.Split(answer, "\x00"); len(fields) >= 2 {
			trials[i] = trialMerge{noChange: fields[0] == "1" && fields[1] == trees[i], conflicts: fields[2:]}
		}
	}
	return trials, nil
}

// isSquashed reports whether the target has the changes of a commit whose merge into it changes nothing, or
// conflicts.
func (r Repo) isSquashed(
	ctx context.Context, target, commit Commit, forks []Commit, merge trialMerge,
) (_ bool, err error) {
	base := forks[0]
	if len(forks) > 1 {
		base, _, err = r.MergeBase(ctx, target, commit)
		if err != nil {
			return false, err
		}
	}
	changes, err := r.Diff(ctx, base.Tree(), commit.Tree())
	if err != nil || len(changes) == 0 { // commits that cancel out merge into anything, and are nowhere else
		return false, err
	}
	if merge.noChange {
		return true, nil
	}
	candidates, err := r.Touching(ctx, base, target, ChangedPaths(changes))
	if err != nil {
		return false, err
	}
	candidates = candidates[:min(len(candidates), maxGrepSearch)]
	candidates, err = r.filterByAddedLine(ctx, candidates, base, commit, merge.conflicts[0])
	if err != nil {
		return false, err
	}
	candidates = candidates[:min(len(candidates), maxSquashSearch)]
	merges, err := r.tryMerges(ctx, candidates, slices.Repeat([]Commit{commit}, len(candidates)))
	return slices.ContainsFunc(merges, func(t trialMerge) bool { return t.noChange }), err
}

// filterByAddedLine drops the candidates that lack a line which commit adds to a file. For a branch that was
// never merged, that avoids nearly all trial merges.
func (r Repo) filterByAddedLine(
	ctx context.Context, candidates []Commit, base, commit Commit, file string,
) ([]Commit, error) {
	var patch firstBytes
	_, err := r.run(ctx, call{sink: &patch, args: []string{
		"diff-tree", "-r", "-U0", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames",
		string(base), string(commit), "--", file,
	}})
	addedLine := longestAddedLine(patch)
	if err != nil || addedLine == "" || len(candidates) == 0 {
		return candidates, err
	}
	out, err := r.run(ctx, call{input: []byte(addedLine + "\n"), args: slices.Concat(
		[]string{"grep", "--threads=1", "--no-color", "--no-textconv", "-l", "-z", "-F", "-f", "-"},
		revisions(candidates), []string{"--", file},
	)})
	if err != nil && !exitedWithOne(err) {
		return nil, err
	}
	var having []Commit
	for _, match := range splitNul(out) {
		candidate, _, _ := strings.Cut(match, ":")
		having = append(having, Commit(candidate))
	}
	return slices.Compact(having), nil
}

func longestAddedLine(patch []byte) string {
	var longest []byte
	for line := range bytes.Lines(patch) {
		added, isAdded := bytes.CutPrefix(line, []byte("+"))
		isContent := !bytes.HasPrefix(added, []byte("++ ")) && !bytes.HasPrefix(added, []byte("Subproject commit "))
		added = bytes.TrimSpace(added)
		if isAdded && isContent && len(added) > len(longest) {
			longest = added
		}
	}
	return string(longest)
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(data []byte) (int, error) {
	*b = append(*b, data[:min(len(data), maxPatchPrefix-len(*b))]...)
	return len(data), nil
}
