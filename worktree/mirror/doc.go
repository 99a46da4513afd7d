// Package mirror gives a worktree what a checkout has beyond a commit: its ignored files, and the order of
// its files' modification times. It is the one place that copies trees.
//
// The files that a worktree should have never depend on what it had before. They are the checkout's ignored
// files (source.go), overlaid with the outputs of earlier runs (select.go). A run is left out if
// it was discarded, or also changed tracked files and was not applied. Each of the others
// is a [Layer] in the checkout's [Cache]. The one exception is a build directory, whose tool checks its own
// state: there the later write wins, file by file (builds.go).
//
// [Mirror.Sync] compares those files with the worktree (plan.go) and copies the difference (transfer.go). A
// copy has the worktree's path in place of the checkout's (copy.go, relocation.go, program.go), so that no
// task reaches the user's files through it. [Timeline] then sets the times, so that a build tool sees an
// earlier run's outputs as newer than the sources that it read, and older than any edit since.
// After the run, [Mirror.Changes] lists what it wrote, and [Mirror.Publish] adds that to the cache.
//
// With a [scan.Journal], the stored manifests have one node for a whole directory of installed packages (fold.go,
// fold_store.go). It is neither loaded nor scanned while the journal has its sum for both sides (unfold.go).
//
// The package never writes to the checkout.
package mirror
