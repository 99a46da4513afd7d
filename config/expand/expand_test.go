package expand_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/config/catalog"
	"devtask/config/configtest"
	"devtask/config/expand"
	"devtask/config/settings"
)

type files = configtest.Files

const mainFile = config.FileName

var tasks = configtest.TaskLines

// sketch writes each stage of a call as name@dir<needs{variables}.
func sketch(p *catalog.Catalog, call string) (string, error) {
	var given expand.Given
	var named []config.Task
	for word := range strings.FieldsSeq(call) {
		if config.IsVariable(word) {
			given.Variables = append(given.Variables, word)
			continue
		}
		t, err := p.Task(word)
		if err != nil {
			return "", err
		}
		named = append(named, t)
	}
	t := named[0]
	if len(named) > 1 {
		var err error
		if t, err = expand.Serial(p.Project, named, settings.Layer{}); err != nil {
			return "", err
		}
	}
	bound, err := expand.Bind(p.Project, t, given)
	if err != nil {
		return "", err
	}
	var stages []string
	for _, s := range bound.Stages {
		line := s.Name
		for _, part := range [][3]string{
			{"@", s.Dir}, {"<", strings.Join(s.Needs, ",")}, {"{", strings.Join(s.Env, ","), "}"},
		} {
			if part[1] != "" {
				line += strings.Join(part[:], "")
			}
		}
		stages = append(stages, line)
	}
	jail := settings.For(p.Project, t, nil).Jail
	inForce := config.Guards{Jail: jail, Allow: t.Allow, Scope: t.Scope, Repo: t.Repo, Inputs: t.Inputs}
	return strings.Join(stages, " "), expand.CheckGuards(p.Project, t, bound.Stages, settings.Layer{}, inForce)
}

type composition struct {
	name, call, want string
	files            files
}

