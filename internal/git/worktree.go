package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"devtask/internal/disk"
)

// AdminDir is where the worktree of a run is registered.
func (r Repo) AdminDir(run string) string {
	return filepath.Join(r.Common, "worktrees", "devtask-"+run)
}

// Registration is a detached, locked worktree to register.
type Registration struct {
	Admin string
	Root  string
	Head  Commit
	// Staging is a free path on the same file system as Admin.
	Staging string
	Reason  string
}

// Register registers a worktree in one step. `git worktree add` writes the admin
// directory file by file, and while it is half made (for good, after a kill) the
// user's own `git branch`, `fetch` and `gc` fail. So the directory is laid out as
// gitrepository-layout(5) describes, out of sight, and renamed into place.
func (r Repo) Register(ctx context.Context, w Registration) error {
	const commonDir = "../..\n" // the relative form survives a move of the repository
	files := map[string]string{
		"gitdir":    filepath.Join(w.Root, ".git") + "\n",
		"commondir": commonDir,
		"locked":    w.Reason + "\n",
		"HEAD":      string(w.Head) + "\n",
	}
	dirs := []string{"."}
	reftable := r.UsesReftable()
	if reftable {
		dirs = []string{"refs", "reftable"}
		files["HEAD"] = "ref: refs/heads/.invalid\n"
		files["commondir"] = r.Common + "\n" // git is called while the directory is still elsewhere
		files["reftable/tables.list"] = ""
	}
	var errs []error
	for _, dir := range dirs {
		errs = append(errs, os.MkdirAll(filepath.Join(w.Staging, dir), 0o777))
	}
	for name, content := range files {
		errs = append(errs, os.WriteFile(filepath.Join(w.Staging, name), []byte(content), 0o666))
	}
	if reftable {
		errs = append(errs, r.OnAdmin(w.Staging).SetRef(ctx, "HEAD", w.Head))
		errs = append(errs, os.WriteFile(filepath.Join(w.Staging, "commondir"), []byte(commonDir), 0o666))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for attempt := 0; ; attempt++ {
		// The user's gc removes this directory whenever it is empty.
		if err := os.MkdirAll(filepath.Dir(w.Admin), 0o777); err != nil {
			return err
		}
		if err := disk.Rename(w.Staging, w.Admin); !errors.Is(err, os.ErrNotExist) || attempt == 3 {
			return err
		}
	}
}
