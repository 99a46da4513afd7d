package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// Spec says which tree to make.
type Spec struct {
	Repo   git.Repo
	Config git.Config
	// Settings are the lines of Config.
	Settings []git.Setting
	Lease    *Lease
	Base     git.Commit
	// Caches are patterns for the untracked paths that a cached tree keeps.
	Caches []string
	// PoolSize is how many slots cache their trees. With zero, none is reused either.
	PoolSize int
	// Jail is set when the task will be jailed.
	Jail bool
	// GlobalAttributes is the path of the user's own attributes file.
	GlobalAttributes string
	// GlobalIgnores is the path of the user's own ignore rules.
	GlobalIgnores string
	Progress      io.Writer

	// Snapshot is set when Base holds uncommitted work.
	Snapshot bool
	// Above describes the directories above the checkout that the slot reproduces.
	Above Above
	// Head is where the task's HEAD starts, if not at Base.
	Head git.Commit
	// Products are patterns for new files that count as ignored.
	Products []string
	// Work is set when Base is taken from the user's checkout, and Mirror to mirror that.
	Work   *checkout.Work
	Mirror *mirror.Source
	// Run says how a mirror uses the outputs of earlier runs. Create fills in what depends on the tree.
	Run mirror.Run
	// Secrets are the dotenv files with unusual names. No cached mirror may hold them.
	Secrets []string
	// Excludes says which submodules a clean tree can do without. It may be nil.
	Excludes func(path string) bool
	// Fresh replaces the slot's cached tree, in place of reusing it.
	Fresh bool
	// Journal spares scans of the checkout and of the tree. It may be nil.
	Journal scan.Journal
	// Path is where an earlier run had its tree. This one is made there too, if that slot is free.
	Path string
	// IsPrivate keeps the tree off every path that an unrelated run has had or will have.
	IsPrivate bool
	// Reserved is the tree's slot, if Reserve has claimed one.
	Reserved *Reservation
}

// mirrored is the checkout that the tree is a mirror of, and empty for a clean tree.
func (s Spec) mirrored() string {
	if s.Mirror == nil {
		return ""
	}
	return s.Mirror.Root
}

// Tree is a detached worktree in a slot.
type Tree struct {
	checkout.Checkout
	// IsReused is set when the files came from the pool.
	IsReused bool
	// CachesOf is the run that left the caches as they are.
	CachesOf string
	// HasUnhashedInputs is set when the task reads files that no memo key covers.
	HasUnhashedInputs bool
	// Refusal is why no task can run in the mirror, which can still be cached. It may be an interruption.
	Refusal error
	// Lost is set when the directory that was checked out is no longer there.
	Lost              bool
	Notices, Warnings []string

	spec Spec
	// interrupted is closed when the run is interrupted.
	interrupted <-chan struct{}
	slot        slot
	manifest    *scan.Node
	// manifestUnsaved is set while the saved manifest lacks a file that was written.
	manifestUnsaved bool
	// indexStale is set when a mirror's index needs a refresh, and rewritten are the files written without it.
	indexStale bool
	rewritten  []string
	// kept are the caches, and a mirror's entries, that came with a reused tree.
	kept   []string
	mirror *mirror.Mirror
	// builtUntil is when a reused tree was cached.
	builtUntil int64
	// submodules are those of Checkout, at any depth.
	submodules []subtree
	// readOnly has the modes of the directories that become read-only once they are filled.
	readOnly map[string]uint32

	// besideSlot lists what the task has written outside its slot, in the root.
	besideSlot []string
	// unkeyedAbove are the copies above the tree that no memo key covers.
	unkeyedAbove []string

	isUncacheable, held bool
	// note describes the tree to a sweep, and dirHandle is its open top directory. Hold sets both.
	note      []byte
	dirHandle *os.File
	// setups are the stamps of the setup commands that have run or were current, and setupBegan is when the last
	// of them began.
	setups     []string
	setupBegan scan.Moment
}