func TestWhatACallExpandsTo(t *testing.T) {
	const deploy = "deploy: {run: x, deps: [build], params: {env: {default: qa, choices: [qa, prod]}, note: }}"
	const build = "build: {run: x, params: {env: dev}}"
	for _, c := range []composition{
		{"side by side", "c", "a b c<a,b", tasks("a: x", "b: x", "c: {deps: [a, b], run: x}")},
		{"a diamond", "d", "a b<a c<a",
			tasks("a: x", "b: {deps: a, run: x}", "c: {deps: a, run: x}", "d: {deps: [b, c]}")},
		{"through a task with no command", "c", "a c<a", tasks("a: x", "b: {deps: a}", "c: {deps: [b, a], run: x}")},
		{"of a stage, after the stages before it", "c", "gen a<gen b<a last<b",
			tasks("a: x", "b: {deps: a, run: x}", "c: [gen, {task: b}, last]")},
		{"of a stage, and placed already", "c", "a gen<a b<gen,a",
			tasks("a: x", "b: {deps: a, run: x}", "c: {deps: a, stages: [gen, {task: b}]}")},
		{"a stage that is only dependencies", "c", "a gen<a last<gen,a",
			tasks("a: x", "b: {deps: a}", "c: {deps: a, stages: [gen, {task: b}, last]}")},
		{"named like a stage", "c", "a-2 a<a-2 b<a", tasks("a: x", "c: {deps: a, stages: [a, b]}")},
		{"with a finally stage", "c", "a/up a/down c<a/up",
			tasks("a: [up, {run: down, finally: true}]", "c: {deps: a, run: x}")},
		{"which takes nothing from its user", "c", "a c@sub<a{A=1}",
			tasks("a: x", "c: {deps: a, dir: sub, env: {A: 1}, run: x}")},

		{"a default", "deploy", "build{env=qa} deploy<build{env=qa,note=}", tasks(deploy, build)},
		{"a value", "deploy env=prod note=$x", "build{env=prod} deploy<build{env=prod,note=$x}", tasks(deploy, build)},
		{"once for each value", "all", "build{env=a} build-2{env=dev}",
			tasks(build, "all: {deps: [{task: build, params: {env: a}}, build, {task: build, params: {env: dev}}]}")},

		{"in order", "a c b", "a b<a c<b,a b-2<c,a",
			tasks("a: x", "b: {deps: a, run: x}", "c: {deps: [b, a], run: x}")},
		{"twice in order", "a b a", "a b<a a-2<b", tasks("a: x", "b: x")},
		{"a value that passes through", "all", "build{env=a} pack<build build-2{env=b} pack-2<build-2", tasks(build,
			"pack: {deps: build, run: x}", "go: {params: [env], deps: pack}",
			"all: {deps: [{task: go, params: {env: a}}, {task: go, params: {env: b}}]}")},
		{"an entry that needs its namesake", "t", "./p:t@p t<./p:t",
			tasks("t: {deps: './p:t'}").And("Makefile", "t:\n\ttrue\n").And("p/Makefile", "t:\n\ttrue\n")},
		{"in order, with dependencies behind the task before", "z b", "z a<z b<a",
			tasks("z: x", "a: x", "b: {deps: a, run: x}")},

		{"an included file", "ci:all", "lint{A=1} root ci-all<lint,root", files{
			mainFile: "include: {ci: ci/t.yaml}\ntasks: {root: x, lint: {run: x, dir: wrong}}",
			"ci/t.yaml": "tasks: {lint: {run: x, env: {A: 1}}, " +
				"all: {deps: [lint, root], run: [{name: ci-all, run: x}]}}",
		}},
		{"the main config from an included file", "ci:all", ":lint@right", files{
			mainFile: "include: {ci: t.yaml}\ntasks: {lint: {run: x, dir: right}}",
			"t.yaml": "tasks: {lint: x, all: {deps: [':lint']}}",
		}},
		{"a file that two include", "c", "c{A=1}", files{
			mainFile: "include: [a.yaml, d/b.yaml]", "a.yaml": "include: d/c.yaml", "d/b.yaml": "include: c.yaml",
			"d/c.yaml": "\ufeffenv: {A: 1}\r\ntasks: {c: x}\r\n",
		}},
		{"an included folder", "web:test", "build@web test@web/t<build", files{
			mainFile: "include: {web: web}", "web/Makefile": "build:\n\ttrue\n",
			"web/" + mainFile: "pool_size: 1\ntasks: {test: {deps: build, dir: t, run: x}}",
		}},
		{"the tasks of other folders", "all", "./p/a:t@p/a ./p/b:t@p/b", tasks("all: {deps: ['./p/*:t']}").
			And("p/a/Makefile", "t:\n\ttrue\n").And("p/b/"+mainFile, "tasks: {t: x}").
			And("p/c/Makefile", "u:\n\ttrue\n")},
		{"a found task with settings", "t", "a t<a{A=1}",
			tasks("a: x", "t: {deps: a, env: {A: 1}}").And("Makefile", "t:\n\ttrue\n")},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, err := configtest.LoadFrom(t, ".", c.files)
			require.NoError(t, err)
			got, err := sketch(p, c.call)
			require.NoError(t, err)
			require.Equal(t, c.want, got)
		})
	}
}

