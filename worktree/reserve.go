package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"
)

// scanMaxAge is how long the scan of a cached tree is trusted. Nothing protects the tree meanwhile, so after a
// longer wait for the base it is scanned again.
const scanMaxAge = 250 * time.Millisecond

// Reservation is a slot that is claimed before the base of its tree is known. Its cached
// tree is scanned meanwhile, so that the scan adds nothing to a snapshot or a quick fetch.
type Reservation struct {
	// hurry tells the scan that it is waited for.
	hurry func()
	// cancel ends the scan, which then finds no tree.
	cancel context.CancelFunc
	lease  *Lease
	isUsed bool

	// ready is closed once the fields below are set.
	ready    chan struct{}
	slot     slot
	warnings []string
	err      error
	// cached is nil if the slot has no tree that may be reused.
	cached    *cachedTree
	scannedAt time.Time
}

// cachedTree is a tree in the pool, and how it differs from the checkout that it once was.
type cachedTree struct {
	label    label
	manifest *scan.Node
	changes  scan.Changes
}

// Reserve starts to claim a slot. Of the spec it reads Repo, Lease, PoolSize, Fresh, Jail, Journal, Path,
// IsPrivate, Caches and the Root of Mirror. The tree stays cached until Create reuses it.
func Reserve(ctx context.Context, spec Spec) *Reservation {
	wanted := make(chan struct{})
	r := &Reservation{hurry: sync.OnceFunc(func() { close(wanted) }), lease: spec.Lease, ready: make(chan struct{})}
	ctx, r.cancel = context.WithCancel(ctx)
	go func() {
		defer close(r.ready)
		defer r.cancel()
		r.slot, r.warnings, r.err = claimIdle(spec)
		if r.err == nil && spec.PoolSize > 0 && !spec.Fresh {
			if r.slot.private != "" && !disk.Exists(r.slot.path(cachedName)) {
				r.slot.takeCachedTree(ctx, spec)
			}
			r.cached = r.slot.scanCached(ctx, spec, wanted)
		}
		r.scannedAt = time.Now()
	}()
	return r
}

// Wait returns once the scan is over.
func (r *Reservation) Wait() {
	r.hurry()
	<-r.ready
}

// Release gives up the slot, if there is one, unless Create has used it.
func (r *Reservation) Release() {
	if r == nil || r.isUsed {
		return
	}
	r.cancel()
	r.Wait()
	r.isUsed = true
	if r.hasSlot() {
		_ = r.slot.free() // a claim whose lease has gone is reaped
	}
}

// hasSlot is false if the claim failed, or if the slot has been deleted since.
func (r *Reservation) hasSlot() bool { return r.err == nil && r.slot.ownedBy(r.lease) }

// isCurrent reports whether the reservation's slot and scan can still be used.
func (r *Reservation) isCurrent() bool {
	r.Wait()
	return !r.isUsed && r.hasSlot() && time.Since(r.scannedAt) < scanMaxAge
}

// takeSlot uses the spec's reservation, or a new one if it has none that is current.
func takeSlot(ctx context.Context, spec Spec) (*Reservation, error) {
	r := spec.Reserved
	if r != nil && !r.isCurrent() {
		r.Release()
		r = nil
	}
	if r == nil {
		r = Reserve(ctx, spec)
		r.Wait()
	}
	if ctx.Err() != nil { // a scan that was cut short is no reason to replace the cached tree
		r.Release()
		return nil, context.Cause(ctx)
	}
	r.isUsed = true
	return r, r.err
}

// claimIdle claims a slot, and skips those whose cached trees a process still uses. A daemon that an earlier run
// pointed at its directory would write into this run.
func claimIdle(spec Spec) (s slot, warnings []string, err error) {
	for {
		s, err = claim(spec)
		if err != nil || !disk.Exists(s.path(cachedName)) {
			return s, warnings, err
		}
		users := proc.UsersOf(s.path(cachedName, cachedTreeName)) // any run may have its label open
		if len(users) == 0 {
			return s, warnings, nil
		}
		if s.private != "" { // the path matters more than the tree
			return s, warnings, s.area.DiscardOutside(s.path(cachedName))
		}
		warnings = append(warnings, fmt.Sprintf(
			"The worktree of an earlier run is still in use by %s, so this run has another.", text.List(users)))
		defer s.free() //nolint:errcheck // a claim whose lease has gone is reaped
	}
}

// scanCached returns nil unless the slot has a whole tree of the wanted kind: a mirror of the same checkout, or a
// clean tree.
func (s slot) scanCached(ctx context.Context, spec Spec, wanted <-chan struct{}) *cachedTree {
	state, tree := s.path(cachedName), s.path(cachedName, cachedTreeName)
	was, err := readLabel(state)
	if err != nil || was.Checkout != spec.mirrored() || !disk.IsDir(tree) || disk.Exists(filepath.Join(tree, ".git")) {
		return nil
	}
	manifest, err := scan.Load(manifestIn(state))
	if err != nil {
		return nil
	}
	changes, err := scan.Comparison{Wanted: wanted, Journal: spec.Journal}.Of(ctx, tree, manifest)
	if err != nil {
		return nil
	}
	return &cachedTree{label: was, manifest: manifest, changes: changes}
}

func manifestIn(state string) string { return (&checkout.Checkout{State: state}).Manifest() }
