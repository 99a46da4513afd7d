package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// copiesName, in the state directory, lists the copies that the caches were built from.
const copiesName = "copies.json"

type copyTime struct {
	Digest string    `json:"digest"`
	Time   time.Time `json:"time"`
}

// setTimes sets the times of the files, once all of them are in the tree.
func (t *Tree) setTimes(ctx context.Context) error {
	switch {
	case t.IsMirror: // it is done
		return nil
	case t.spec.Work == nil:
		return t.setCopyTimes(ctx)
	}
	match, err := t.matchCheckout(ctx)
	if err != nil {
		return err
	}
	retimed, err := match.times.Finish(nil)
	if err != nil || len(retimed)+len(match.replaced) == 0 {
		return err
	}
	if err = t.saveManifestAndIndex(ctx); err != nil {
		return err
	}
	return copyBaseIndex(&t.Checkout)
}

// setCopyTimes is for a commit, whose files have no time of their own. It makes a copied
// file that is new to the caches newer than all in them, however old it is in the
// checkout. Otherwise make would take its old build for current.
func (t *Tree) setCopyTimes(ctx context.Context) error {
	list := filepath.Join(t.State, copiesName)
	sources := slices.DeleteFunc(slices.Clone(t.Copied), t.IsCache)
	if len(sources) == 0 || len(t.Caches) == 0 {
		_ = os.Remove(list) // if it stays, it only names older copies
		return nil
	}
	var before map[string]copyTime
	_ = disk.ReadJSON(list, &before) // without it, every copy is new
	files, err := scan.Below(ctx, t.Dir, sources)
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(e scan.Entry) bool { return !e.Now.IsRegular() })
	slices.SortStableFunc(files, func(a, b scan.Entry) int { return cmp.Compare(a.Now.MTime, b.Now.MTime) })

	now := map[string]copyTime{}
	next := time.Now()
	for _, file := range files {
		path := filepath.Join(t.Dir, file.Path)
		this := copyTime{Time: time.Unix(0, file.Now.MTime)}
		this.Digest, err = contentKey(path, file.Now)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		if was := before[file.Path]; was.Digest == this.Digest {
			this.Time = was.Time
		} else if len(t.kept) > 0 {
			next = next.Add(time.Nanosecond)
			this.Time = next
		}
		if err = os.Chtimes(path, this.Time, this.Time); err != nil {
			return err
		}
		now[file.Path] = this
	}
	return disk.WriteJSON(list, now)
}

// contentKey digests a small file. For a large one it uses the size and time.
func contentKey(path string, stat scan.Stat) (string, error) {
	const longestRead = 1 << 20
	if stat.Size > longestRead {
		return fmt.Sprint(stat.Size, stat.MTime), nil
	}
	return disk.Digest(path)
}
