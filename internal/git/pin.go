package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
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
		// This reads only what differs, where rev-list would read every directory of the parent too.
		changes, err := r.Diff(ctx, parent.Tree(), commit.Tree())
		return cmp.Or(err, r.checkPresent(ctx, commit, newObjects(changes)))
	})
}

// PinChanges hides a commit whose tree differs from its parent's by changes, which
// list the directories too.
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
		_, err = r.query(ctx, revisions([]Commit{commit}, whole), "pack-objects", "-q", "--revs", "--non-empty", pack)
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

// A commit that may hold the user's uncommitted files must be on no ref, since `git push --mirror`
// and `git log --all` see them all. So it is kept from `git gc` as an older stash entry is, by a reflog.

// hiddenRef has the pins of all runs in its log, each under its name. It points at the user's own commit.
const hiddenRef Ref = "refs/devtask/kept"

// Hiding returns a view in which Pin keeps commits in a reflog, and not under a ref.
func (r Repo) Hiding(hides bool) Repo {
	r.hidesPins = hides
	return r
}

// Hide keeps a commit in a reflog, under a name that is not a ref. A run's entry stays until Forget, and any
// other until git expires it.
func (r Repo) Hide(ctx context.Context, name Ref, commit Commit) error {
	if !strings.HasPrefix(string(name), RunRefs) {
		return r.addToReflog(ctx, name, commit, "devtask")
	}
	unlock, err := r.lockHidden(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	const neverExpiring = "GIT_COMMITTER_DATE=@4000000000 +0000"
	return r.AsDevtask().withEnv(neverExpiring).addToReflog(ctx, hiddenRef, commit, string(name))
}

// LogHidden adds a commit to the reflog of a ref, where the user can find it, and leaves the ref at HEAD.
func (r Repo) LogHidden(ctx context.Context, ref Ref, commit Commit, reason string) error {
	if err := r.addToReflog(ctx, ref, commit, reason); err != nil {
		return err
	}
	if tip, _, _ := r.Resolve(ctx, string(ref)); tip == commit {
		return nil
	}
	return r.do(ctx, "reflog", "delete", string(ref)+"@{0}")
}

// addToReflog moves a ref to a commit and on to HEAD, which leaves the commit in its log.
func (r Repo) addToReflog(ctx context.Context, ref Ref, commit Commit, reason string) error {
	var records []string
	for _, value := range []string{string(commit), "HEAD"} {
		records = append(records, "start", "update "+string(ref), value, "", "commit")
	}
	out, err := r.With("core.filesRefLockTimeout=10000").feed(ctx, records,
		"update-ref", "--no-deref", "--create-reflog", "-m", reason, "-z", "--stdin")
	if err != nil && strings.Contains(out, "commit: ok") && ctx.Err() == nil {
		if _, hasHead, _ := r.Resolve(ctx, "HEAD"); !hasHead { // then there is no snapshot either
			return nil
		}
	}
	return err
}

// lockHidden excludes other devtask processes, since a reflog entry is deleted by its position. While it is
// held, a git lock file that does not go away soon is stale.
func (r Repo) lockHidden(ctx context.Context) (unlock func(), err error) {
	if err = os.MkdirAll(r.Home(), 0o700); err != nil {
		return nil, err
	}
	if unlock, err = disk.Lock(ctx, r.Home("kept.lock")); err == nil {
		r.BreakLocks("refs/devtask")
		r.BreakLocks("logs/refs/devtask")
	}
	return unlock, err
}

func (r Repo) mayHaveHidden() bool {
	return disk.Exists(filepath.Join(r.Common, "logs", string(hiddenRef))) || r.UsesReftable()
}

// Hidden lists the hidden pins of all runs. Target is the selector of each one's entry, newest first.
func (r Repo) Hidden(ctx context.Context) (pins []RefInfo) {
	if !r.mayHaveHidden() {
		return nil
	}
	out, _ := r.line(ctx, "log", "--walk-reflogs", "--format=%H %gD %gs", string(hiddenRef), "--") // or there are none
	for _, line := range splitLines(out) {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
			pins = append(pins, RefInfo{Commit: Commit(fields[0]), Target: Ref(fields[1]), Name: Ref(fields[2])})
		}
	}
	return pins
}

// Forget drops the hidden pins whose names start with one of some prefixes.
func (r Repo) Forget(ctx context.Context, prefixes ...Ref) error {
	if !r.mayHaveHidden() {
		return nil
	}
	unlock, err := r.lockHidden(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	pins := r.Hidden(ctx)
	var selectors []string
	for _, pin := range slices.Backward(pins) {
		if slices.ContainsFunc(prefixes, func(p Ref) bool { return strings.HasPrefix(string(pin.Name), string(p)) }) {
			selectors = append(selectors, string(pin.Target))
		}
	}
	if len(selectors) > 0 && len(selectors) == len(pins) {
		return r.With("core.packedRefsTimeout=10000").do(ctx, "update-ref", "--no-deref", "-d", string(hiddenRef))
	}
	const maxArguments = 1000
	for part := range slices.Chunk(selectors, maxArguments) {
		err = r.With("core.filesRefLockTimeout=10000").do(ctx, append([]string{"reflog", "delete"}, part...)...)
		if err != nil {
			return err
		}
	}
	return nil
}

// FinishHiding moves the ref back to HEAD, if a run was killed while the ref pointed at its commit.
func (r Repo) FinishHiding(ctx context.Context, run string) error {
	pins := r.Hidden(ctx)
	if len(pins) == 0 || !strings.HasPrefix(string(pins[0].Name), string(RunRef(run, ""))) {
		return nil
	}
	return r.Hide(ctx, pins[0].Name, pins[0].Commit)
}

// forgetBroken is Forget for a pin whose commit may be gone, so that git no longer lists its entry.
func (r Repo) forgetBroken(ctx context.Context, name Ref) {
	log := name
	if strings.HasPrefix(string(name), RunRefs) {
		log = hiddenRef
	}
	if unlock, err := r.lockHidden(ctx); err == nil {
		_ = r.With("core.filesRefLockTimeout=10000").do(ctx,
			"reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never", string(log))
		unlock()
	}
	_ = r.Forget(ctx, name) // else it goes with its run
}
