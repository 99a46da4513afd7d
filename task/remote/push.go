package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"devtask/internal/git"
)

// Push is the commits that a worker's repository needs for some runs.
type Push struct {
	Open
	Repo    git.Repo
	Commits []git.Commit
	// Roots are the commits whose parents are not sent. With NoHistory there is one at or below each of Commits.
	Roots     []git.Commit
	NoHistory bool
	// Progress gets the count of bytes sent so far.
	Progress func(int64)
}

// CopiedRefs are the refs that a worker gets too, for git describe and for tools that compare with the main branch.
func CopiedRefs() []git.Ref {
	return []git.Ref{"refs/tags", "refs/remotes/*/main", "refs/remotes/*/master"}
}

// pushes remembers the commits that a connection has pushed, by repository.
type pushes struct {
	mu   sync.Mutex
	sent map[pushedCommit]bool
}

type pushedCommit struct {
	repo   Place
	commit git.Commit
}

// Push sends the objects that the worker lacks, and returns their size. Runs push one at a time, so that
// nothing is sent twice.
func (c *Conn) Push(ctx context.Context, s Push) (size int64, err error) {
	c.pushes.mu.Lock()
	defer c.pushes.mu.Unlock()
	isMissing := func(commit git.Commit) bool { return !c.pushes.sent[pushedCommit{s.Place, commit}] }
	if !slices.ContainsFunc(s.Commits, isMissing) {
		return 0, nil
	}
	channel, err := c.Open(Request{Open: &s.Open})
	if err != nil {
		return 0, err
	}
	defer channel.Close()
	defer context.AfterFunc(ctx, channel.Cancel)()
	if size, err = s.send(ctx, channel); err != nil {
		return size, cmp.Or(context.Cause(ctx), err)
	}
	for _, commit := range s.Commits {
		c.pushes.sent[pushedCommit{s.Place, commit}] = true
	}
	return size, nil
}

func (s Push) send(ctx context.Context, channel *ClientChannel) (size int64, err error) {
	var ours []git.RefInfo
	if !s.NoHistory {
		if ours, err = s.Repo.Refs(ctx, CopiedRefs()...); err != nil {
			return 0, err
		}
	}
	first, err := Expect(channel)
	if err != nil || first.Has == nil {
		return 0, cmp.Or(err, errGarbled)
	}
	objects := Objects{Roots: s.Roots, Refs: changedRefs(first.Has.Refs, ours)}
	objects.Commits = slices.DeleteFunc(slices.Clone(s.Commits), func(c git.Commit) bool {
		return slices.Contains(first.Has.Commits, c)
	})
	pack, err := s.packSpec(ctx, *first.Has, objects)
	if err != nil {
		return 0, err
	}
	if err = channel.Send(Request{Objects: &objects}); err != nil {
		return 0, err
	}
	err = channel.SendBody(func(w io.Writer) error {
		if len(pack.Wanted) == 0 {
			return nil
		}
		// After a failed write, git must stop packing.
		packing, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		packErr := s.Repo.Pack(packing, WriterFunc(func(data []byte) error {
			size += int64(len(data))
			s.Progress(size)
			if _, writeErr := w.Write(data); writeErr != nil {
				stop(writeErr)
			}
			return nil
		}), pack)
		return cmp.Or(context.Cause(packing), packErr)
	})
	if err == nil {
		_, err = Expect(channel)
	}
	return size, err
}

func (s Push) packSpec(ctx context.Context, has Inventory, objects Objects) (packSpec git.PackSpec, err error) {
	for _, commit := range objects.Commits {
		packSpec.Wanted = append(packSpec.Wanted, string(commit))
	}
	for _, ref := range objects.Refs {
		if ref.Commit != "" {
			packSpec.Wanted = append(packSpec.Wanted, string(ref.Commit))
		}
	}
	if len(packSpec.Wanted) == 0 {
		return packSpec, nil
	}
	for _, ref := range has.Refs {
		has.Commits = append(has.Commits, ref.Commit)
	}
	var theirs []string
	for _, commit := range has.Commits {
		if commit.IsID() {
			theirs = append(theirs, string(commit))
		}
	}
	if packSpec.Had, err = s.Repo.Present(ctx, theirs); err != nil {
		return packSpec, fmt.Errorf("cannot tell what it has: %w", err)
	}
	if s.NoHistory { // it has those commits' files, and not what came before them
		packSpec.Roots = s.Roots
		for i, commit := range packSpec.Had {
			packSpec.Had[i] = string(git.Commit(commit).Tree())
		}
	}
	return packSpec, nil
}

// changedRefs returns the updates and deletions that make their refs equal to ours.
func changedRefs(theirs, ours []git.RefInfo) (changes []git.RefInfo) {
	left := map[git.Ref]git.Commit{}
	for _, ref := range theirs {
		left[ref.Name] = ref.Commit
	}
	for _, ref := range ours {
		if left[ref.Name] != ref.Commit {
			changes = append(changes, git.RefInfo{Name: ref.Name, Commit: ref.Commit})
		}
		delete(left, ref.Name)
	}
	for name := range left {
		changes = append(changes, git.RefInfo{Name: name})
	}
	return changes
}

// Expect returns the next report. A Problem becomes an error.
func Expect(channel *ClientChannel) (Report, error) {
	report, _, err := channel.Receive()
	if err == nil && report.Problem != nil {
		err = WorkerProblem(report.Problem)
	}
	return report, err
}
