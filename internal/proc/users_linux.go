package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"devtask/internal/self"
)

// openFilesBudget bounds the search of open files and mounts, whose cost follows
// how busy the machine is. Every working directory is checked regardless.
const openFilesBudget = 2 * time.Millisecond

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func nameOf(pid int) string {
	name, _ := os.ReadFile(procPath(pid, "comm"))
	return strings.TrimSuffix(string(name), "\n")
}

func workingDirOf(pid int) string {
	dir, _ := os.Readlink(procPath(pid, "cwd"))
	return dir
}

func usersOf(dir string) []int {
	var users, others []int
	for _, pid := range allProcesses() {
		switch cwd := workingDirOf(pid); {
		case cwd == "" || pid == os.Getpid():
		case liesIn(dir, cwd):
			users = append(users, pid)
		default:
			others = append(others, pid)
		}
	}
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	seen := map[string]bool{ours: true, "": true}
	deadline := time.Now().Add(openFilesBudget)
	// The youngest come first: a daemon that a task has woken is likely among them.
	for _, pid := range slices.Backward(others) {
		if time.Now().After(deadline) {
			break
		}
		namespace, _ := os.Readlink(procPath(pid, "ns/mnt"))
		if hasOpen(pid, dir) || !seen[namespace] && hasMounted(pid, dir) {
			users = append(users, pid)
		}
		seen[namespace] = true
	}
	return users
}

func hasOpen(pid int, dir string) bool {
	const maxDescriptors = 256
	descriptors, err := os.Open(procPath(pid, "fd"))
	if err != nil {
		return false
	}
	defer descriptors.Close()
	names, _ := descriptors.Readdirnames(maxDescriptors)
	return slices.ContainsFunc(names, func(name string) bool {
		target, _ := os.Readlink(procPath(pid, "fd/"+name))
		return liesIn(dir, target)
	})
}

func hasMounted(pid int, dir string) bool {
	table, _ := os.ReadFile(procPath(pid, "mountinfo"))
	ours, _ := os.ReadFile("/proc/self/mountinfo")
	return mountsFrom(parseMounts(string(table)), parseMounts(string(ours)), dir)
}

// mount shows the directory root of a device at point.
type mount struct{ device, root, point string }

func parseMounts(table string) []mount {
	const device, root, point = 2, 3, 4
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	var mounts []mount
	for line := range strings.Lines(table) {
		if fields := strings.Split(line, " "); len(fields) > point {
			mounts = append(mounts, mount{fields[device], unescape(fields[root]), unescape(fields[point])})
		}
	}
	return mounts
}

// mountsFrom reports whether one of their mounts shows dir, or a part of it. A
// mount names its source by the path on the device, which our own mounts give.
func mountsFrom(theirs, ours []mount, dir string) bool {
	var holder mount
	for _, m := range ours {
		if (m.point == "/" || liesIn(m.point, dir)) && len(m.point) >= len(holder.point) {
			holder = m
		}
	}
	onDevice := strings.TrimSuffix(holder.root, "/") + strings.TrimPrefix(dir, strings.TrimSuffix(holder.point, "/"))
	showsDir := func(m mount) bool { return m.device == holder.device && liesIn(onDevice, m.root) }
	return slices.ContainsFunc(theirs, showsDir)
}

func isWatcher(pid int) bool {
	line, _ := os.ReadFile(procPath(pid, "cmdline"))
	_, args, _ := strings.Cut(string(line), "\x00")
	return strings.HasPrefix(args, self.WatcherArg+"\x00")
}
