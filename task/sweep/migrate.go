package sweep

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"devtask/internal/scan"
	"devtask/preserve"
	"devtask/preserve/apply"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree"
	"devtask/worktree/mirror"
)

// migrateMirrors removes mirrors of the first format. Those held the only copy of their runs' outputs, so the
// outputs are first copied to the runs' directories.
func migrateMirrors(ctx context.Context, proj *project.Project, swept *Report) {
	if proj.Repo == nil || proj.Caller != nil {
		return
	}
	migrate := func(old worktree.OldMirror) error {
		err := migrateMirror(ctx, proj, old)
		where := "devtask show " + old.Run
		if _, loadErr := proj.Store.Load(record.ID(old.Run)); err == nil && loadErr != nil {
			where = proj.Home.Path("old-mirrors", old.Run)
			err = keepFiles(ctx, old, where, outputsOf(old.Written))
		}
		if err != nil {
			swept.warn("The mirror in %s is of an older devtask, and stays, since its outputs "+
				"could not be copied: %v. To try again: devtask sweep", old.Dir, err)
		} else if len(old.Written) > 0 {
			swept.Notices = append(swept.Notices,
				fmt.Sprintf("A mirror of an older devtask was reset. What its runs had built is kept: %s", where))
		}
		return err
	}
	for _, root := range append(proj.FormerRoots(proj.Repo), proj.WorktreeRoot(proj.Repo, proj.Settings())) {
		worktree.EachOldMirror(root, migrate)
	}
}

func migrateMirror(ctx context.Context, proj *project.Project, old worktree.OldMirror) error {
	runs, _ := proj.Store.List()
	for _, summary := range runs {
		runDir := proj.Store.RunDir(summary.ID, "")
		list, err := apply.LoadOutputs(runDir)
		if err != nil && summary.ID != record.ID(old.Run) || err == nil && list.Parked != old.Cached {
			continue
		}
		files := slices.DeleteFunc(slices.Clone(list.Files), func(file apply.Output) bool {
			now := scan.Lstat(filepath.Join(old.Dir, file.Path))
			now.CTime = file.Now.CTime // the link for another run has changed it
			return now != file.Now
		})
		if err != nil && len(old.Written) > 0 { // a run that did not pass had no list
			if files, err = listWritten(proj, summary.ID, old); err != nil {
				return err
			}
		}
		if err = keepFiles(ctx, old, apply.CopiesIn(runDir), files); err != nil {
			return err
		}
		proj.Store.Touch(summary.ID)
	}
	return nil
}

// listWritten records everything that a mirror's runs wrote as the outputs of the last one.
func listWritten(proj *project.Project, id record.ID, old worktree.OldMirror) ([]apply.Output, error) {
	run, err := proj.Store.Load(id)
	if err != nil {
		return nil, err
	}
	list := apply.Outputs{Tree: old.Tree, Files: outputsOf(old.Written)}
	made := apply.SummarizePaths(scan.Paths(old.Written), nil, old.Dir)
	run.Outputs = &record.Outputs{Files: len(list.Files), Made: made}
	return list.Files, errors.Join(list.Store(run.Dir), proj.Store.Save(run))
}

func outputsOf(written []scan.Entry) (files []apply.Output) {
	for _, file := range written {
		files = append(files, apply.Output{Path: file.Path, Now: file.Now})
	}
	return files
}

func keepFiles(ctx context.Context, old worktree.OldMirror, dir string, files []apply.Output) error {
	return preserve.OutputCopies{
		Tree: old.Dir, Dir: dir, IsWanted: mirror.Output.NeedsCopy, IsSpare: func(string) bool { return true },
	}.Keep(ctx, files)
}
