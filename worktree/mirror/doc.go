// Package mirror gives a worktree what a checkout has beyond a commit: its ignored
// files, and the order of its files in time. It is the one place that copies trees.
//
// What a worktree should have never depends on the worktree. It is the checkout's ignored
// files, overlaid with the outputs of the earlier runs that still count, which are the
// layers of the checkout's [Cache]. [Mirror.Sync] makes a worktree exactly that. The one
// exception is a build directory, whose tool checks its own state: there the later write
// wins, file by file.
//
// In time, a layer stands at the moment of its run's snapshot, as if that run had happened
// in the checkout and had taken no time. [Dating] gives the files that order.
package mirror
