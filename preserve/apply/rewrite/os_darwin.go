package rewrite

import "golang.org/x/sys/unix"

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

// macOS has no leases. What a program writes later goes into the file that is kept.
func openForWriting(string) bool { return false }
