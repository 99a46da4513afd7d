package git

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// Pin keeps a new commit from `git gc`, and checks that gc took no part of it
// while nothing referred to it. Whole is a commit known to be complete, and
// parent is the new commit's only parent, if that is known.
func (r Repo) Pin(ctx context.Context, ref Ref, commit, parent, whole Commit) error {
	return r.pin(ctx, ref, commit, whole, func() error {
		if parent != whole {
			return r.do(ctx, "rev-list", "--quiet", "--objects", string(commit), "^"+string(whole), "--")
		}
		// This reads only what differs, where rev-list would read every folder of the parent too.
		changes, err := r.Diff(ctx, parent.Tree(), commit.Tree())
		return cmp.Or(err, r.checkPresent(ctx, commit, newObjects(changes)))
	})
}

// PinChanges hides a commit whose tree differs from its parent's by changes, which
// list the folders too.
func (r Repo) PinChanges(ctx context.Context, ref Ref, commit, parent Commit, tree Tree, changes []Change) error {
	return r.Hiding(true).pin(ctx, ref, commit, parent, func() error {
		return r.checkPresent(ctx, commit, append(newObjects(changes), string(tree)))
	})
}

func (r Repo) pin(ctx context.Context, ref Ref, commit, whole Commit, check func() error) error {
	set := r.SetRef
	if r.hidesPins {
		set = r.Hide
	}
	err := set(ctx, ref, commit)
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
	default:
		err = check()
	}
	// A pin on a broken commit would fail the user's next gc.
	if err != nil && r.hidesPins {
		r.forgetBroken(context.WithoutCancel(ctx), ref)
	} else if err != nil {
		_ = r.do(context.WithoutCancel(ctx), "update-ref", "--no-deref", "-d", string(ref))
	}
	return err
}

func newObjects(changes []Change) (objects []string) {
	for _, change := range changes {
		if change.New != ModeAbsent && change.New != ModeGitlink {
			objects = append(objects, change.Object)
		}
	}
	return objects
}

// checkPresent asks git only for the objects that are not in a file of their own.
func (r Repo) checkPresent(ctx context.Context, commit Commit, objects []string) error {
	objects = slices.DeleteFunc(objects, func(id string) bool {
		return disk.Exists(filepath.Join(r.Objects(), id[:2], id[2:]))
	})
	answers, err := r.lookUp(ctx, objects)
	isMissing := func(answer string) bool { return strings.HasSuffix(answer, " missing") }
	if err == nil && slices.ContainsFunc(answers, isMissing) {
		err = fmt.Errorf("a file of the commit %s was pruned before it could be pinned", commit.Short())
	}
	return err
}
