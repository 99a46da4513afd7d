// Package mirror gives a worktree what a checkout has beyond a commit: its ignored
// files, and the order of its files in time.
//
// The rule is that a run behaves as if it, and the runs before it, had happened in the
// checkout. So the package remembers each ignored entry as it was in the checkout when
// it was last brought in, and as it then was in the tree. While the first stays the
// same, the entry is left as the runs have made it.
package mirror
