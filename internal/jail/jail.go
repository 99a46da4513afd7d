// Package jail has the kernel refuse a process's writes outside a few directories.
// A process can only restrict itself, so devtask starts a copy of itself that
// does so and then becomes the command.
package jail

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"devtask/internal/proc"
	"devtask/internal/self"

	"devtask/internal/disk"
)

const (
	verb = "__jail"
	// failureCode is the exit code of a command that was never started.
	failureCode = 125
)

// Prefix is what goes before a command so that it can write only to writable, the
// usual devices and shared memory.
func Prefix(writable []string) ([]string, error) {
	if err := Available(); err != nil {
		return nil, err
	}
	program, err := self.Path()
	return slices.Concat([]string{program, verb}, writable, []string{"--"}), err
}

// Enter returns at once unless args came from Prefix, and then never.
func Enter(args []string) {
	end := slices.Index(args, "--")
	if len(args) < 2 || args[1] != verb || end < 0 || end == len(args)-1 {
		return
	}
	command := args[end+1:]
	dir, _ := os.Getwd()
	program, err := proc.Env(os.Environ()).Find(command[0], dir)
	if err == nil {
		writable := args[2:end]
		guarded := slices.Concat(writable, []string{os.Getenv("DEVTASK_CHECKOUT"), os.Getenv("HOME")})
		err = restrict(slices.Concat(writable, sharedMemoryDirs(guarded)))
	}
	if err == nil {
		err = syscall.Exec(program, command, os.Environ())
	}
	fmt.Fprintln(os.Stderr, "devtask: cannot enter the jail:", err)
	os.Exit(failureCode)
}

// sharedMemoryDirs returns those of the directories for shared memory, semaphores and
// message queues that a task may use. One that holds a guarded path is left out,
// since the right to write reaches all that lies below a directory.
func sharedMemoryDirs(guarded []string) []string {
	return slices.DeleteFunc([]string{"/dev/shm", "/dev/mqueue"}, func(place string) bool {
		return !disk.Exists(place) || slices.ContainsFunc(guarded, func(path string) bool {
			return path != "" && disk.Within(disk.Resolve(place), disk.Resolve(path))
		})
	})
}
