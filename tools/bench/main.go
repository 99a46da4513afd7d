// Bench measures devtask beside its peers, and prints the tables of
// docs/performance.md. It needs git, go, task and just, on Linux. A row
// says so if it lacks make, cc, cmake, cargo, npm, tsc, pytest or sshd.
//
//	go run ./tools/bench [-rounds N] [-only REGEXP] [-skip REGEXP]
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
)

const sideBySide = "| Work | devtask | Against | | Ratio |\n|---|---|---|---|---|"

func main() {
	rounds := flag.Int("rounds", 9, "measurements of each side; quick commands get more, slow ones fewer")
	only := flag.String("only", "", "run the rows whose names match this `REGEXP`")
	skip := flag.String("skip", "^$", "leave out the rows whose names match this `REGEXP`")
	flag.Parse()
	wanted, unwanted := regexp.MustCompile(*only), regexp.MustCompile(*skip)
	dir, err := os.MkdirTemp("", "devtask-bench-")
	check(err)
	defer os.RemoveAll(dir)
	l := newLab(dir, *rounds)
	defer l.stopWatchers()

	for _, table := range []struct {
		heading string
		rows    []row
	}{
		{"| Work | devtask | The tool in place | | Cost |\n|---|---|---|---|---|", mirrors()},
		{sideBySide, slices.Concat(comparisons(), included(), liveRuns(), dashboard())},
		{sideBySide, runners()},
		{sideBySide, slices.Concat(monorepoRows(), ignoredFiles())},
		{"| Work | Usual size | Ten times | Time grows | devtask's memory |\n|---|---|---|---|---|", scaling()},
	} {
		rows := slices.DeleteFunc(table.rows, func(r row) bool {
			return !wanted.MatchString(r.name) || unwanted.MatchString(r.name)
		})
		if len(rows) > 0 {
			fmt.Printf("\n%s\n", table.heading)
		}
		for _, r := range rows {
			fmt.Printf("| %s | %s |\n", r.name, r.measure(l))
			l.stopWatchers()
		}
	}
}

// row is one line of a table; measure returns its other cells.
type row struct {
	name    string
	measure func(*lab) string
}

// check panics, so that the deferred removal of several gigabytes still happens.
func check(err error) {
	if err != nil {
		panic(err)
	}
}
