package task_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/jail"
	"devtask/task"
	"devtask/task/record"
)

func TestMain(m *testing.M) {
	task.RunRole()
	m.Run()
}

func TestTheJailWorksInAProgramThatCallsRunRole(t *testing.T) {
	if err := jail.Available(); err != nil {
		t.Skip(err)
	}
	dir, env, remove := exampleRepository(`tasks: {t: {jail: true, run: 'touch in; touch "$DEVTASK_CHECKOUT/out"'}}`)
	defer remove()
	engine, err := task.Open(t.Context(), task.Options{Dir: dir, Env: env})
	require.NoError(t, err)
	jobs, err := engine.Plan(t.Context(), []string{"t"}, nil)
	require.NoError(t, err)
	run := engine.Run(t.Context(), jobs, nil, nil)[0]
	require.Equal(t, record.Fail, run.Status)
	require.Equal(t, 1, run.Result.Files)
	require.NoFileExists(t, filepath.Join(dir, "out"))
}

// Another module cannot name a type under internal, and must not need to. This one does not call RunRole.
func TestAnotherModuleRunsTasksAndIsRefusedTheRoles(t *testing.T) {
	if testing.Short() {
		t.Skip("this builds a program")
	}
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	module := t.TempDir()
	for name, content := range map[string]string{
		"go.mod":  "module other\n\ngo 1.26.0\n",
		"go.work": "go 1.26.0\n\nuse .\nuse \"" + root + "\"\n",
		"main.go": `package main

import (
	"context"
	"fmt"
	"os"

	"devtask/task"
)

func main() {
	if len(os.Args) > 1 {
		panic("main was started again")
	}
	ctx := context.Background()
	engine, err := task.Open(ctx, task.Options{})
	if err != nil {
		panic(err)
	}
	jobs, _ := engine.Plan(ctx, []string{"t"}, nil)
	fmt.Print(engine.Run(ctx, jobs, nil, nil)[0].Stages[0].Stdout)
	_, err = engine.Detach(ctx, jobs, task.Detaching{})
	fmt.Println(err)
	for _, name := range []string{"remote", "jailed"} {
		if jobs, err = engine.Plan(ctx, []string{name}, nil); err != nil {
			panic(err)
		}
		fmt.Println(engine.Run(ctx, jobs, nil, nil)[0].Error)
	}
}
`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(module, name), []byte(content), 0o600))
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", "other", ".")
	build.Dir = module
	build.Env = append(os.Environ(), "GOFLAGS=", "GOWORK="+filepath.Join(module, "go.work"))
	out, err := build.CombinedOutput()
	require.NoError(t, err, string(out))

	dir, env, remove := exampleRepository(`runners: {box: {command: [sh, -c]}}
tasks: {t: echo it ran, remote: {run: 'true', runner: box}, jailed: {run: 'true', jail: true}}`)
	defer remove()
	program := exec.Command(filepath.Join(module, "other"))
	program.Dir, program.Env = dir, env
	out, err = program.CombinedOutput()
	require.NoError(t, err, string(out))
	const refusal = `.*its main does not call task.RunRole.*\n`
	require.Regexp(t, `^it ran\ncannot start a devtask`+refusal+`cannot use the runner box`+refusal, string(out))
	if jail.Available() == nil {
		require.Regexp(t, `asks for the jail`+refusal+`$`, string(out))
	}
}
