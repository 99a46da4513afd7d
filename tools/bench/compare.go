package main

import (
	"bufio"
	"fmt"
	"os"
	"syscall"
	"time"
)

const (
	goSources = `cp -R "$(go env GOROOT)/src" "$(go env GOROOT)/test" .; chmod -R u+w .`
	bigTasks  = `
		cat > devtask.yaml <<'END'
tasks:
  noop: 'true'
  change: echo "// $RANDOM" >> src/fmt/doc.go
  wait: echo "// $RANDOM" >> src/fmt/doc.go; echo ready; sleep 60
  check: sleep 0.5
END`
	tinyFiles = `
		for n in 1 2 3 4 5 6 7; do echo $n > $n.txt; done
		printf 'noop:\n\t@true\n' > justfile
		printf 'version: "3"\ntasks: {noop: {cmds: ["true"]}}\n' > Taskfile.yml
		cat > devtask.yaml <<'END'
tasks:
  noop: 'true'
  memo: {memo: true, run: 'true'}
  lines: yes 'a line of output, about as long as a test runner prints them' | head -c 1000000000 || true
  line: yes abcdefghi | tr -d '\n' | head -c 1000000000 || true
END`
	lines = `yes 'a line of output, about as long as a test runner prints them' | head -c 1000000000`
	line  = `yes abcdefghi | tr -d '\n' | head -c 1000000000`
	// plainRecipe is what one would write without devtask.
	plainRecipe = `git worktree add -q --detach "$LAB/plain" origin/main; cd "$LAB/plain"
		echo "// $RANDOM" >> src/fmt/doc.go; git add -A; git commit -qm change; git branch "plain/$RANDOM$RANDOM"
		cd - >/dev/null; git worktree remove --force "$LAB/plain"`
)

func (l *lab) big() string { return l.repo("big", goSources+bigTasks) }

func (l *lab) tiny() string { return l.repo("tiny", tinyFiles) }

func (l *lab) plain() trial { return settled(l.timed(l.big(), "bash", "-ec", plainRecipe)) }

func (l *lab) slow() int { return max(1, l.rounds/2) | 1 }

func (l *lab) quick() int { return 10*l.rounds + 1 }

// versus gives the cells of a row whose first sample is devtask's.
func versus(s []sample, peer string) string { return cells(s[0].time(), s, peer) }

func cells(ours string, s []sample, peer string) string {
	return fmt.Sprintf("%s | %s | %s | %.2f", ours, peer, s[1].time(), s[0].took.Seconds()/s[1].took.Seconds())
}

func flooded(s []sample, peer, more string) string {
	return cells(fmt.Sprintf("%s, %.0f MB%s", s[0].time(), s[0].megabytes(), more), s, peer)
}

func comparisons() []row {
	noop := func(args ...string) func(*lab) string {
		return func(l *lab) string {
			s := medians(l.quick(), l.timed(l.tiny(), append([]string{"devtask"}, args...)...),
				l.timed(l.tiny(), "task", "noop"), l.timed(l.tiny(), "just", "noop"))
			return versus(s, "go-task (just: "+s[2].time()+")")
		}
	}
	return []row{
		{"big, warm, one file changed", func(l *lab) string {
			s := medians(l.rounds, settled(learnt(l.big(), l.timed(l.big(), "devtask", "change"))), l.plain())
			return versus(s, "the plain recipe")
		}},
		{"big, warm, `--from work`, three dirty files", func(l *lab) string {
			l.sh(l.big(), "for f in src/os/file.go src/io/io.go src/net/ip.go; do echo // >> $f; done")
			defer l.sh(l.big(), "git checkout -q .; sleep 1; git status")
			s := medians(3*l.rounds,
				learnt(l.big(), l.timed(l.big(), "devtask", "noop", "--from", "work")), l.status(l.big()))
			return versus(s, "`git status`")
		}},
		{"big, `--fresh`", func(l *lab) string {
			s := medians(l.rounds, settled(l.timed(l.big(), "devtask", "change", "--fresh")), l.plain())
			return versus(s, "the plain recipe")
		}},
		{"big, from Ctrl-C to the prompt", func(l *lab) string {
			return versus(medians(l.rounds, settled(l.interrupted), l.plain()), "the plain recipe")
		}},
		{"big, `--each` of 20 commits, 0.5 s each", eachCommit},
		{"tiny, no-op, isolated", noop("noop")},
		{"tiny, no-op, in place", noop("noop", "--no-worktree-isolation")},
		{"tiny, memo hit", noop("memo")},
		{"tiny, no-op, with a fetch from a local remote", func(l *lab) string {
			s := medians(l.quick(),
				l.timed(l.tiny(), "devtask", "noop", "--sync", "fetch"), l.timed(l.tiny(), "devtask", "noop"))
			return versus(s, "no fetch")
		}},
		{"tiny, no-op, 200 stored runs", storedRuns},
		{"tiny, no-op, 2,000 stored results", storedResults("results", 5000)},
		{"tiny, no-op, 2,000 results' branches, 200 stored", storedResults("branches", 200)},
		{"tiny, no-op, 5,000 packed refs", packedRefs},
		{"1 GB of output, no terminal", func(l *lab) string {
			toFile := func(script string) trial {
				return func() sample {
					defer os.Remove(l.dir + "/out") //nolint:errcheck // it goes with the lab
					return settled(l.timed(l.tiny(), "bash", "-c", script+` > "$LAB/out"`))()
				}
			}
			s := medians(l.slow(), toFile("exec devtask lines"), toFile(lines+" | cat"))
			return flooded(s, "`cat` to a file", "")
		}},
		{"1 GB of output in the TUI", inTUI("lines", lines)},
		{"1 GB as one line in the TUI", inTUI("line", line)},
		{"the idle TUI, for 3 s, with no history", func(l *lab) string {
			var drawn int64
			onScreen(l.command(l.repo("idle", tinyFiles), "devtask"), func(s *screen) {
				time.Sleep(time.Second)
				drawn = -s.bytes.Load()
				time.Sleep(3 * time.Second)
				drawn += s.bytes.Load()
				s.answer("q", "\x1b[?1049l")
			})
			return fmt.Sprintf("%d bytes drawn | | |", drawn)
		}},
	}
}

