package run

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/jail"
	"devtask/internal/proc"
	"devtask/task/record"
	"devtask/task/run/guard"
	"devtask/task/run/hints"
	"devtask/worktree/deps"
)

// enterJail makes the host start every command in the jail, and returns the private temporary directory that
// they have there.
func (h *host) enterJail(root, artifacts string) (temp string, err error) {
	writable := []string{root, artifacts}
	if h.tree != nil {
		temp, err = h.tree.Temp() // it is removed with the tree
		writable = append(writable, temp, h.tree.PersistentPath())
	} else {
		var remove func()
		temp, remove, err = h.in.Project.Home.Scratch()
		writable = append(writable, temp)
		if err == nil {
			h.held = append(h.held, remove)
		}
	}
	if err != nil {
		return "", err
	}
	for _, path := range h.in.Plan.Guards.Allow {
		if _, statErr := os.Stat(path); statErr != nil {
			h.feed.Warn("The jail's allow names %s, which does not exist; create it first.", path)
			continue
		}
		writable = append(writable, path)
	}
	if h.Jail, err = jail.Prefix(writable); err != nil {
		return "", guard.JailUnavailable(err)
	}
	h.Env = h.Env.With(privateCaches(h.Env, writable, temp)...)
	return temp, nil
}

// privateCaches gives tools caches of their own in temp, unless the usual ones are writable.
func privateCaches(env proc.Env, writable []string, temp string) []string {
	home := env.Get("HOME")
	usual := cmp.Or(env.Get("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	caches := []deps.Cache{{Variable: "XDG_CACHE_HOME", Dir: usual}}
	for _, e := range deps.All() {
		caches = append(caches, e.Caches(home, usual)...)
	}
	variables := []string{"TMPDIR=" + temp, "TMP=" + temp, "TEMP=" + temp}
	for _, cache := range caches {
		dir := cmp.Or(env.Get(cache.Variable), cache.Dir)
		if !slices.ContainsFunc(writable, func(allowed string) bool { return disk.Within(allowed, dir) }) {
			dir = filepath.Join(temp, strings.ToLower(cache.Variable))
		}
		variables = append(variables, cache.Variable+"="+dir)
	}
	return variables
}

func (h *host) hintAtJail(state record.Stage) {
	if !h.in.Plan.Guards.Jail || state.Status != record.Fail {
		return
	}
	if hints.IsRefusedWrite(hints.OutputOf(state), state.ExitCode) {
		h.feed.Notice("The jail may have refused a write by %s. "+
			"If it needs that path, add it to the task: jail: {allow: [PATH]}", state.Name)
	}
}
