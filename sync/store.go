package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
)

const (
	// largeSnapshot is the size of new data above which a snapshot warns.
	largeSnapshot = 100 << 20
	// batchSize is how much is stored between two lines of progress.
	batchSize = 32 << 20
	// objectOverhead is what a small file takes on disk beyond its bytes.
	objectOverhead = 4 << 10
)

var errNoRoom = errors.New("the disk has no room for a snapshot of your work")

// IsLarge reports whether the base is a snapshot with so much new data that it warns.
func (b Base) IsLarge() bool { return b.NewData > largeSnapshot }

// largest names the few largest paths. The files in one top-level directory count as that directory, unless one of
// them is most of it.
func largest(files []scan.Entry) string {
	type weight struct {
		path    string
		size    int64
		biggest scan.Entry
	}
	var weights []weight
	at := map[string]int{}
	for _, file := range files {
		top := strings.SplitAfter(file.Path, "/")[0]
		if _, known := at[top]; !known {
			at[top] = len(weights)
			weights = append(weights, weight{path: top, biggest: file})
		}
		w := &weights[at[top]]
		w.size += file.Now.Size
		if file.Now.Size > w.biggest.Now.Size {
			w.biggest = file
		}
	}
	slices.SortStableFunc(weights, func(a, b weight) int { return cmp.Compare(b.size, a.size) })
	const shown = 5
	var names []string
	for _, w := range weights[:min(len(weights), shown)] {
		if w.size < weights[0].size/100 {
			break
		}
		if w.biggest.Now.Size >= w.size/2 {
			w.path, w.size = w.biggest.Path, w.biggest.Now.Size
		}
		names = append(names, fmt.Sprintf("%s (%s)", w.path, text.Bytes(w.size)))
	}
	return text.List(names)
}

// store adds files to a tree. When they are large, or the disk is nearly full, their objects stay in
// scratch until all are written, so that a refusal or Ctrl-C leaves none behind.
func (s Source) store(ctx context.Context, tree *git.Splice, files []scan.Entry, scratch string) error {
	view := s.Repo.OnIndex(filepath.Join(scratch, "small-index"))
	size := scan.TotalSize(files)
	space, err := disk.SpaceAt(view.Objects())
	known := err == nil && space.Total > 0
	floor := space.Floor()
	needed := size + int64(len(files))*objectOverhead
	// Twice, since the worktree may be on the same disk.
	tight := known && 2*needed > space.Free-floor
	if size <= batchSize && !tight {
		return tree.Add(ctx, view, scan.Paths(files))
	}

	// How well the files compress, and which the repository has, only shows by trying.
	hasRoom := func() bool {
		now, spaceErr := disk.SpaceAt(view.Objects())
		return !known || spaceErr != nil || now.Free >= floor
	}
	objects := filepath.Join(scratch, "objects")
	if err = os.MkdirAll(filepath.Join(objects, "pack"), 0o777); err != nil {
		return err
	}
	err = whileRoomLasts(ctx, hasRoom, func(ctx context.Context) error {
		return s.addInBatches(ctx, tree, view.WritingObjectsTo(objects), files)
	})
	if !hasRoom() || errors.Is(err, errNoRoom) {
		return fmt.Errorf("%w: it has %s of new data, and %s are free. The largest paths are %s. "+
			"Add them to .gitignore, or make room", errNoRoom, text.Bytes(size), text.Bytes(space.Free), largest(files))
	}
	if err != nil {
		return err
	}
	return view.TakeObjects(objects)
}

// whileRoomLasts cancels do, with errNoRoom, as soon as hasRoom says no.
func whileRoomLasts(ctx context.Context, hasRoom func() bool, do func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for hasRoom() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
		stop(errNoRoom)
	}()
	err := do(ctx)
	if failure, ok := errors.AsType[*git.Error](err); ok && failure.DiskFull() {
		return errNoRoom
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (s Source) addInBatches(ctx context.Context, tree *git.Splice, view git.Repo, files []scan.Entry) error {
	total := max(1, scan.TotalSize(files))
	done := int64(0)
	for len(files) > 0 {
		if s.Progress != nil {
			_, _ = fmt.Fprintf(s.Progress, "Storing your files: %3d%% (%s of %s)\r",
				100*done/total, text.Bytes(done), text.Bytes(total))
		}
		count := 0
		size := int64(0)
		for ; count < len(files) && size < batchSize; count++ {
			size += files[count].Now.Size
		}
		if err := tree.Add(ctx, view, scan.Paths(files[:count])); err != nil {
			return err
		}
		files = files[count:]
		done += size
	}
	return nil
}
