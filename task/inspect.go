package task

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/task/record"
	"devtask/worktree"
)

// LiveShell is a shell, or a command, in the worktree of a live run. It is no run of its own and none of that
// run's processes, so neither waits for the other or stops it.
type LiveShell struct {
	// Spec lacks the streams.
	Spec proc.Spec
	// Notice comes before a shell, and is empty for a command.
	Notice string

	engine *Engine
	run    record.ID
}

// InspectLive prepares argv, or with none a shell, for the worktree of a live run.
func (e *Engine) InspectLive(run record.Run, argv []string) (LiveShell, error) {
	const instead = "Inspect it once it has ended, or see its changes so far: devtask diff %[1]s"
	refuse := func(format string, more ...any) (LiveShell, error) {
		return LiveShell{}, record.CodeRefused.Errorf(format, append([]any{run.ID}, more...)...)
	}
	tree, found := worktree.CheckoutOf(e.Home, string(run.ID))
	switch {
	case run.Runner != "":
		return refuse("run %s is on the runner %s, so its worktree is not on this machine. "+instead, run.Runner)
	case !run.Isolated:
		return refuse("run %s is in place, so its files are those of your checkout")
	case run.Is(record.KindVerify):
		return refuse("run %s is a verification, whose files must not change. To watch it: devtask logs %[1]s --follow")
	case run.Call.Jailed:
		return refuse("run %s is jailed, and a shell in its worktree would run its git hooks and settings " +
			"outside the jail. " + instead)
	case !found:
		return refuse("run %s is still making its worktree, or has just left it; try again in a moment")
	}
	dir := filepath.Join(tree.Dir, run.Call.Folder)
	if !disk.IsDir(dir) {
		dir = tree.Dir
	}
	env := git.Scrub(e.Env).Without("OLDPWD").With("PWD=" + dir)
	shell := LiveShell{engine: e, run: run.ID, Spec: proc.Spec{Argv: argv, Dir: dir, Env: env, Grace: time.Second}}
	if len(argv) == 0 {
		shell.Spec.Argv = []string{cmp.Or(e.Env.Get("SHELL"), "/bin/sh")}
		shell.Notice = fmt.Sprintf("This shell is in the worktree of run %s, which is still going. "+
			"What you change until it ends is part of its result. Leave with exit.", run.ID)
	}
	return shell, nil
}

// Run runs the shell to its end. If the run ends first, warn is called at once, and outlived is set.
func (s LiveShell) Run(ctx context.Context, warn func(message string)) (result proc.Result, outlived bool) {
	const interval = 100 * time.Millisecond
	var watching sync.WaitGroup
	exited := make(chan struct{})
	watching.Go(func() {
		for tick, isLast := time.Tick(interval), false; !isLast; {
			select {
			case <-exited:
				isLast = true
			case <-tick:
			}
			// The hold is lifted once the result is saved.
			if _, isHeld := worktree.CheckoutOf(s.engine.Home, string(s.run)); !isHeld {
				outlived = true
				warn(fmt.Sprintf("Run %s has ended and its worktree is gone, so nothing that changes here is saved "+
					"any more. Leave with exit. To go on from its result: devtask inspect %[1]s", s.run))
				return
			}
		}
	})
	result = s.engine.Procs.Run(ctx, s.Spec)
	close(exited)
	watching.Wait()
	return result, outlived
}
