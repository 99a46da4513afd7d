package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"devtask/task/record"
)

// The project has a tracked file that is generated behind an ignored stamp, an ignored input, an ignored
// program, and a database to which each write adds a row of its own.
const historyMakefile = `.SILENT:
.PHONY: check build configure import crash format
check: app.log
	echo "app $$(cat app.log | xargs)"; echo "rows $$(cat db.log | xargs)"; ! grep -q bad app.log
build: app.log
app.log: main.c table.txt config.log stamp.log
	cat main.c table.txt config.log > $@
stamp.log: schema.in
	cmp -s schema.in table.txt || cp schema.in table.txt; echo done > $@
configure:
	echo $$ROW > config.log
import:
	echo $$ROW >> db.log; if test -n "$$HOLD"; then hold; fi
crash:
	echo $$ROW >> db.log; false
format:
	echo tidy >> main.c
`

// history is what has happened to a checkout, as far as the oracle needs it.
type history struct {
	*world
	t    *rapid.T
	rows int
	// runs are in the order of their starts.
	runs []*pastRun
	// written are the rows that must be somewhere.
	written []string
}

type pastRun struct {
	record.Run
	row string
	// after are the runs that it had the files of, directly or not.
	after map[record.ID]bool
	// isOverwritten is set once the checkout has a later version of the file that it wrote.
	isOverwritten bool
	// isStale is set once the schema has changed. To apply its table then is to edit a generated file.
	isStale bool
}

func (h *history) newRow() string {
	h.rows++
	return fmt.Sprintf("row-%d-", h.rows)
}

// overwrite notes that the checkout has a new version of the file that some tasks write.
func (h *history) overwrite(tasks ...string) {
	for _, run := range h.runs {
		run.isOverwritten = run.isOverwritten || slices.Contains(tasks, run.Task)
	}
}

// inPlace is what a task prints and leaves in a copy of the checkout, after some earlier runs.
func (h *history) inPlace(task, row string, after map[record.ID]bool) []string {
	script := `rm -rf twin; cp -pR "my project" twin; cd twin; rm -rf .git` + "\n"
	for _, run := range h.runs {
		if after[run.ID] && !run.isOverwritten && run.Task != "format" {
			script += fmt.Sprintf("%sROW=%s make -s %s >/dev/null 2>&1 || true\n", tick, run.row, run.Task)
		}
	}
	script += fmt.Sprintf("%sif ROW=%s make -s %s 2>/dev/null; then echo pass; else echo fail; fi", tick, row, task)
	return strings.Split(h.Sh(h.Dir, script), "\n")
}

func (h *history) prepareRun(task, row string, flags ...string) *call {
	c := h.prepare(append([]string{task, "--json"}, flags...)...)
	c.cmd.Env = h.Env.With("ROW=" + row)
	return c
}

// note adds a run that has ended.
func (h *history) note(run record.Run, row string) *pastRun {
	past := &pastRun{Run: run, row: row, after: map[record.ID]bool{}}
	for _, earlier := range h.runs {
		if slices.ContainsFunc(run.Earlier, func(e record.EarlierRun) bool { return e.ID == earlier.ID }) {
			past.after[earlier.ID] = true
			maps.Copy(past.after, earlier.after)
		}
	}
	if run.Task == "import" || run.Task == "crash" {
		h.written = append(h.written, row)
	}
	return past
}

// run holds a run against make, and says --fresh if it is refused.
func (h *history) run(task string) {
	row := h.newRow()
	c := h.prepareRun(task, row).start()
	if c.end() == int(record.ExitRefused) {
		c.says("this run would get an older copy")
		c = h.prepareRun(task, row, "--fresh").start()
		c.end()
	}
	run := h.note(c.untouched().record(), row)
	got := append(strings.FieldsFunc(run.Stages[0].Stdout, func(r rune) bool { return r == '\n' }), string(run.Status))
	asItIs, afterEarlier := h.inPlace(task, row, nil), h.inPlace(task, row, run.after)
	require.Len(h.t, got, len(asItIs), c.output())
	for i, line := range got {
		// Only what the user has built since can be as it is while the rest is after the earlier runs.
		if strings.HasPrefix(line, "rows") {
			require.Equal(h.t, afterEarlier[i], line, c.output())
		}
		require.Contains(h.t, []string{asItIs[i], afterEarlier[i]}, line, c.output())
	}
	h.runs = append(h.runs, run)
}

