package results

import (
	"slices"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/preserve/apply"
	"devtask/task/record"
)

// removed says which files a finished apply deleted, and is nil for none. Outputs may be nil.
func removed(done Applied, edit apply.Edit, outputs *apply.Delivery) *record.Deletions {
	deleted := scan.Set{}
	if outputs != nil {
		for _, file := range outputs.Files {
			deleted[file.Path] = file.IsDeleted()
		}
	}
	for _, change := range edit.Changes {
		deleted[change.Path] = change.New == git.ModeAbsent && change.Old != git.ModeGitlink
	}
	paths := slices.DeleteFunc(slices.Clone(done.Files), func(path string) bool { return !deleted[path] })
	if len(paths) == 0 {
		return nil
	}
	return &record.Deletions{Files: len(paths), Paths: apply.Briefly(paths, nil, done.Checkout)}
}