func (l *lab) interrupted() sample {
	cmd := l.command(l.big(), "devtask", "wait")
	stdout, err := cmd.StdoutPipe()
	check(err)
	check(cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(err)
	started := time.Now()
	check(cmd.Process.Signal(syscall.SIGINT))
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 130 {
		panic(cmd.ProcessState)
	}
	return sample{took: time.Since(started)}
}

func eachCommit(l *lab) string {
	l.sh(l.big(), "git switch -qc stack; "+
		"for n in $(seq 20); do echo // $n >> src/fmt/print.go; git commit -qam $n; done")
	defer l.sh(l.big(), "git switch -q main")
	return versus(medians(l.slow(), l.timed(l.big(), "devtask", "check", "--each", "main..stack"),
		l.timed(l.big(), "git", "rebase", "--exec", "sleep 0.5", "main")), "`git rebase --exec`")
}

func packedRefs(l *lab) string {
	many := l.repo("refs", tinyFiles)
	l.sh(many, `seq 5000 | sed 's|.*|create refs/tags/v& HEAD|' | git update-ref --stdin; git pack-refs --all`)
	return versus(medians(l.quick(), l.timed(many, "devtask", "noop"), l.timed(l.tiny(), "devtask", "noop")), "no tags")
}

func storedRuns(l *lab) string {
	full, empty := l.repo("full", tinyFiles), l.repo("empty", tinyFiles)
	l.sh(full, "for n in $(seq 210); do devtask noop; done")
	return versus(medians(l.quick(), l.timed(full, "devtask", "noop"), func() sample {
		check(os.RemoveAll(empty + "/.git/devtask/runs"))
		return l.timed(empty, "devtask", "noop")()
	}), "no stored runs")
}

// storedResults compares 2,000 runs that each left a branch with 2. The branches outlive a history of keep runs.
func storedResults(name string, keep int) func(*lab) string {
	return func(l *lab) string {
		noopAfter := func(runs int) trial {
			dir := l.repo(fmt.Sprint(name, runs), fmt.Sprintf(
				`printf 'keep_runs: %d\ntasks: {noop: "true", edit: echo $RANDOM > new}' > devtask.yaml`, keep))
			l.sh(dir, fmt.Sprintf("for n in $(seq %d); do devtask edit; done; sync", runs))
			return l.timed(dir, "devtask", "noop")
		}
		return versus(medians(l.quick(), noopAfter(2000), noopAfter(2)), "2 results")
	}
}

func inTUI(task, script string) func(*lab) string {
	return func(l *lab) string {
		var slowest time.Duration
		s := medians(3, func() sample {
			return onScreen(l.command(l.tiny(), "devtask", task), func(s *screen) {
				time.Sleep(time.Second)
				slowest = max(slowest, s.answer("?", "Keys"), s.answer("?", "cancel"))
			})
		}, func() sample { return onScreen(l.command(l.tiny(), "bash", "-c", script), func(*screen) {}) })
		return flooded(s, "a bare reader of a PTY", fmt.Sprintf(", keys answer in %d ms", slowest.Milliseconds()))
	}
}
