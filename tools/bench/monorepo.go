package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	trackedFolders = 6_000
	packagedFiles  = 150_000
	appliedFiles   = 5_000
	// The no-op prints the last line of each source that the benchmark edits, in one process.
	monorepoFiles = `
		echo node_modules > .gitignore; echo '{"private": true}' > package.json
		printf 'noop:\n\t@tail -qn1 src/p0/d?/*\n' > Makefile`
	editedFiles = 10 * filesPerFolder
)

// monorepoRows has the rows for a large checkout, and for applying.
func monorepoRows() []row {
	withMake := func(measure func(*lab) string) func(*lab) string { return needing([]string{"make"}, measure) }
	return []row{
		{"monorepo, a run after one edit", withMake(runAfterEdit("true"))},
		{"monorepo, a run after one edit, without the watcher", withMake(runAfterEdit("false"))},
		{"monorepo, a round of `--watch`, in CPU time", withMake(watchRound)},
		{"monorepo, applying one file", withMake(applyOne)},
		{"applying 5,000 files, in CPU time", applyMany},
	}
}

// sources is a script that fills so many folders with small files, a hundred folders to a package.
func sources(folders int) string {
	return fmt.Sprintf(`
		for n in $(seq 0 %d); do echo src/p$((n / 100))/d$n; done > folders; xargs mkdir -p < folders
		awk '{for (f = 0; f < %d; f++) {
			file = $0 "/f" f ".js"; for (n = 0; n < 20; n++) print "// " file, n > file; close(file)
		}}' folders; rm folders`, folders-1, filesPerFolder)
}

// monorepo returns a checkout with no edits, and an index that git status need not refresh.
func (l *lab) monorepo() string {
	in := installed{l.repo("monorepo", sources(trackedFolders)+monorepoFiles), packagedFiles}
	in.fill(l)
	l.sh(in.dir, "git checkout -q .; sleep 1; git status")
	return in.dir
}

// editSource changes another file each time, and returns the line that proves it.
func (l *lab) editSource(dir string) (proof string) {
	l.edits++
	n := l.edits % editedFiles
	file := filepath.Join(dir, fmt.Sprintf("src/p0/d%d/f%d.js", n/filesPerFolder, n%filesPerFolder))
	proof = fmt.Sprintf("<%d>", l.edits)
	check(os.WriteFile(file, []byte("// "+proof+"\n"), 0o600))
	return proof
}

func (l *lab) status(dir string) trial { return l.timed(dir, "git", "status") }

func runAfterEdit(watcher string) func(*lab) string {
	return func(l *lab) string {
		dir := l.monorepo()
		run := learnt(dir, func() sample {
			return l.printing(l.editSource(dir), dir, "env", "DEVTASK_WATCHER="+watcher, "devtask", "noop")()
		})
		return versus(medians(l.rounds, run, l.status(dir)), "`git status`")
	}
}

func watchRound(l *lab) string {
	dir := l.monorepo()
	learnt(dir, l.timed(dir, "devtask", "noop"))
	w := l.watching(dir, "noop")
	defer w.stop()
	w.awaitPass("")
	pids := append(watchers(dir), w.cmd.Process.Pid)
	used := awaitIdle(time.Second, pids...)
	// The kernel counts in steps of 10 ms, so a sample is the mean of a few rounds.
	const batch = 5
	rounds := func() sample {
		before := used
		for range batch {
			w.awaitPass(l.editSource(dir))
			used = awaitIdle(200*time.Millisecond, pids...)
		}
		return sample{took: (used - before) / batch}
	}
	return versus(medians(l.slow(), rounds, inCPUTime(l.status(dir))), "`git status`")
}

// result runs a script as a task, and returns the id of the run.
func (l *lab) result(dir, script string) string {
	out, err := l.command(dir, "devtask", "exec", "--json", "bash", "-ec", script).Output()
	check(err)
	var run struct{ ID string }
	check(json.Unmarshal(out, &run))
	return run.ID
}

// applying times a command that must leave proof in a file.
func (l *lab) applying(dir, file, proof string, argv ...string) sample {
	s := settled(l.timed(dir, argv...))()
	content, err := os.ReadFile(filepath.Join(dir, file))
	check(err)
	if !strings.Contains(string(content), proof) {
		panic(fmt.Sprintf("%v did not write %s", argv, file))
	}
	return s
}

// applyOne applies a new result each time, beside the edits that the earlier ones left.
func applyOne(l *lab) string {
	dir := l.monorepo()
	learnt(dir, l.timed(dir, "devtask", "noop"))
	applied := 0
	return versus(medians(l.rounds, func() sample {
		applied++
		file := fmt.Sprintf("src/p1/d%d/f%d.js", 100+applied/filesPerFolder, applied%filesPerFolder)
		id := l.result(dir, "echo // applied >> "+file)
		awaitIdle(200*time.Millisecond, watchers(dir)...)
		return l.applying(dir, file, "applied", "devtask", "apply", id, "--yes")
	}, l.status(dir)), "`git status`")
}

func applyMany(l *lab) string {
	const edit = `for f in src/*/*/*; do echo // applied >> $f; done`
	dir := l.repo("applied", sources(appliedFiles/filesPerFolder))
	id := l.result(dir, edit)
	l.sh(dir, edit+`; git diff > "$LAB/applied.patch"`)
	onClean := func(argv ...string) trial {
		return inCPUTime(func() sample {
			l.sh(dir, "git checkout -q .; sleep 1; git status")
			return l.applying(dir, "src/p0/d0/f0.js", "applied", argv...)
		})
	}
	return versus(medians(l.slow(),
		onClean("devtask", "apply", id, "--yes"), onClean("git", "apply", l.dir+"/applied.patch")), "`git apply`")
}
