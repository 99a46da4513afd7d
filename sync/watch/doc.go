// Package watch follows changes to files. It writes to no checkout.
//
// A [Journal] keeps the digests of directories current through inotify, so that a scan can skip those that have
// not changed. A large checkout gets a watcher process, which serves one journal to all calls (watcher.go,
// client.go). [Saves] has a journal of its own, and reports when a snapshot would differ from the last one.
package watch
