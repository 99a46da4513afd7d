package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// dashboard has the row for a crowded dashboard.
func dashboard() []row {
	const live, stored = 20, 2000
	return []row{{"the dashboard with 20 live runs and 2,000 stored", func(l *lab) string {
		dir := l.repo(
			"crowd",
			`printf 'keep_runs: 5000\ntasks: {edit: seq 50 > new, work: seq 99 | tee new; sleep 999}' \
			> devtask.yaml`,
		)
		id := func(name int) string {
			out, err := l.command(dir, "devtask", "--detach", "work", "--name", fmt.Sprint("work ", name)).Output()
			check(err)
			return strings.TrimSpace(string(out))
		}
		l.sh(dir, "devtask edit")
		copyRun(filepath.Join(dir, ".git/devtask/runs"), stored-1)
		stop := []string{"devtask", "stop"}
		for i := range live {
			stop = append(stop, id(i))
		}
		defer func() { check(l.command(dir, stop...).Run()) }()

		var took []time.Duration
		var drawn int64
		result := onScreen(l.command(dir, "devtask"), func(s *screen) {
			s.answer("", "20 running")
			// Each key moves a cursor, or opens or closes something that has one.
			for _, key := range "2" + strings.Repeat("j", 40) + "GkkgHjjH??" {
				time.Sleep(100 * time.Millisecond)
				took = append(took, s.answer(string(key), "›"))
			}
			s.answer(strings.Repeat("j", 12), "running since")
			time.Sleep(8 * time.Second) // for the lines of those in sight to be counted
			drawn = -s.bytes.Load()
			time.Sleep(5 * time.Second)
			drawn += s.bytes.Load()
			s.answer("q", "\x1b[?1049l")
		})
		slices.Sort(took)
		median, slowest := sample{took: took[len(took)/2]}, sample{took: slices.Max(took)}
		return fmt.Sprintf("keys answer in %s, at worst %s; %.0f MB; %d bytes drawn in 5 s | | |",
			median.time(), slowest.time(), result.megabytes(), drawn)
	}}}
}

// copyRun fills a history with copies of its one run.
func copyRun(runs string, copies int) {
	entries, err := os.ReadDir(runs)
	check(err)
	id := entries[0].Name()
	stored, err := os.ReadFile(filepath.Join(runs, id, "run.json"))
	check(err)
	for i := range copies {
		other := fmt.Sprintf("z%05d", i)
		check(os.Mkdir(filepath.Join(runs, other), 0o700))
		renamed := strings.NewReplacer(
			`"id": "`+id, `"name": "`+other+`", "id": "`+other, "runs/"+id+`"`, "runs/"+other+`"`,
		).Replace(string(stored))
		check(os.WriteFile(filepath.Join(runs, other, "run.json"), []byte(renamed), 0o600))
	}
}