func (h *history) runAndApply(task string) {
	const files = "cat main.c table.txt config.log db.log; cat app.log 2>/dev/null || true"
	row := h.newRow()
	want := h.sh(files)
	if verdict := h.inPlace(task, row, nil); verdict[len(verdict)-1] == "pass" {
		want = h.Sh(h.Path("twin"), files)
	}
	c := h.prepareRun(task, row, "--apply").mayEdit().start()
	c.end()
	require.Equal(h.t, want, h.sh(files), c.output())
	run := h.note(c.record(), row)
	h.runs = append(h.runs, run)
	if run.Status == record.Pass && task == "import" {
		h.overwrite("import", "crash")
	} else if run.Status == record.Pass && task == "configure" {
		h.overwrite(task)
	}
}

// importBeside starts an import, does something else, and then lets it end or kills it.
func (h *history) importBeside(other func(), isKilled bool) {
	row := h.newRow()
	c := h.prepareRun("import", row)
	c.cmd.Env = append(c.cmd.Env, "HOLD=1")
	if h.start("exec", "--mirror", "true").end() != 0 { // it would be refused too
		return
	}
	c.start().await("HOLDING")
	id, at := h.storedRuns()[0], len(h.runs)
	other()
	if isKilled {
		c.signal(syscall.SIGKILL)
	} else {
		h.release()
	}
	c.end()
	h.devtask(0, "sweep")
	h.runs = slices.Insert(h.runs, at, h.note(h.world.run(0, "show", string(id)), row))
}

func (h *history) edit() {
	file := rapid.SampledFrom([]string{"main.c", "schema.in"}).Draw(h.t, "file")
	word := rapid.SampledFrom([]string{"good", "fine", "good", "bad"}).Draw(h.t, "word")
	h.sh(fmt.Sprintf("%secho %s > %s", tick, word, file))
	for _, run := range h.runs {
		run.isStale = run.isStale || file == "schema.in"
	}
}

// decide applies or discards the latest run that changed anything.
func (h *history) decide(command ...string) {
	for _, run := range slices.Backward(h.runs) {
		if run.Result != nil && !run.isStale || run.Outputs != nil && command[0] == "discard" {
			h.start(append(command, string(run.ID))...).end()
			return
		}
	}
}

func (h *history) step() {
	tasks := rapid.SampledFrom([]string{"check", "build", "configure", "import", "import", "crash", "format"})
	switch kind := rapid.IntRange(0, 13).Draw(h.t, "kind"); kind {
	case 0, 1:
		h.edit()
	case 2:
		h.sh(tick + "make -s build")
	case 3:
		row := h.newRow()
		h.sh(tick + "echo " + row + " >> db.log")
		h.written = append(h.written, row)
		h.overwrite("import", "crash")
	case 4:
		h.runAndApply(tasks.Draw(h.t, "task"))
	case 5:
		h.decide("apply", "--yes", "--break-glass", "test")
	case 6:
		h.decide("discard")
	case 7, 8:
		h.importBeside(func() { h.edit(); h.run("build") }, kind == 8)
	default:
		h.run(tasks.Draw(h.t, "task"))
	}
}

func TestPropertyAMirrorHasAHistoryThatACheckoutCouldHave(t *testing.T) {
	t.Parallel()
	needs(t, "make")
	slow(t)
	rapid.Check(t, func(t *rapid.T) {
		h := &history{world: makeWorld(t, "", ""), t: t}
		h.write("Makefile", historyMakefile)
		h.sh("echo good | tee main.c schema.in table.txt config.log > db.log; git add -A; git commit -qm project")
		for range rapid.IntRange(2, 3).Draw(t, "rounds") {
			for range 3 {
				h.step()
			}
			h.run("check")
		}
		h.devtask(0, "sweep", "--pool")
		everywhere := h.sh("cat db.log; find .git/devtask/runs -name db.log -exec cat {} +")
		for _, row := range h.written {
			require.Contains(t, everywhere, row, "a row was lost")
		}
	})
}
