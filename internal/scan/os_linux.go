package scan

import "golang.org/x/sys/unix"

// lookUpOnly opens a directory whose names will not be read, which spares the file system its work.
const lookUpOnly = unix.O_PATH
