// Package e2e tests the built binary as its users meet it: on real repositories,
// with real processes and signals, and on a real terminal.
//
// The files harness_* hold what the tests share. Start with a world, which is a
// developer's machine, and a call, which is one devtask process in it.
package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// binary is devtask as it is shipped, and crashable has the crash points.
var binary, crashable string

func TestMain(m *testing.M) {
	if port := os.Getenv("SERVE_ON"); port != "" {
		serve(port)
	}
	// Under nohup SIGHUP is ignored, and devtask would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	flag.DurationVar(&patience, "patience", patience, "how long a test waits for an event")
	seedProperties()
	// Much of a test's time is spent waiting for a process.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "devtask-bin-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = buildInto(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build devtask:", err)
		return 1
	}
	return m.Run()
}

func buildInto(dir string) error {
	binary, crashable = filepath.Join(dir, "devtask"), filepath.Join(dir, "crashable")
	for program, tags := range map[string]string{binary: "", crashable: "crashpoints"} {
		build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-tags="+tags, "-o", program, "..")
		build.Stderr = os.Stderr
		if err := build.Run(); err != nil {
			return err
		}
	}
	return os.Chmod(dir, 0o755) // some tests run them as another user
}

// TestTheSourcesAreInputs makes `go test` run again after any change to the program. Its cache knows the files that
// a test opens, and not those of the build that TestMain starts.
func TestTheSourcesAreInputs(t *testing.T) {
	t.Parallel()
	count := 0
	require.NoError(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() != ".." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir():
			count++
			_, err = os.Lstat(path)
		}
		return err
	}))
	require.Greater(t, count, 100)
}
