package preserve

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// keepRefs makes the branches and tags that the task created a part of the result.
func (s *saver) keepRefs(ctx context.Context, k *capture) error {
	// Only commits are sent on. And no ref may hold a snapshot, or a copied file.
	isOnSnapshot := s.Checkout.Snapshot && s.Checkout.Start() == s.Checkout.Base
	holdsCopies := func(tip git.Commit) bool { return s.holdsCopies(ctx, tip) }
	if s.CommitOnly || isOnSnapshot || slices.ContainsFunc(k.madeTips, holdsCopies) {
		for _, ref := range k.made {
			k.changedRefs = append(k.changedRefs, ref.Name.Short())
		}
		isResult := func(tip git.Commit) bool { return tip == k.head }
		k.strays = append(k.strays, slices.DeleteFunc(k.madeTips, isResult)...)
		return nil
	}
	s.saved.Refs = k.made
	if len(k.madeTips) == 0 {
		return nil
	}
	tip, err := gather(ctx, s.Repo, k.madeTips[0], k.madeTips[1:], s.ref("refs"))
	if err != nil {
		return err
	}
	return s.Repo.Hiding(true).Pin(ctx, s.ref("refs"), tip, "", s.Checkout.Base)
}

// ShallowName is the pack, in a run's folder, that keepCut writes.
const ShallowName = "shallow-commits.pack"

// keepCut keeps the commits that the task has made on history which it fetched only in part.
func (s *saver) keepCut(ctx context.Context, k *capture) error {
	if len(k.cut) == 0 {
		return nil
	}
	pack := filepath.Join(s.Dir, ShallowName)
	shipment := git.PackSpec{Had: []string{string(s.Checkout.Start())}}
	for _, commit := range k.cut {
		shipment.Wanted = append(shipment.Wanted, string(commit))
	}
	s.saved.Extras = append(s.saved.Extras, pack)
	s.notice("The task's commit %s is on history that it fetched only in part, so your repository cannot take it. "+
		"Fetch that history, and then: git unpack-objects < %s", k.cut[0].Short(), text.Quote(pack))
	return errors.Join(os.MkdirAll(s.Dir, 0o700), ownView(s.Repo, s.Checkout).PackFile(ctx, pack, shipment))
}

// noteDropped says which of the task's changes to its git are no part of the result.
func (s *saver) noteDropped(ctx context.Context, k *capture) {
	c := s.Checkout
	var dropped []string
	if len(k.changedRefs) > 0 {
		dropped = append(dropped, "refs ("+text.List(k.changedRefs)+")")
	}
	if c.HasGitDir() && c.ConfigDigest() != c.ConfigWas && !s.hasSameConfig(ctx) {
		dropped = append(dropped, "config")
	}
	if c.HasGitDir() && c.HooksDigest() != c.HooksWere {
		dropped = append(dropped, "hooks")
	}
	if len(dropped) > 0 {
		s.notice("The task's changes to git's %s were dropped. To make them in your repository, run it with -i.",
			strings.Join(dropped, " and "))
	}
}

// hasSameConfig is true if the task has only set what was set, as an installer does each time.
func (s *saver) hasSameConfig(ctx context.Context) bool {
	file := filepath.Join(s.Checkout.GitDir(), "config")
	if !scan.Lstat(file).IsRegular() {
		return false
	}
	settings, err := s.Repo.Client().SettingsIn(ctx, file)
	return err == nil && fmt.Sprintf("%x", sha256.Sum256([]byte(git.ConfigText(settings)))) == s.Checkout.ConfigWas
}

// ObjectsName is the pack, in a run's folder, with the objects of its result that no ref keeps: its tags,
// and its commits if they are hidden. It is for a user who has expired all reflogs and pruned.
const ObjectsName = "objects.pack"

func (s *saver) packUnreferenced(ctx context.Context, k *capture) error {
	var wanted []string
	for _, ref := range s.saved.Refs {
		wanted = append(wanted, string(ref.Commit))
	}
	if s.Checkout.Snapshot && s.saved.Commit != "" && !s.CommitOnly {
		wanted = append(wanted, string(s.saved.Commit))
	}
	if len(wanted) == 0 {
		return nil
	}
	had := s.Checkout.Start()
	if s.Checkout.Snapshot && had == s.Checkout.Base {
		had, _ = s.Repo.HeadNow(ctx) // without one, the pack is only larger
	}
	shipment := git.PackSpec{Wanted: wanted, Had: strings.Fields(string(had))}
	return errors.Join(os.MkdirAll(s.Dir, 0o700),
		k.repo.PackFile(ctx, filepath.Join(s.Dir, ObjectsName), shipment))
}
