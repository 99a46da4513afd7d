package discover

// Resolve finds a task of dir that Tasks does not list: a file, a pattern or a wildcard
// that its tool knows, or any name behind the tool's prefix, as in make:out/app.
func Resolve(dir, root, name string) (Task, bool) {
	return Task{}, false
}

// Aliases are the other names that the task has in its tool's file.
func (t Task) Aliases() []string { return nil }

// Given returns the task's command and the variables that it needs in its environment,
// so that the tool gets these NAME=value pairs as its own variables. Args are those that
// "$@" will hold.
func (t Task) Given(variables, args []string) (command string, env []string) {
	return t.Command, variables
}

// Notices says what the tool would do with these arguments that the user may not expect.
// Name is what the user calls the task.
func (t Task) Notices(name string, args []string) []string { return nil }
