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

// This test's own program has no line for the jail in its main.
func TestTheJailWorksInAnyProgram(t *testing.T) {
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

// Another module cannot name a type under internal, and must not need to.
func TestAnotherModuleCanOpenAnEngine(t *testing.T) {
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

	"devtask/task"
)

func main() {
	ctx := context.Background()
	engine, err := task.Open(ctx, task.Options{})
	if err != nil {
		panic(err)
	}
	jobs, _ := engine.Plan(ctx, []string{"t"}, nil)
	fmt.Print(engine.Run(ctx, jobs, nil, nil)[0].Stages[0].Stdout)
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

	dir, env, remove := exampleRepository("tasks: {t: echo it ran}")
	defer remove()
	program := exec.Command(filepath.Join(module, "other"))
	program.Dir, program.Env = dir, env
	out, err = program.CombinedOutput()
	require.NoError(t, err, string(out))
	require.Equal(t, "it ran\n", string(out))
}
