package runner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/internal/pathswap"
	"devtask/internal/proc"
)

// counterparts leads places in the user's checkout to those in a worktree.
type counterparts struct{ checkout, tree string }

// redirect makes the variables that say where code is loaded from lead into the tree.
func (c counterparts) redirect(env proc.Env) proc.Env {
	env = slices.Clone(env)
	for i, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if !ecosystem.LoadsCode(name) {
			continue
		}
		places := filepath.SplitList(value)
		for j, place := range places {
			places[j] = c.of(place)
		}
		env[i] = name + "=" + strings.Join(places, string(filepath.ListSeparator))
	}
	return env
}

// of is a place's counterpart, or the place itself if only the checkout has it. One that
// neither has yet is for the task to make.
func (c counterparts) of(place string) string {
	rel, inside := c.inCheckout(place)
	counterpart := filepath.Join(c.tree, rel)
	if !inside || disk.Exists(place) && !disk.Exists(counterpart) {
		return place
	}
	return counterpart
}

// inCheckout returns a place's path from the top of the checkout, however it is spelt.
func (c counterparts) inCheckout(place string) (rel string, inside bool) {
	if !filepath.IsAbs(place) || disk.Within(c.tree, place) {
		return "", false
	}
	rel, inside = pathFrom(c.checkout, filepath.Clean(place))
	return rel, inside && !disk.Within(".git", rel)
}

// pathFrom follows the links that lead into top, and none inside it: a tree has its own.
func pathFrom(top, path string) (rel string, inside bool) {
	if disk.Within(top, path) {
		rel, _ = filepath.Rel(top, path)
		return rel, true
	}
	parent := filepath.Dir(path)
	if parent == path {
		return "", false
	}
	rel, inside = pathFrom(top, parent)
	if inside {
		return filepath.Join(rel, filepath.Base(path)), true
	}
	if disk.Same(top, path) {
		return ".", true
	}
	if _, err := os.Readlink(path); err != nil {
		return "", false
	}
	rel, err := filepath.Rel(top, disk.Resolve(path))
	return rel, err == nil && filepath.IsLocal(rel)
}

// strays names the variables that still point into the checkout.
func (c counterparts) strays(env proc.Env) []string {
	if _, isHome := c.inCheckout(env.Get("HOME")); isHome {
		return nil // nearly every path is in there
	}
	var names []string
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if !isBookkeeping(name) && c.pointsAtCheckout(value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (c counterparts) pointsAtCheckout(value string) bool {
	if pathswap.New(c.checkout, c.tree).String(value) != value {
		return true
	}
	return slices.ContainsFunc(filepath.SplitList(value), func(place string) bool {
		_, inside := c.inCheckout(place)
		return inside
	})
}

// isBookkeeping reports whether a shell, an editor or a launcher sets a variable by
// itself, to note where it is. A warning about those would come with every run.
func isBookkeeping(name string) bool {
	names := []string{"INIT_CWD", "PROJECT_CWD", "PS1", "PROMPT", "VIRTUAL_ENV_PROMPT", "HISTFILE", "MAKE", "MAKEFLAGS"}
	prefixes := []string{
		"_", "DEVTASK_", "GIT_", "npm_", "PNPM_", "BERRY_", "DIRENV_", "MISE_", "RTX_", "ASDF_",
		"CURSOR_", "ZED_", "IDEA_", "INTELLIJ_", "JETBRAINS_", "NVIM", "VIM", "EMACS", "GITHUB_", "RUNNER_", "CI_",
	}
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return isVolatile(name) || slices.Contains(names, name) || slices.ContainsFunc(prefixes, hasPrefix)
}

// arguments leads the paths that a tool is given into the tree, also as --option=PATH.
func (c counterparts) arguments(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if option, value, hasValue := strings.Cut(arg, "="); hasValue && !filepath.IsAbs(arg) {
			args[i] = option + "=" + c.ofArgument(value)
		} else {
			args[i] = c.ofArgument(arg)
		}
	}
	return args
}

// ofArgument takes PATH or PATH::name. A path that the tree lacks stays, since it names
// a file that the user wants written.
func (c counterparts) ofArgument(arg string) string {
	place, _, _ := strings.Cut(arg, "::")
	rel, inside := c.inCheckout(place)
	counterpart := filepath.Join(c.tree, rel)
	if !inside || !disk.Exists(counterpart) {
		return arg
	}
	return counterpart + arg[len(strings.TrimRight(place, "/")):]
}
