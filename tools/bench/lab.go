package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"devtask/internal/proc"
	"devtask/internal/text"
)

// lab is a folder with a devtask binary, a home, and repositories made on demand.
type lab struct {
	dir    string
	rounds int
	env    proc.Env

	checkouts map[string]*checkout
	edits     int
}

func newLab(dir string, rounds int) *lab {
	l := &lab{dir: dir, rounds: rounds, env: os.Environ(), checkouts: map[string]*checkout{}}
	l.sh(".", "CGO_ENABLED=0 go build -buildvcs=false -o "+text.Quote(dir+"/bin/devtask")+" .")
	check(os.WriteFile(dir+"/gitconfig", []byte("[user]\nname = Bench\nemail = bench@example.com\n"+
		"[gc]\nauto = 0\n[maintenance]\nauto = false\n"), 0o600))
	l.env = l.env.With("PATH="+dir+"/bin:"+l.env.Get("PATH"), "LAB="+dir,
		"GIT_CONFIG_GLOBAL="+dir+"/gitconfig", "GIT_CONFIG_NOSYSTEM=1",
		"XDG_STATE_HOME="+dir+"/state", "DEVTASK_SYNC=none", "TERM=xterm-256color", "PYTHONDONTWRITEBYTECODE=")
	l.env = slices.DeleteFunc(l.env, func(pair string) bool { return strings.HasPrefix(pair, "CI=") })
	return l
}

func (l *lab) command(dir string, argv ...string) *exec.Cmd {
	path, err := l.env.Find(argv[0], dir)
	check(err)
	return &exec.Cmd{Path: path, Args: argv, Dir: dir, Env: l.env}
}

func (l *lab) sh(dir, script string) {
	out, err := l.command(dir, "bash", "-ec", script).CombinedOutput()
	if err != nil {
		panic(fmt.Sprintf("%s: %v\n%s", script, err, out))
	}
}

// repo returns a clone of a bare remote, which holds what the script fill makes.
func (l *lab) repo(name, fill string) string {
	dir := filepath.Join(l.dir, name)
	if _, err := os.Stat(dir); err != nil {
		l.sh(l.dir, fmt.Sprintf(`git init -qb main seed; (cd seed; %s
			git add -Af; git commit -qm first; git gc -q)
			git clone -q --bare seed %[2]s.git; rm -rf seed; git clone -q %[2]s.git %[2]s
			sleep 1; git -C %[2]s status; sync`, fill, name))
	}
	return dir
}

func (l *lab) emptyFolder() string {
	dir, err := os.MkdirTemp(l.dir, "folder")
	check(err)
	return dir
}

// sample is one measurement. Memory is the peak of devtask alone, without git and the stages.
// CPU time includes them.
type sample struct {
	took, cpu time.Duration
	memory    int64
}

func (s sample) time() string {
	if s.took < time.Second {
		return fmt.Sprintf("%.1f ms", s.took.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", s.took.Seconds())
}

func (s sample) megabytes() float64 { return float64(s.memory) / 1e6 }

// trial takes one sample.
type trial func() sample

func (l *lab) timed(dir string, argv ...string) trial {
	return func() sample {
		var stderr bytes.Buffer
		cmd := l.command(dir, argv...)
		cmd.Stderr = &stderr
		s, err := clock(cmd, nil)
		if err != nil {
			panic(fmt.Sprintf("%v: %v\n%s", argv, err, &stderr))
		}
		return s
	}
}

// printing is timed for a command that must show its work, by printing proof.
func (l *lab) printing(proof, dir string, argv ...string) trial {
	return func() sample {
		var output bytes.Buffer
		cmd := l.command(dir, argv...)
		cmd.Stdout, cmd.Stderr = &output, &output
		s, err := clock(cmd, nil)
		if err != nil {
			panic(fmt.Sprintf("%v: %v\n%s", argv, err, &output))
		}
		if !strings.Contains(output.String(), proof) {
			panic(fmt.Sprintf("%v passed without printing %s\n%s", argv, proof, &output))
		}
		return s
	}
}

// clock runs a command. The kernel's own account of a child includes its
// children, which here would be git, so the peak is read while it runs.
func clock(cmd *exec.Cmd, meanwhile func()) (sample, error) {
	started := time.Now()
	check(cmd.Start())
	done, peak := make(chan struct{}), make(chan int64)
	go func() {
		var highest int64
		for tick := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-done:
				peak <- highest
				return
			case <-tick:
				highest = max(highest, peakOf(cmd.Process.Pid))
			}
		}
	}()
	if meanwhile != nil {
		meanwhile()
	}
	err := cmd.Wait()
	took := time.Since(started)
	close(done)
	return sample{took, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), <-peak}, err
}

// peakOf is the highest memory of a process so far, with that of the owners that it has started.
func peakOf(pid int) (peak int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
		kilobytes, _ := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
		peak = kilobytes << 10
	}
	for _, child := range childrenOf(pid) {
		if argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", child)); bytes.Contains(argv, []byte("--own-")) {
			peak += peakOf(child)
		}
	}
	return peak
}

// medians alternates between the trials, after one round to warm up. It returns
// each one's median time and highest memory.
func medians(rounds int, trials ...trial) []sample {
	times, results := make([][]time.Duration, len(trials)), make([]sample, len(trials))
	for round := range rounds + 1 {
		for i, take := range trials {
			s := take()
			if round > 0 {
				times[i], results[i].memory = append(times[i], s.took), max(results[i].memory, s.memory)
			}
		}
	}
	for i := range results {
		slices.Sort(times[i])
		results[i].took = times[i][rounds/2]
	}
	return results
}

// inCPUTime is a trial whose time is that of the processor, and not of the clock.
func inCPUTime(take trial) trial {
	return func() sample {
		s := take()
		s.took = s.cpu
		return s
	}
}

// settled writes out what earlier trials left in the page cache, so that no trial
// pays for another's writes.
func settled(take trial) trial {
	return func() sample {
		syscall.Sync()
		return take()
	}
}
