// Package worktree creates, fills, caches and removes the trees that tasks run in.
//
// A run takes these steps:
//
//  1. [Acquire] takes a lease in the repository. It is locked while its owner lives, which is how a sweep
//     recognises an orphan (lease.go).
//  2. [Reserve] claims a slot outside the repository (root.go, slot.go, private.go, reserve.go).
//  3. [Create] checks the base out there (tree.go), or reuses the tree that the slot has cached (reuse.go). The
//     tree gets a git directory of its own (git.go), and a mirror gets the checkout's ignored files (mirror.go).
//  4. [Tree.Hold] protects the slot from before the first command until [Tree.Saved] (hold.go).
//  5. [Tree.ReturnToPool] caches the files for the next run (pool.go), or [Tree.Remove] deletes them.
//
// Nothing under a hold can be deleted. A reused tree equals a fresh one, apart from declared caches and a
// mirror's build directories; when that is in doubt, it is replaced. The package never writes the user's
// files, index, refs or config.
package worktree
