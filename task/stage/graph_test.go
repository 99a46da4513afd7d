package stage

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/task/record"
)

func passing(name string, needs ...string) config.Stage {
	return config.Stage{Name: name, Run: "true", Needs: needs}
}

func failing(name string) config.Stage { return config.Stage{Name: name, Run: "false"} }

func finally(s config.Stage) config.Stage {
	s.Finally = true
	return s
}

func newHost(t *testing.T, jobs int) *Host {
	h := &Host{
		Procs:   proc.NewRunner(),
		Streams: func(record.ID, string) Streams { return Streams{} },
		Borrow:  func() (Terminal, func()) { return Terminal{}, func() {} },
		Warn:    func(warning string) { t.Error(warning) },
		Dir:     t.TempDir(),
		LogDir:  t.TempDir(),
		Env:     proc.Env{"PATH=" + os.Getenv("PATH")},
		Limits:  config.Limits{Jobs: jobs, Timeout: time.Minute, Grace: time.Second},
	}
	t.Cleanup(h.Close)
	return h
}

// story runs a graph, and returns how each stage ended, in the order in which they did.
func story(ctx context.Context, h *Host, g Graph) (ends string, passed bool) {
	var told []string
	g.Report = func(s record.Stage) {
		if s.Status != record.Running {
			told = append(told, s.Name+":"+string(s.Status))
		}
	}
	passed = h.RunGraph(ctx, g)
	return strings.Join(told, " "), passed
}

func TestTheOrderOfAGraph(t *testing.T) {
	for name, c := range map[string]struct {
		stages []config.Stage
		done   map[string]bool
		want   string
		passes bool
	}{
		"as given": {
			stages: []config.Stage{passing("b"), passing("a")},
			want:   "b:pass a:pass", passes: true,
		},
		"behind all that it needs": {
			stages: []config.Stage{passing("c", "a", "b"), passing("a"), passing("b")},
			want:   "a:pass b:pass c:pass", passes: true,
		},
		"behind a failure, and beside it": {
			stages: []config.Stage{failing("a"), passing("b", "a"), passing("c", "b"), passing("d")},
			want:   "a:fail b:skipped c:skipped d:pass",
		},
		"what is done does not run": {
			stages: []config.Stage{failing("a"), passing("b", "a")},
			done:   map[string]bool{"a": true},
			want:   "b:pass", passes: true,
		},
		"finally comes last, after a failure too": {
			stages: []config.Stage{finally(passing("z")), failing("a")},
			want:   "a:fail z:pass",
		},
		"a failed finally fails the graph, and stops no other": {
			stages: []config.Stage{passing("a"), finally(failing("y")), finally(passing("z"))},
			want:   "a:pass y:fail z:pass",
		},
	} {
		t.Run(name, func(t *testing.T) {
			ends, passed := story(t.Context(), newHost(t, 1), Graph{Stages: c.stages, Done: c.done})
			require.Equal(t, c.want, ends)
			require.Equal(t, c.passes, passed)
		})
	}
}

func TestAnInterruptedGraphRunsOnlyItsFinallyStages(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	ends, passed := story(ctx, newHost(t, 1), Graph{Stages: []config.Stage{passing("a"), finally(passing("z"))}})
	require.Equal(t, "a:skipped z:pass", ends)
	require.False(t, passed)
}

func TestBetweenIsAskedWhileMoreIsToComeAndCanStopTheRest(t *testing.T) {
	for name, c := range map[string]struct {
		first   config.Stage
		proceed bool
		asked   []string
		want    string
	}{
		"go on":           {passing("a"), true, []string{"a", "a b"}, "a:pass b:pass c:pass"},
		"stop":            {passing("a"), false, []string{"a"}, "a:pass b:skipped c:skipped"},
		"after a failure": {failing("a"), false, nil, "a:fail b:pass c:pass"},
	} {
		var asked []string
		ends, _ := story(t.Context(), newHost(t, 1), Graph{
			Stages: []config.Stage{c.first, passing("b"), passing("c")},
			Between: func(passed []string) bool {
				asked = append(asked, strings.Join(passed, " "))
				return c.proceed
			},
		})
		require.Equal(t, c.want, ends, name)
		require.Equal(t, c.asked, asked, name)
	}
}

func TestAsManyStagesRunAtOnceAsThereAreJobs(t *testing.T) {
	for _, jobs := range []int{1, 2, 3} {
		h := newHost(t, jobs)
		var stages []config.Stage
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			stages = append(stages, config.Stage{Name: name, Run: "until [ -e full ]; do sleep 0.01; done"})
		}
		// No stage ends before the last free job has been taken.
		var running, limit int
		report := func(s record.Stage) {
			if s.Status != record.Running {
				running--
				return
			}
			running++
			limit = max(limit, running)
			if running == jobs {
				_ = os.WriteFile(h.Dir+"/full", nil, 0o600) // without it the stages time out
			}
		}
		require.True(t, h.RunGraph(t.Context(), Graph{Stages: stages, Report: report}))
		require.Equal(t, jobs, limit)
	}
}
