package git

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"devtask/internal/disk"
)

// Pin keeps a new commit from `git gc`, and checks that gc took no part of it
// while nothing referred to it. Whole is a commit known to be complete, and
// parent is the new commit's only parent, if that is known.
func (r Repo) Pin(ctx context.Context, ref Ref, commit, parent, whole Commit) error {
	err := r.SetRef(ctx, ref, commit)
	switch {
	case err != nil:
		return err
	case disk.Exists(filepath.Join(r.Common, "gc.pid")):
		// A running gc may have judged our loose objects already. It spares a new pack.
		pack := filepath.Join(r.Common, "objects", "pack", "pack")
		_, err = r.run(ctx, call{
			args:  []string{"pack-objects", "-q", "--revs", "--non-empty", pack},
			input: fmt.Appendf(nil, "%s\n^%s\n", commit, whole),
		})
	case parent == whole:
		err = r.checkChanges(ctx, parent, commit)
	default:
		err = r.do(ctx, "rev-list", "--quiet", "--objects", string(commit), "^"+string(whole), "--")
	}
	if err != nil {
		// A ref to a broken commit would fail the user's next gc.
		_ = r.do(context.WithoutCancel(ctx), "update-ref", "--no-deref", "-d", string(ref))
	}
	return err
}

// checkChanges reads only what differs from the parent, where rev-list would read
// every folder of the parent too.
func (r Repo) checkChanges(ctx context.Context, parent, commit Commit) error {
	changes, err := r.Diff(ctx, parent.Tree(), commit.Tree())
	var blobs []byte
	for _, change := range changes {
		if change.New != ModeAbsent && change.New != ModeGitlink {
			blobs = append(append(blobs, change.Object...), '\n')
		}
	}
	if err != nil || len(blobs) == 0 {
		return err
	}
	out, err := r.run(ctx, call{args: []string{"cat-file", "--buffer", "--batch-check=%(objectname)"}, input: blobs})
	if err == nil && strings.Contains(out, "missing") {
		err = fmt.Errorf("a file of the commit %s was pruned before it could be pinned", commit.Short())
	}
	return err
}
