package task_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"devtask/task"
)

// A program runs a task, and reads what it changed.
func Example() {
	ctx := context.Background()
	dir, env, remove := exampleRepository("tasks: {greet: echo hello > greeting.txt}")
	defer remove()

	engine, err := task.Open(ctx, task.Options{Dir: dir, Env: env})
	if err != nil {
		log.Panic(err)
	}
	jobs, err := engine.Plan(ctx, []string{"greet"}, nil)
	if err != nil {
		log.Panic(err)
	}
	run := engine.Run(ctx, jobs, nil, nil)[0]
	files, err := engine.Files(ctx, run.ID)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(run.Kind, run.Status, files)
	// Output: run pass [{greeting.txt added}]
}

// exampleRepository has one commit, and an environment with a home of its own.
func exampleRepository(config string) (dir string, env []string, remove func()) {
	home, err := os.MkdirTemp("", "devtask-example-")
	if err != nil {
		log.Panic(err)
	}
	env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "CONFIG=" + config}
	setup := exec.Command("sh", "-ec", `git init -q app; cd app; echo "$CONFIG" > devtask.yaml; git add .
		git -c user.name=Example -c user.email=example@example.com commit -qm first`)
	setup.Dir, setup.Env = home, env
	if err = setup.Run(); err != nil {
		log.Panic(err)
	}
	return filepath.Join(home, "app"), env, func() { _ = os.RemoveAll(home) }
}