func TestWhatCannotBeComposed(t *testing.T) {
	for _, c := range []composition{
		{"a cycle", "a", "devtask.yaml:3:13: tasks depend on each other in a cycle: a → b → a",
			tasks("a: {deps: b}", "b: {deps: a}")},
		{"an unknown dependency", "a", `devtask.yaml:2:13: there is no task "biuld". Did you mean "build"?`,
			tasks("a: {deps: biuld}", "build: x")},
		{"settings for nothing", "a", `task "tset" has no command, and no other tool has a task of that name. ` +
			`Did you mean "test"?`, tasks("tset: {apply: true}").And("Makefile", "test:\n\ttrue\n")},
		{"a folder for a found task", "t", "is make's", tasks("t: {dir: x}").And("Makefile", "t:\n\ttrue\n")},
		{"a lost jail", "b", `devtask.yaml:3:13: task "a" would lose its jail as a dependency of "b"`,
			tasks("a: {run: x, jail: true}", "b: {deps: a}")},
		{"a found task's lost scope", "b", `task "t" would lose its scope`,
			tasks("t: {scope: x}", "b: {deps: 'make:t'}").And("Makefile", "t:\n\ttrue\n")},
		{"a folder's lost jail", "b", "would lose its jail",
			tasks("b: {deps: './p:t'}").And("p/"+mainFile, "jail: true\ntasks: {t: x}")},
		{"the jail of a config between", "b", "would lose its jail",
			tasks("b: {deps: './p/q:t'}").And("p/"+mainFile, "jail: true").And("p/q/Makefile", "t:\n\ttrue\n")},
		{"a jail with no value, two includes up", "t", "a.yaml:1:6: jail has no value", files{
			mainFile: "include: a.yaml", "a.yaml": "jail:\ninclude: b.yaml", "b.yaml": "tasks: {t: x}",
		}},
		{"an entry's scope in an included folder", "b", "would lose its scope", files{
			mainFile:   "include: {p: p}\ntasks: {t: {scope: x}, b: {deps: 'p:t'}}",
			"Makefile": "t:\n\ttrue\n", "p/Makefile": "t:\n\ttrue\n",
		}},
		{"the scope of a task whose dependencies have run", "b", "would lose its scope",
			tasks("x: x", "safe: {scope: docs, deps: x}", "b: {deps: [x, safe]}")},
		{"a template", "a", `write "$v"`, tasks("a: {params: [v], run: 'echo {{ .v }}'}")},
		{"two scopes in order", "a b", `task "b" would lose its scope in a worktree that it shares`,
			tasks("a: {run: x, scope: a}", "b: {run: x, scope: b}")},
		{"two bases in order", "a b", `"a" and "b" run on upstream and on work`,
			tasks("a: x", "b: {run: x, from: work}")},

		{"a missing value", "b", `task "a" needs tag=TAG`, tasks("a: {run: x, params: [tag]}", "b: {deps: a}")},
		{"an empty value", "a tag=", "needs tag=TAG", tasks("a: {run: x, params: [tag]}")},
		{"a wrong value", "a env=prd", `env is one of qa, prod, and not "prd". Did you mean "prod"?`,
			tasks("a: {run: x, params: {env: {choices: [qa, prod]}}}")},
		{"a wrong default", "a", "devtask.yaml:2:24: the default is wrong",
			tasks("a: {run: x, params: {env: {default: x, choices: [qa]}}}")},
		{"a value for nothing", "a", `devtask.yaml:3:13: task "a" has no parameter "tga". Did you mean "tag"?`,
			tasks("a: {run: x, params: {tag: 1}}", "b: {deps: {task: a, params: {tga: 2}}}")},
		{"a check with no value", "a", "which no call gives a check",
			files{mainFile: "tasks: {a: {run: x, params: [tag]}}\nverify: {fallback: {test: {task: a}}}"}},

		{"a clash", "a", `b.yaml:1:9: task "a" is also declared at devtask.yaml:2`,
			files{mainFile: "include: [b.yaml]\ntasks: {a: x}", "b.yaml": "tasks: {a: y}"}},
		{"files in a cycle", "a",
			"b.yaml:1:14: files include each other in a cycle: devtask.yaml → b.yaml → devtask.yaml",
			files{mainFile: "include: [b.yaml]", "b.yaml": "include: {x: devtask.yaml}"}},
		{"a missing file", "a", "devtask.yaml:1:11: there is no b.yaml", files{mainFile: "include: [b.yaml]"}},
		{"a URL", "a", "only local files", files{mainFile: "include: ['https://example.invalid/t.yaml']"}},
		{"a folder outside", "a", "outside this repository", files{mainFile: "include: {up: ..}"}},
		{"a policy in an included file", "a", "b.yaml:1:9: verify holds for a whole run",
			files{mainFile: "include: [b.yaml]", "b.yaml": "verify: {}"}},
		{"includes that multiply", "a", "more than 1000 files", multiplying(12)},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, err := configtest.LoadFrom(t, ".", c.files)
			if err == nil {
				_, err = sketch(p, c.call)
			}
			require.ErrorContains(t, err, c.want)
		})
	}
}

