// Bench measures devtask beside its peers, and prints the tables of
// docs/performance.md. It needs git, go, task and just, on Linux.
//
//	go run ./tools/bench [-rounds N] [-only REGEXP]
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
)

func main() {
	rounds := flag.Int("rounds", 9, "measurements of each side; quick commands get more, slow ones fewer")
	only := flag.String("only", "", "run the rows whose names match this `REGEXP`")
	flag.Parse()
	dir, err := os.MkdirTemp("", "devtask-bench-")
	check(err)
	defer os.RemoveAll(dir)
	l := newLab(dir, *rounds)

	for _, table := range []struct {
		heading string
		rows    []row
	}{
		{"| Work | devtask | Against | | Ratio | Target | Met |\n|---|---|---|---|---|---|---|", comparisons()},
		{"| Work | Usual size | Ten times | Time grows | devtask's memory |\n|---|---|---|---|---|", scaling()},
	} {
		fmt.Printf("\n%s\n", table.heading)
		for _, r := range table.rows {
			if regexp.MustCompile(*only).MatchString(r.name) {
				fmt.Printf("| %s | %s |\n", r.name, r.measure(l))
			}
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
