package runner

import (
	"context"
	"sync"

	"devtask/internal/git"
	"devtask/preserve"
	"devtask/task/internal/site"
)

// shared is the refs, the config and the hooks before the stages ran.
type shared struct {
	repo   *site.Repo
	before preserve.Shared
	// outOfReach is set in the jail, where a task cannot change them.
	outOfReach bool
}

func (r run) noteShared(ctx context.Context, repo *site.Repo) (wait func() shared) {
	if r.plan.Guards.Jail {
		return func() shared { return shared{outOfReach: true} }
	}
	read := readShared(repo, func(c git.Config) preserve.Shared { return preserve.ReadShared(ctx, repo.Repo, c) })
	return sync.OnceValue(func() shared { return shared{repo: repo, before: <-read} })
}

// updated reads again what has changed since.
func (s shared) updated(ctx context.Context) shared {
	if !s.outOfReach {
		s.before = <-s.readAgain(ctx)
	}
	return s
}

func (s shared) readAgain(ctx context.Context) <-chan preserve.Shared {
	return readShared(s.repo, func(c git.Config) preserve.Shared { return s.before.Again(ctx, c) })
}

func readShared(repo *site.Repo, look func(git.Config) preserve.Shared) <-chan preserve.Shared {
	read := make(chan preserve.Shared, 1)
	go func() {
		gitConfig, _ := repo.GitConfig() // without it, only the usual hooks are seen
		read <- look(gitConfig)
	}()
	return read
}

// sharedChanges says what a task that visited these commits has changed, and keeps
// the way back in folder.
type sharedChanges func(visited []git.Commit, folder string) []string

func noSharedChanges([]git.Commit, string) []string { return nil }

// compare starts to read them again, beside the save.
func (s shared) compare(ctx context.Context) sharedChanges {
	if s.outOfReach {
		return noSharedChanges
	}
	after := s.readAgain(ctx)
	return func(visited []git.Commit, folder string) []string {
		return (<-after).Changes(ctx, s.before, visited, folder)
	}
}
