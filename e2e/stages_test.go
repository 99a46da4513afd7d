package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestAStageGraph(t *testing.T) {
	w := newWorld(t, `
jobs: 2
aliases: {c: ci}
tasks:
	test: {env: {WHO: inner},
		stages: [{name: one, run: 'test $WHO = inner'}, {name: two, run: test -f left -a -f right}]}
	ci:
		stages:
			- {name: left, run: 'read -r _ < "$SANDBOX/gate"; touch left'}
			- {name: right, needs: [], run: 'echo > "$SANDBOX/gate"; echo hello; touch right'}
			- {name: unit, task: test, needs: [left, right]}
			- {name: down, finally: true, run: touch down}
			- {name: bad, run: 'false'}
			- {name: behind, run: touch behind}
			- {name: beside, needs: [unit], shell: sh, run: touch beside}`)
	w.devtask(0, "c", "--dry-run").
		says("ci on origin/main", "right (after nothing)", "unit/one (after left, right)", "down (finally)")
	require.NoDirExists(t, w.checkout+"/.git/devtask")
	run := w.devtask(1, "c", "--json").says("[ci:right] hello").record()
	require.Equal(t, "left:pass right:pass unit/one:pass unit/two:pass down:pass bad:fail behind:skipped beside:pass",
		statuses(run))
	require.Equal(t, "A beside, A down, A left, A right", w.changes(run))
}

func TestJobsBoundsTheStages(t *testing.T) {
	var stages strings.Builder
	for i := range 6 {
		fmt.Fprintf(&stages, "{name: s%d, needs: [], run: 'mkdir lock; git status; rmdir lock'},", i)
	}
	w := newWorld(t, "tasks: {t: {stages: ["+stages.String()+"]}}")
	require.NotContains(t, w.devtask(0, "t", "-j", "1").output(), "[t:s")
}

func TestFinallyRunsAfterCtrlCAndIsBounded(t *testing.T) {
	w := newWorld(t, "tasks: {t: [{name: work, run: hold work}, "+
		"{name: down, finally: true, run: touch down; hold down}, {name: last, finally: true, run: 'true'}]}")
	run := w.start("t", "--json").await("HOLDING work").signal(syscall.SIGINT).
		await("HOLDING down").signal(syscall.SIGINT).finishes(130).record()
	require.Equal(t, "work:interrupted down:interrupted last:skipped", statuses(run))
	require.Equal(t, "A down", w.changes(run))

	w.config("tasks: {t: [{name: work, run: 'true'}, {name: down, finally: true, run: 'false'}]}")
	require.Equal(t, record.Fail, w.run(1, "t").Status)
}

// serve makes the test binary a web server for the stages that need one.
func serve(port string) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err == nil {
		fmt.Println("listening on", port)
		err = http.Serve(listener, http.FileServer(http.Dir(".")))
	}
	fmt.Println(err)
	os.Exit(1)
}

func (w *world) installServer() {
	w.t.Helper()
	self, err := os.Executable()
	require.NoError(w.t, err)
	w.Write(w.Path("bin/serve"), fmt.Sprintf("#!/bin/sh\nSERVE_ON=${1:-$DEVTASK_PORT} exec '%s'\n", self))
}

func TestAServiceStaysUpForLaterStages(t *testing.T) {
	t.Parallel()
	for name, stage := range map[string]string{
		"http":       `run: serve, ready: {http: "http://127.0.0.1:$DEVTASK_PORT/a.txt"}`,
		"tcp":        `run: serve, ready: {tcp: $DEVTASK_PORT}`,
		"log":        `run: serve, ready: {log: 'listening on \d+$'}`,
		"background": `run: serve &, ready: {tcp: "127.0.0.1:${DEVTASK_PORT}"}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `tasks: {t: [{name: api, `+stage+`}, `+
				`{name: use, run: 'echo port $DEVTASK_PORT; hold; : < /dev/tcp/127.0.0.1/$DEVTASK_PORT'}]}`)
			w.installServer()
			first := w.start("t", "--json").await("HOLDING")
			second := w.start("t", "--json").await("HOLDING")
			w.release()
			w.release()
			first.exits(0)
			require.Equal(t, "api:pass use:pass", statuses(second.finishes(0).record()))
			require.NotEqual(t, first.record().Stages[1].Stdout, second.record().Stages[1].Stdout)
		})
	}
}

func TestAServiceThatIsNotUpFailsAsStartup(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = taken.Close() })
	for name, tc := range map[string]struct{ stage, says string }{
		"dies":        {"run: exit 3, ready: {tcp: $DEVTASK_PORT}", "exited with 3 before it was ready"},
		"ends":        {"run: 'true', ready: {log: up}", "exited with 0 before it was ready"},
		"never ready": {"run: sleep 999, timeout: 200ms, ready: {log: up}", "not ready within"},
		"wrong page": {
			`run: serve, timeout: 1s, ready: {http: "http://127.0.0.1:$DEVTASK_PORT/none"}`, "not ready within",
		},
		"impostor": {fmt.Sprintf("run: sleep 999, ready: {tcp: '%s'}", taken.Addr()), "already answers"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "tasks: {t: [{name: api, "+tc.stage+"}, {name: use, run: 'true'}]}")
			w.installServer()
			run := w.devtask(1, "t", "--json").says(tc.says).record()
			require.Equal(t, "api:fail use:skipped", statuses(run))
			require.Equal(t, record.CategoryStartup, run.Category)
		})
	}
}

func TestAServiceThatDiesLaterFailsTheRun(t *testing.T) {
	w := newWorld(t, `tasks: {t: [{name: api, run: 'echo up; read -r _ < "$SANDBOX/die"; exit 4', ready: {log: up}}, `+
		`{name: use, run: hold}]}`)
	w.Sh(w.Dir, "mkfifo die")
	c := w.start("t", "--json").await("HOLDING")
	w.Sh(w.Dir, "echo > die")
	c.await("exited with 4 after it was ready")
	w.release()
	require.Equal(t, record.CategoryStartup, c.finishes(1).record().Category)
}

func TestSerialTasksShareOneRun(t *testing.T) {
	w := newWorld(t, `
tasks:
  one: echo one > made.txt
  two: cat made.txt; test ! -e "$SANDBOX/broken"
  three: echo three`)
	w.Write(w.Path("broken"), "")
	run := w.run(1, "--serial", "one", "two", "three")
	require.Equal(t, "one:pass two:fail three:skipped", statuses(run))
	require.Equal(t, "one", w.saved(run, "made.txt"))
	w.Sh(w.Dir, "rm broken")
	require.Equal(t, "one three", w.devtask(0, "resume").printed())
}

func TestADependencyHasItsOwnDotenv(t *testing.T) {
	w := newWorld(t, `
tasks:
  seed: {dotenv: test.env, run: echo "$DB"}
  serve: {dotenv: prod.env, deps: seed, run: echo "$DB"}`)
	w.sh("echo DB=test > test.env; echo DB=prod > prod.env")
	require.Equal(t, "test prod", w.devtask(0, "serve").printed())
	w.setenv("DB=mine")
	require.Equal(t, "mine mine", w.devtask(0, "serve").printed())
}
