package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// watchers lists the watchers of the checkouts at or below dir. They are nobody's children.
func watchers(dir string) (pids []int) {
	dir, _ = filepath.EvalSymlinks(dir)
	isBelow := func(arg string) bool { return dir != "" && strings.HasPrefix(arg+"/", dir+"/") }
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		line, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		argv := strings.Split(string(line), "\x00")
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && len(argv) > 2 && argv[1] == "--watch-checkout" && slices.ContainsFunc(argv[2:], isBelow) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// stopWatchers gives back their inotify watches, of which a user has only so many.
func (l *lab) stopWatchers() {
	for _, pid := range watchers(l.dir) {
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
	for started := time.Now(); len(watchers(l.dir)) > 0 && time.Since(started) < time.Minute; {
		time.Sleep(20 * time.Millisecond)
	}
}

// learnt runs a trial twice, so that a watcher starts and hears of the worktree, and waits until that is idle.
func learnt(dir string, take trial) trial {
	take()
	take()
	awaitIdle(time.Second, watchers(dir)...)
	return take
}

// withWatcher adds the peak memory of a checkout's watcher to that of the run.
func withWatcher(dir string, take trial) trial {
	return func() sample {
		s := take()
		for _, pid := range watchers(dir) {
			s.memory += peakOf(pid)
		}
		return s
	}
}

// awaitIdle waits until some processes have hardly run for a while, and returns their CPU time.
func awaitIdle(while time.Duration, pids ...int) time.Duration {
	for started := time.Now(); time.Since(started) < 10*time.Minute; {
		before := cpuOf(pids)
		time.Sleep(while)
		if after := cpuOf(pids); after-before < while/100 {
			return after
		}
	}
	panic("devtask never came to rest")
}

// cpuOf is the CPU time of some processes, with that of their children, living or ended.
func cpuOf(pids []int) (sum time.Duration) {
	const tick = 10 * time.Millisecond
	for _, pid := range pids {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 15 {
			continue
		}
		for _, field := range fields[11:15] { // utime, stime, cutime and cstime
			ticks, _ := strconv.Atoi(field)
			sum += time.Duration(ticks) * tick
		}
		sum += cpuOf(childrenOf(pid))
	}
	return sum
}

// childrenOf leaves out watchers, which are counted on their own.
func childrenOf(pid int) (pids []int) {
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			argv, _ := os.ReadFile("/proc/" + child + "/cmdline")
			if id, err := strconv.Atoi(child); err == nil && !bytes.Contains(argv, []byte("--watch-checkout")) {
				pids = append(pids, id)
			}
		}
	}
	return pids
}
