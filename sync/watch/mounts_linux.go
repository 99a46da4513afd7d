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
	// inRoots has the lines of the mount table that named a root when it last changed.
	inRoots string
	isKnown bool
}

func openMounts() mounts {
	fd, _ := unix.Open(mountTable, unix.O_RDONLY|unix.O_CLOEXEC, 0) // without /proc nothing can be watched
	return mounts{fd: fd}
}

func (m *mounts) close() { _ = unix.Close(m.fd) }

// haveChangedIn is true for the first change to the table, since what the roots had before is not known.
func (m *mounts) haveChangedIn(roots map[fileID]*root) bool {
	if ready, err := unix.Poll([]unix.PollFd{{Fd: int32(m.fd), Events: unix.POLLPRI}}, 0); ready == 0 && err == nil {
		return false
	}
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
	isSame := m.isKnown && err == nil && now.String() == m.inRoots
	m.inRoots, m.isKnown = now.String(), true
	return !isSame
}
