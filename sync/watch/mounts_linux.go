package watch

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const mountTable = "/proc/self/mountinfo"

// mounts notices a mount or an unmount in a watched tree, for which inotify has no event.
type mounts struct {
	fd int
	// inRoots has the lines of the mount table that name a root.
	inRoots string
}

func openMounts() mounts {
	fd, _ := unix.Open(mountTable, unix.O_RDONLY|unix.O_CLOEXEC, 0) // without /proc nothing can be watched
	return mounts{fd: fd}
}

func (m *mounts) close() { _ = unix.Close(m.fd) }

// haveChangedIn costs one system call while the table is as it was.
func (m *mounts) haveChangedIn(roots map[fileID]*root) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(m.fd), Events: unix.POLLPRI}}, 0)
	return (ready > 0 || err != nil) && m.update(roots)
}

// update reads the table, and reports whether its lines for the roots have changed.
func (m *mounts) update(roots map[fileID]*root) (hasChanged bool) {
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace
	table, err := os.ReadFile(mountTable)
	var paths []string
	for _, r := range roots {
		path, _ := os.Readlink(descriptorPath(r.fd))
		paths = append(paths, escape(path))
	}
	var now strings.Builder
	for line := range strings.Lines(string(table)) {
		if slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(line, path) }) {
			now.WriteString(line)
		}
	}
	hasChanged = err != nil || now.String() != m.inRoots
	m.inRoots = now.String()
	return hasChanged
}