func multiplying(depth int) files {
	all := files{mainFile: "include: 0.yaml", fmt.Sprint(depth, ".yaml"): ""}
	for i := range depth {
		all[fmt.Sprint(i, ".yaml")] = fmt.Sprintf("include: {a: %d.yaml, b: %[1]d.yaml}", i+1)
	}
	return all
}

func TestTheNearestFoundTaskHasAName(t *testing.T) {
	p, err := configtest.LoadFrom(t, "p", tasks("mine: x", "test: {jail: true}", "all: {deps: build}").
		And("Makefile", "test build top mine:\n\ttrue\n").And("p/Makefile", "test build mine:\n\ttrue\n"))
	require.NoError(t, err)
	for call, want := range map[string]string{
		"test": "test@p", "make:test": "test@p", "..:test": "test", "top": "top", "mine": "mine", "all": "build",
	} {
		got, err := sketch(p, call)
		require.NoError(t, err, call)
		require.Equal(t, want, got, call)
	}
	nearest, err := p.Task("test")
	require.NoError(t, err)
	again, err := p.TaskAt(nearest.Address())
	require.NoError(t, err)
	require.Equal(t, "p/Makefile", again.Source)
	require.True(t, settings.For(p.Project, nearest, nil).Jail && settings.For(p.Project, again, nil).Jail)
}

func TestAGuessedTaskThatLosesItsNameKeepsThePrefixedOne(t *testing.T) {
	p, err := configtest.LoadFrom(t, "p", files{"Makefile": "test:\n\ttrue\n", "p/go.mod": "module p\n"})
	require.NoError(t, err)
	task, err := p.Task("go:test")
	require.NoError(t, err)
	require.Equal(t, "go:test", task.Name)
}

func TestWhatATaskTakesFromThoseThatItRuns(t *testing.T) {
	lines := []string{
		"t0: {run: x, params: {p: old}, memo: {sources: lib}}", "test: {memo: {sources: src}}",
		"top: {run: x, deps: t39, memo: {sources: docs}}", "near: {run: x, deps: t0, memo: {sources: docs}}",
	}
	var earlier []string
	for i := range 39 {
		earlier = append(earlier, fmt.Sprint("t", i))
		lines = append(lines, fmt.Sprintf("t%d: {run: x, deps: [%s]}", i+1, strings.Join(earlier, ",")))
	}
	p, err := configtest.LoadFrom(t, "p", tasks(lines...).
		And("Makefile", "test:\n\ttrue\n").And("p/Makefile", "test:\n\ttrue\n"))
	require.NoError(t, err)
	nearest, _ := p.Listed("test")
	require.Equal(t, []string{"p/src"}, nearest.Memo.Sources)

	top, _ := p.Listed("top")
	bound, err := expand.Bind(p.Project, top, expand.Given{Defaults: map[string][]string{"t0": {"p=older"}}})
	require.NoError(t, err)
	require.Len(t, bound.Stages, 41)
	require.Nil(t, bound.Task.Memo.Sources, "most of its dependencies name none")
	near, _ := p.Listed("near")
	nearBound, err := expand.Bind(p.Project, near, expand.Given{})
	require.NoError(t, err)
	require.Equal(t, []string{"docs", "lib"}, nearBound.Task.Memo.Sources)
	require.Equal(t, []string{"p=older"}, bound.Stages[0].Env)
	require.Equal(t, map[string][]string{"t0": {"p=older"}}, bound.Defaults)
}
