package scan

import "golang.org/x/sys/unix"

// lookUpOnly opens a directory whose names will not be read.
const lookUpOnly = unix.O_RDONLY
