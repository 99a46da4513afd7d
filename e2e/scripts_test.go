package e2e

import (
	"io"
	"os"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"devtask/internal/gittest"
)

// TestScripts runs the stories in testdata/scripts. Each gets a world, whose checkout has the
// script's files. There, `devtask CODE ARG...` makes a call that must exit with CODE and keep
// every promise, and `sh SCRIPT` acts as the user.
func TestScripts(t *testing.T) {
	t.Parallel()
	type worldKey struct{}
	worldOf := func(ts *testscript.TestScript) *world { return ts.Value(worldKey{}).(*world) }
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			w := makeWorld(env.T().(gittest.T), "", "")
			env.Values[worldKey{}] = w
			return os.CopyFS(w.checkout, os.DirFS(env.WorkDir))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"devtask": func(ts *testscript.TestScript, _ bool, args []string) {
				code, err := strconv.Atoi(args[0])
				ts.Check(err)
				c := worldOf(ts).devtask(code, args[1:]...)
				_, _ = io.WriteString(ts.Stdout(), c.stdout.String())
				_, _ = io.WriteString(ts.Stderr(), c.stderr.String())
			},
			"sh": func(ts *testscript.TestScript, _ bool, args []string) {
				_, _ = io.WriteString(ts.Stdout(), worldOf(ts).sh(args[0]))
			},
		},
	})
}
