package mirror

import (
	"path/filepath"

	"devtask/internal/disk"
	"devtask/worktree/deps"
)

// moverFor returns what keeps the relative paths that leave the tree leading to the same place, in a text file that is
// copied to final. It is nil for a file that is not known to have any.
func (r Relocation) moverFor(final string) func(text string) string {
	if r.IsZero() || !deps.HasRelativePaths(filepath.Base(final)) || !disk.Within(r.replacements[0].to, final) {
		return nil
	}
	trees, dir := r.replacements[0], filepath.Dir(final)
	inside, _ := filepath.Rel(trees.to, dir)
	return func(text string) string {
		return deps.MoveRelativePaths(text, func(rel string) string {
			if !filepath.IsLocal(filepath.Join(inside, rel)) {
				rel, _ = filepath.Rel(dir, filepath.Join(trees.from, inside, rel))
			}
			return rel
		})
	}
}
