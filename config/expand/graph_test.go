package expand_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/config/catalog"
	"devtask/config/configtest"
	"devtask/config/expand"
	"devtask/internal/text"
)

// graphOf writes each stage as name[needs], with a ! after a finally stage.
func graphOf(stages []config.Stage) string {
	var words []string
	for _, s := range stages {
		word := s.Name
		if s.Finally {
			word += "!"
		}
		if len(s.Needs) > 0 {
			word += "[" + strings.Join(s.Needs, ",") + "]"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// included are the tasks that the task t of each case may include.
const included = `tasks:
  one: x
  two: [p, q]
  wide: [p, {run: q, needs: []}]
  tidy: [p, {run: down, finally: true}]
  deep: [{task: two}, r]
  t: `

func TestTheStageGraph(t *testing.T) {
	for _, tc := range []struct{ name, stages, want string }{
		{"a lone stage has the task's name", "x", "t"},
		{"each follows the one above", "[a, b, c]", "a b[a] c[b]"},
		{"no needs start at once", "[a, {run: b, needs: []}, c]", "a b c[b]"},
		{"a diamond", "[a, b, {run: c, needs: a}, {run: d, needs: [b, c]}]", "a b[a] c[a] d[b,c]"},
		{"a need moves ahead", "[{run: a, needs: b}, {run: b, needs: []}, c]", "b a[b] c[b]"},
		{"twins are numbered", "[a, a, {name: a-2, run: x}]", "a a-3[a] a-2[a-3]"},
		{"finally is outside the chain", "[a, {run: f, finally: true}, b]", "a f! b[a]"},
		{
			"finally may need any stage",
			"[a, {run: f, finally: true}, {run: g, finally: true, needs: [a, f]}]",
			"a f! g![a,f]",
		},
		{"a task of one stage is one stage", "[a, {name: in, task: one}, b]", "a in[a] b[in]"},
		{"a task is spliced in", "[a, {task: two}, b]", "a two/p[a] two/q[two/p] b[two/p,two/q]"},
		{"each root of a task waits", "[a, {task: wide}]", "a wide/p[a] wide/q[a]"},
		{"nothing waits for a task's finally", "[{task: tidy}, b]", "tidy/p tidy/down! b[tidy/p]"},
		{"a whole task as finally", "[a, {task: two, finally: true}]", "a two/p! two/q!"},
		{"a task twice", "[{task: one}, {task: one}]", "one one-2[one]"},
		{
			"tasks nest",
			"[{name: d, task: deep}]",
			"d/two/p d/two/q[d/two/p] d/r[d/two/p,d/two/q]",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			require.Equal(t, tc.want, graphOf(configtest.StagesOf(t, included+tc.stages, "t")))
		})
	}
}

func TestAGraphThatCannotRunIsRefused(t *testing.T) {
	for _, tc := range []struct{ stages, want string }{
		{"[{name: a, run: x, needs: a}]", "cycle: a → a."},
		{"[{run: a, needs: c}, b, c]", "cycle: a → c → b → a."},
		{"[{run: a, needs: b}, {run: b, needs: c}, c]", "cycle: b → c → b."},
		{"[a, {run: b, needs: gone}]", `"gone", which is no stage of this task`},
		{"[{task: two}, {run: b, needs: two/p}]", `"two/p", which is no stage of this task`},
		{"[{run: f, finally: true}, {run: b, needs: f}]", "is a finally stage"},
		{"[{task: t}]", "cycle: t → t."},
		{"[{task: u}]\n  u: [{task: v}]\n  v: [{task: t}]", "cycle: t → u → v → t."},
		{"[{task: tow}]", `there is no task "tow". Did you mean "two"?`},
		{"[{task: two}, {name: two/p, run: x}]", `two stages end up named "two/p"`},
	} {
		_, err := configtest.LoadYAML(t, included+tc.stages)
		require.ErrorContains(t, err, tc.want, tc.stages)
	}
}

func TestStagesAreSplicedAndInherit(t *testing.T) {
	stages := configtest.StagesOf(t, `
env: {A: top}
shell: zsh
tasks:
  inner: {dir: web, timeout: 5, env: {A: inner}, stages: [go vet ./..., go vet -x, {name: down, run: x, finally: true}]}
  outer: {dir: api, kind: test, stages: [first, {name: in, task: inner, env: {B: 1}}, last]}`, "outer")
	var got []string
	for _, s := range stages {
		got = append(got, fmt.Sprintf("%s%v %v %s %s %t %s",
			s.Name, s.Needs, s.Env, s.Dir, s.Kind, s.Timeout != nil, s.Shell[0]))
	}
	require.Equal(t, []string{
		"first[] [A=top] api test false zsh",
		"in/go-vet[first] [A=top A=inner B=1] web test true zsh",
		"in/go-vet-2[in/go-vet] [A=top A=inner B=1] web test true zsh",
		"in/down[first] [A=top A=inner B=1] web test true zsh",
		"last[in/go-vet in/go-vet-2] [A=top] api test false zsh",
	}, got)
}

// A config is refused with its place, or else each of its tasks can be scheduled.
func FuzzConfig(f *testing.F) {
	f.Add(included + "[{task: deep}, {task: tidy, needs: []}, {run: z, finally: yes}]")
	f.Add("x-a: &a {env: {A: 1}, jail: {allow: /x}}\ntasks:\n  t:\n    <<: *a\n    run: |\n      echo\n")
	f.Add("shell: sh -e\naliases: {b: a}\ntasks: {a: x}\nverify: {rules: [{paths: '*', test: {task: b}}]}")
	f.Add("workspace: {setup: [{run: x, key: a}], cache: b}\ntasks: {a: [{run: x, ready: {tcp: 1}}]}")
	f.Add("tasks:\n\ta: ! x\n---\n[")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, config.FileName), []byte(content), 0o600))
		p, err := catalog.Load(catalog.Search{Dir: dir, Root: dir})
		if err != nil {
			configtest.RequirePosition(t, err, text.Decode([]byte(content)))
			return
		}
		for _, task := range p.Tasks {
			bound, err := expand.Describe(p.Project, task)
			stages := bound.Stages
			require.NoError(t, err, "no mistake waits for a run")
			require.NotEmpty(t, stages)
			var before []string
			for _, s := range stages {
				require.NotEmpty(t, strings.TrimSpace(s.Run))
				require.NotContains(t, before, s.Name)
				for _, need := range s.Needs {
					require.Contains(t, before, need)
				}
				before = append(before, s.Name)
			}
		}
	})
}
