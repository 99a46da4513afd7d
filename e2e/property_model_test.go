package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"devtask/task/record"
)

// model says what must survive, whatever is called and wherever it is killed.
type model struct {
	w *world
	// results are the names of what tasks wrote, and the user has not discarded.
	results map[string]bool
	// edits are the lines that the user has added to a.txt.
	edits []string
	count int
}

// Each result is two files, so that half of one shows.
const modelConfig = `
keep_runs: 2
grace: 1s
tasks:
	t:
		- echo "$1" > "$1.one"
		- echo "$1" > "sub/$1.two"; touch "$SANDBOX/wrote-$1"; test "$2" = pass`

// call runs devtask, and kills it at a random point about half of the time.
func (m *model) call(t *rapid.T, points int, args ...string) {
	point := rapid.IntRange(-points, points).Draw(t, "kill at")
	m.w.prepare(args...).crashingAt(point).start().end()
}

func (m *model) run(t *rapid.T) {
	m.count++
	name := fmt.Sprint("r", m.count)
	how := rapid.SampledFrom([]string{"--from=HEAD", "--from=work", "--no-auto-commit"}).Draw(t, "how")
	m.call(t, 130, "t", how, "--", name, rapid.SampledFrom([]string{"pass", "fail"}).Draw(t, "verdict"))
	m.results[name] = true
}

// onResult acts on a random result, if there is one.
func (m *model) onResult(act func(*rapid.T, record.Run)) func(*rapid.T) {
	return func(t *rapid.T) {
		runs := m.w.start("runs", "--json").exits(0).records()
		runs = slices.DeleteFunc(runs, func(run record.Run) bool { return !run.HasChanges() })
		if len(runs) > 0 {
			act(t, runs[rapid.IntRange(0, len(runs)-1).Draw(t, "run")])
		}
	}
}

func (m *model) actions() map[string]func(*rapid.T) {
	w := m.w
	return map[string]func(*rapid.T){
		"run":       m.run,
		"run again": m.run,
		"resume":    m.onResult(func(t *rapid.T, run record.Run) { m.call(t, 130, "resume", string(run.ID)) }),
		"apply": m.onResult(func(t *rapid.T, run record.Run) {
			m.call(t, 80, "apply", "--yes", "--break-glass", "test", string(run.ID))
		}),
		"undo": func(t *rapid.T) { m.call(t, 40, "apply", "--undo", "--yes") },
		"discard": m.onResult(func(t *rapid.T, run record.Run) {
			delete(m.results, run.Call.Args[0])
			m.call(t, 20, "discard", string(run.ID))
		}),
		"sweep": func(t *rapid.T) { m.call(t, 60, "sweep", "--merged") },
		"edit": func(*rapid.T) {
			m.edits = append(m.edits, fmt.Sprint("edit ", len(m.edits)))
			w.sh("echo " + m.edits[len(m.edits)-1] + " >> a.txt")
		},
		"commit": func(*rapid.T) { w.sh("git commit -qam mine --allow-empty") },
		"gc":     func(*rapid.T) { w.sh("git gc -q --prune=now") },
	}
}

// userState is what no command of devtask may change, not even apply.
func (m *model) userState() string {
	return m.w.sh("git rev-parse HEAD stash; git symbolic-ref HEAD; git ls-files -s; " +
		"cat .git/config a.txt b.txt untracked.txt")
}

func (m *model) check() {
	w := m.w
	w.start("sweep").exits(0)
	w.requireTidy()
	require.True(w.t, strings.HasSuffix(w.read("a.txt"), strings.Join(append(m.edits, ""), "\n")), "an edit was lost")
	inCheckout := strings.Fields(w.sh("ls -A . sub"))
	kept := strings.Fields(w.sh(
		"git for-each-ref --format='%(refname)' refs/heads | xargs -n1 git ls-tree -r --name-only"))
	for _, run := range w.start("runs", "--json").exits(0).records() {
		require.NotEqual(w.t, record.Running, run.Status)
		require.False(w.t, run.Status == record.Pass && run.Call.Args[1] == "fail", "a false pass")
		if run.HasChanges() && !run.Result.Discarded {
			kept = append(kept, strings.Fields(w.start("diff", "--stat", string(run.ID)).exits(0).stdout.String())...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.results)) {
		if _, err := os.Stat(w.Path("wrote-" + name)); err == nil {
			require.True(w.t, slices.Contains(kept, "sub/"+name+".two") || slices.Contains(inCheckout, name+".two"),
				"%s was lost", name)
		}
	}
	for _, file := range inCheckout {
		if name, is := strings.CutSuffix(file, ".two"); is {
			require.Contains(w.t, inCheckout, name+".one", "half of a result was applied")
		}
		require.Regexp(w.t, `^(\.git|\.gitignore|devtask.yaml|\.?:|sub:?|\w+\.(txt|log|one|two))$`, file,
			"this was left in the checkout")
	}
	w.sh("git fsck --connectivity-only --no-dangling")
}

func TestPropertyRandomCommandsAndKillsLoseNothing(t *testing.T) {
	t.Parallel()
	const steps = 7
	slow(t)
	rapid.Check(t, func(t *rapid.T) {
		m := &model{w: makeWorld(t, modelConfig, ""), results: map[string]bool{}}
		actions := m.actions()
		names := slices.Sorted(maps.Keys(actions))
		m.run(t)
		for range steps {
			name := rapid.SampledFrom(names).Draw(t, "action")
			before := m.userState()
			actions[name](t)
			if name != "edit" && name != "commit" {
				require.Equal(t, before, m.userState())
			}
		}
		m.check()
	})
}