// Create checks out a tree. If it fails, nothing is left behind.
func Create(ctx context.Context, spec Spec) (*Tree, error) {
	began := time.Now()
	// The listing of a watched checkout waits for the cached mirror, which says what it can skip.
	var listing func() (*mirror.Listing, error)
	if spec.Mirror != nil && !spec.source().IsWatched() {
		listing = startListing(ctx, spec.source().List)
	}
	reserved, err := takeSlot(ctx, spec)
	if err != nil {
		return nil, err
	}
	s := reserved.slot
	t := &Tree{spec: spec, slot: s, interrupted: ctx.Done(), Warnings: reserved.warnings, Checkout: checkout.Checkout{
		Run:    spec.Lease.Run,
		Dir:    s.path(spec.Above.path(), NameOf(spec.Repo)),
		Admin:  spec.Repo.AdminDir(spec.Lease.Run),
		State:  s.path(stateName),
		Base:   spec.Base,
		Caches: spec.Caches,
		Jail:   spec.Jail,

		HasOwnGit: true,
		LFS:       disk.From(spec.Repo.Common, cmp.Or(spec.Config["lfs.storage"], "lfs")),
		Snapshot:  spec.Snapshot,
		IsMirror:  spec.Mirror != nil,
		Products:  spec.Products,
	}}
	t.Began = began.UnixNano()
	if spec.Work != nil {
		t.Began = spec.Work.Began
	}
	if spec.Head != spec.Base {
		t.Head = spec.Head
	}
	if spec.Mirror != nil {
		t.Origin = spec.Mirror.Root
		t.IgnoresModes = spec.Config.IgnoresModes()
	}
	if spec.Mirror != nil && reserved.cached != nil {
		var release context.CancelFunc
		ctx, release = withGracePeriod(ctx)
		defer release()
	} else if spec.Mirror != nil && listing == nil {
		listing = startListing(ctx, spec.source().List)
	}
	if err = t.fill(ctx, reserved.cached, listing); err != nil {
		return nil, errors.Join(err, t.Remove())
	}
	return t, nil
}

// fill gives the slot a tree with its git directory, submodules, ignored files and hooks.
func (t *Tree) fill(ctx context.Context, from *cachedTree, listing func() (*mirror.Listing, error)) (err error) {
	if err = cmp.Or(t.slot.clear(), os.MkdirAll(filepath.Dir(t.Dir), 0o777)); err != nil {
		return err
	}
	var group errgroup.Group
	own := gitMaker{spec: t.spec, Checkout: t.Checkout, dir: t.slot.path(newGitName)}
	group.Go(func() error { return own.make(ctx) })
	if err = cmp.Or(t.getFiles(ctx, from), group.Wait()); err != nil {
		return err
	}
	if err = errors.Join(os.Rename(own.dir, t.GitDir()), t.copyFilesAbove()); err != nil {
		return err
	}
	if err = t.addSubmodules(ctx, t.top(), parent{t.spec.Repo, t.spec.Repo, t.spec.Config}); err != nil {
		return err
	}
	if len(t.Submodules) > 0 {
		err = os.Symlink(filepath.Join(t.Admin, "modules"), filepath.Join(t.GitDir(), "modules"))
	}
	if err == nil && t.IsMirror {
		err = t.fillMirror(ctx, listing)
	} else if err == nil {
		err = copyBaseIndex(&t.Checkout)
	}
	if err == nil && t.Refusal == nil {
		err = t.copyHooks(ctx)
	}
	t.RecordGitDigests()
	return err
}

// getFiles reuses the slot's cached tree, or else checks the base out.
func (t *Tree) getFiles(ctx context.Context, from *cachedTree) (err error) {
	if t.IsReused = t.spec.PoolSize > 0 && t.reuse(ctx, from) == nil; t.IsReused {
		return nil
	}
	if err = errors.Join(t.discard(t.Dir), t.discard(t.State)); err != nil {
		return err
	}
	t.kept, t.mirror, t.builtUntil = nil, nil, 0
	if t.IsMirror {
		t.mirror = mirror.New(t.Dir, t.State, t.IsCache)
	}
	t.manifest, err = t.checkOut(ctx)
	return err
}

// stateFile is the path, in the state directory, of what is known about a key.
func (t *Tree) stateFile(kind, key string) string {
	return filepath.Join(t.State, fmt.Sprintf("%s-%x", kind, sha256.Sum256([]byte(key))))
}

func (s Spec) staging() string { return s.Repo.Home("admin-" + s.Lease.Run) }

