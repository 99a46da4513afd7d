package watch

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// allowedWatches is the number of inotify watches that a user may have, and zero if that cannot be read.
func allowedWatches() int {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	allowed, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return allowed
}

// watchesInUse counts those of the processes that this user may inspect. The kernel publishes no total.
func watchesInUse() (count int) {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target == "anon_inode:inotify" {
			info, _ := os.ReadFile(strings.Replace(descriptor, "/fd/", "/fdinfo/", 1)) // it may have been closed
			count += bytes.Count(info, []byte("inotify wd:"))
		}
	}
	return count
}
