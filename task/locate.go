package task

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree"
)

// FilesNamedBy returns a function that maps a path in a stage's output to the files that it may mean: the
// user's, and those of the result that the stage ran on. They are paths from the root, the likeliest first.
func (e *Engine) FilesNamedBy(ctx context.Context, run record.Run, stage record.Stage) func(printed string) []string {
	top := cmp.Or(run.Call.Repo, e.Root())
	var slots, name string
	repo, err := e.RepoAt(ctx, run.Call.Repo)
	if err == nil {
		slots, name = e.WorktreeRoot(repo, e.Settings()), worktree.NameOf(repo.Repo)
	}
	changed := sync.OnceValue(func() scan.Set {
		paths := scan.Set{}
		files, _ := e.Files(ctx, e.holderOf(run).ID) // if that fails, fewer are found
		for _, file := range files {
			paths[file.Path] = true
		}
		return paths
	})
	byName := sync.OnceValue(func() map[string][]string {
		if err != nil {
			return nil
		}
		return filesByName(ctx, repo, changed())
	})
	return func(printed string) []string {
		var likely []string
		if filepath.IsAbs(printed) {
			likely = []string{relativeToRoot(printed, top, stage.Worktree, slots, name)}
		} else {
			likely = []string{path.Join(run.Call.Folder, stage.Cwd, printed), path.Clean(printed)}
			// Some tools name a file from its own directory, as go test and make -C do.
			tail := "/" + strings.ReplaceAll(path.Clean(printed), "../", "")
			for _, file := range byName()[path.Base(printed)] {
				if strings.HasSuffix("/"+file, tail) {
					likely = append(likely, file)
				}
			}
		}
		seen := scan.Set{}
		return slices.DeleteFunc(likely, func(file string) bool {
			isNew := !seen[file]
			seen[file] = true
			return !isNew || !filepath.IsLocal(file) || disk.IsDir(filepath.Join(top, file)) ||
				!disk.Exists(filepath.Join(top, file)) && !changed()[file]
		})
	}
}

// filesByName lists a checkout's files, and some more, under their base names. If git fails, fewer are found.
func filesByName(ctx context.Context, repo *project.Repo, more scan.Set) map[string][]string {
	files, _ := repo.Untracked(ctx)
	tracked, _ := repo.Entries(ctx)
	for _, entry := range tracked {
		files = append(files, entry.Path)
	}
	files = append(files, slices.Sorted(maps.Keys(more))...)
	byName := map[string][]string{}
	for _, file := range files {
		byName[path.Base(file)] = append(byName[path.Base(file)], file)
	}
	return byName
}

// relativeToRoot makes a path relative to the checkout, the worktree or the slot that contains it. Name is the
// directory name of a worktree in a slot.
func relativeToRoot(file, checkout, worktree, slots, name string) string {
	if rest, ok := strings.CutPrefix(file, worktree+"/"); ok && worktree != "" {
		return rest
	}
	if rest, ok := strings.CutPrefix(file, slots+"/"); ok && slots != "" {
		_, rest, _ = strings.Cut(rest, "/"+name+"/")
		return rest
	}
	return strings.TrimPrefix(file, checkout+"/")
}