// checkOut writes the files from scratch, and their manifest.
func (t *Tree) checkOut(ctx context.Context) (*scan.Node, error) {
	if err := errors.Join(os.MkdirAll(t.Dir, 0o777), os.MkdirAll(t.State, 0o777)); err != nil {
		return nil, err
	}
	view := t.spec.Repo.OnTree(t.Dir, t.Index())
	var err error
	if absent := t.sparseAbsent(); len(absent) > 0 {
		err = t.checkOutSparsely(ctx, view, absent)
	} else {
		err = view.CheckOut(ctx, t.Base.Tree(), t.spec.Progress)
	}
	if err == nil && t.IsMirror {
		t.rewritten = nil
		err = t.moveIndex(ctx, t.Base.Tree())
	}
	if err != nil {
		return nil, err
	}
	manifest, err := scan.Take(ctx, t.Dir)
	if err != nil {
		return nil, err
	}
	return manifest, manifest.Save(t.Manifest())
}

// Overlay restores what earlier stages did: the files of a checkpoint, on top of the commit that HEAD was at, with
// the index that they had.
func (t *Tree) Overlay(ctx context.Context, checkpoint, head git.Commit, index git.Tree) error {
	repo := t.spec.Repo.Guarded(t.spec.Config, t.Jail)
	changes, err := repo.Diff(ctx, t.Base.Tree(), checkpoint.Tree())
	if err != nil {
		return err
	}
	t.Forced = git.ChangedPaths(changes)
	file := filepath.Join(t.GitDir(), "index")
	live := repo.OnTree(t.Dir, file)
	if err := live.Switch(ctx, t.Base.Tree(), checkpoint.Tree()); err != nil {
		return err
	}
	if index == "" && head == t.Start() {
		index = t.Base.Tree()
	}
	if err := live.ReadTree(ctx, cmp.Or(index, head.Tree())); err != nil {
		return err
	}
	return errors.Join(git.SealIndex(file, head), t.detachAt(head))
}

// Temp makes a directory for the task's temporary files, which goes with the tree.
func (t *Tree) Temp() (string, error) {
	dir := t.slot.path(".tmp")
	return dir, os.MkdirAll(dir, 0o700)
}

// Remove unregisters the worktree and deletes its files.
func (t *Tree) Remove() error {
	if t.Held() {
		return disk.ErrUnsaved
	}
	err := t.unregister()
	if t.slot.area != "" {
		if t.interrupted != nil && t.note == nil { // this process made it, and never held it
			err = errors.Join(err, t.discard(t.Dir))
		}
		err = errors.Join(err, t.slot.free())
	}
	return err
}

// unregister removes our admin directory alone. `git worktree prune` would also
// drop a user's worktree whose disk is not mounted just now.
func (t *Tree) unregister() error {
	home := disk.Area(t.spec.Repo.Home())
	err := home.DiscardOutside(t.Admin)
	if errors.Is(err, os.ErrPermission) {
		disk.MakeAccessible(t.Admin)
		err = home.DiscardOutside(t.Admin)
	}
	_ = syscall.Rmdir(filepath.Dir(t.Admin)) // as git does once it is empty
	return errors.Join(err, home.Remove(t.spec.staging()))
}

// Remains reports whether a sweep would still find anything of the tree.
func (t *Tree) Remains() bool {
	// A concurrent `git gc` may make the admin directory again, empty, and prunes that itself.
	return disk.Exists(filepath.Join(t.Admin, "gitdir")) || t.slot.area != "" && t.slot.ownedBy(t.spec.Lease)
}

// discardTimeout is how long an interrupted run waits for a deletion.
const discardTimeout = time.Second

// discard deletes a directory of the slot in which no command of this run has run. That can take as long
// as copying it did, so after an interruption what does not go quickly is left in the trash.
func (t *Tree) discard(dir string) error {
	if !disk.Exists(dir) {
		return nil
	}
	area := t.slot.area
	trash, err := area.MoveToTrash(dir)
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- area.Remove(trash) }()
	select {
	case err = <-done:
		return err
	case <-t.interrupted:
	}
	select {
	case err = <-done:
		return err
	case <-time.After(discardTimeout):
		return nil // the next run or sweep empties the trash
	}
}

// delete removes a path of the tree, unless a symlink leads it elsewhere.
func (t *Tree) delete(rel string) error {
	if disk.IsBehindSymlink(t.Dir, rel) {
		return nil
	}
	return t.slot.area.Remove(filepath.Join(t.Dir, rel))
}
