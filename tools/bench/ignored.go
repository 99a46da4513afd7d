package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"devtask/internal/text"
)

const (
	usualFiles      = 100_000
	filesPerFolder  = 10
	filesPerPackage = 100
	// The no-op reads one ignored file. Counting them all is another task, which is not timed.
	ignoringFiles = `
		echo node_modules > .gitignore; echo '{"private": true}' > package.json
		cat > Makefile <<'END'
noop:
	@cat node_modules/p0/d0/f0.js
count:
	@echo "<$$(find node_modules -type f | wc -l)>"
END`
)

// installed is a repository with so many small files in node_modules.
type installed struct {
	dir   string
	files int
}

func (l *lab) installed(files int) installed {
	in := installed{l.repo(fmt.Sprint("ignored", files), ignoringFiles), files}
	in.fill(l)
	return in
}

func (in installed) fill(l *lab) {
	if _, err := os.Stat(in.modules()); err == nil {
		return
	}
	for n := range in.files {
		folder := fmt.Sprintf("%s/p%d/d%d", in.modules(), n/filesPerPackage, n/filesPerFolder)
		if n%filesPerFolder == 0 {
			check(os.MkdirAll(folder, 0o700))
		}
		content := strings.Repeat(fmt.Sprintf("exports.id = %d;\n", n), 20)
		check(os.WriteFile(fmt.Sprintf("%s/f%d.js", folder, n), []byte(content), 0o600))
	}
	l.sh(in.dir, "sync; sleep 1")
}

func (in installed) modules() string { return filepath.Join(in.dir, "node_modules") }

func (in installed) noop(l *lab) trial {
	return l.printing("exports.id = 0;", in.dir, "devtask", "noop")
}

// checkCount panics unless a task sees every file.
func (in installed) checkCount(l *lab) {
	l.printing(fmt.Sprintf("<%d>", in.files), in.dir, "devtask", "count")()
}

// first lends the files to a clone that devtask has never seen. Copies stay until the lab goes, because ext4
// is slow to make files just after many were deleted.
func (in installed) first(l *lab) trial {
	return func() sample {
		clone := installed{l.emptyFolder(), in.files}
		l.sh(in.dir, `git clone -q "$(git remote get-url origin)" `+text.Quote(clone.dir))
		check(os.Rename(in.modules(), clone.modules()))
		s := settled(clone.noop(l))()
		clone.checkCount(l)
		l.stopWatchers()
		check(os.Rename(clone.modules(), in.modules()))
		return s
	}
}

func repeatedAgainstFind(l *lab) string {
	in := l.installed(usualFiles)
	in.checkCount(l)
	l.sh(in.dir, "sync")
	// To see a change, a pass has to read each file's time. A plain find reads only the names.
	s := medians(l.rounds, learnt(in.dir, in.noop(l)),
		l.timed(in.dir, "find", "node_modules", "-newer", "node_modules", "-name", "none"),
		l.timed(in.dir, "find", "node_modules", "-name", "none"))
	in.checkCount(l)
	return versus(s, "`find -newer` (names alone: "+s[2].time()+")")
}

func firstAgainstCopy(l *lab) string {
	in := l.installed(usualFiles)
	return versus(medians(min(3, l.rounds), in.first(l), func() sample {
		return settled(l.timed(in.dir, "cp", "-a", "node_modules", l.emptyFolder()))()
	}), "`cp -a`")
}

// firstMillion takes one sample of each size, since each leaves gigabytes behind.
func firstMillion(l *lab) string {
	large, usual := l.installed(10*usualFiles), l.installed(usualFiles)
	return linear([]sample{large.first(l)(), usual.first(l)()})
}

// repeatedLarger measures one size after the other, so that two watchers need not share the user's watches.
func repeatedLarger(factor int) func(*lab) string {
	return func(l *lab) string {
		repeated := func(in installed) sample {
			defer l.stopWatchers()
			in.checkCount(l)
			l.sh(l.dir, "sync")
			return medians(l.slow(), withWatcher(in.dir, learnt(in.dir, in.noop(l))))[0]
		}
		return linear([]sample{repeated(l.installed(factor * usualFiles)), repeated(l.installed(usualFiles))})
	}
}

// linear gives the cells of a row whose first sample had more files than the usual number of its second.
func linear(s []sample) string {
	return fmt.Sprintf("%s, %.0f MB | 100,000 files | %s, %.0f MB | %.2f",
		s[0].time(), s[0].megabytes(), s[1].time(), s[1].megabytes(), s[0].took.Seconds()/s[1].took.Seconds())
}
