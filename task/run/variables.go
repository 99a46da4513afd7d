package run

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
	"devtask/internal/proc"
	"devtask/worktree/deps"
)

// pathMapper maps paths in the user's checkout to the same paths in a worktree.
type pathMapper struct{ checkout, tree string }

// redirect rewrites the variables that point into the checkout, so that they point into the tree.
func (c pathMapper) redirect(env proc.Env) proc.Env {
	env = slices.Clone(env)
	_, isHome := c.inCheckout(env.Get("HOME")) // then nearly every path is in there, the tree's too
	swap := pathswap.New(c.checkout, c.tree)
	for i, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		isOurs := strings.HasPrefix(name, "DEVTASK_")
		if isOurs || !strings.Contains(value, "/") || isHome && !deps.LoadsCode(name) {
			continue
		}
		// A list of paths has them between colons, and so has a URL such as unix:///run/a.sock.
		parts := strings.Split(value, ":")
		for j, part := range parts {
			rel, inside := c.inCheckout(part)
			switch {
			case !inside && !strings.Contains(part, filepath.Base(c.checkout)):
			case isSocket(part) || isHome && !disk.Exists(filepath.Join(c.tree, rel)):
			case disk.Within(filepath.Join(c.checkout, ".git", "devtask"), part):
			case swap.String(part) != part && !isHome:
				parts[j] = swap.String(part)
			case inside:
				parts[j] = filepath.Join(c.tree, rel)
			}
		}
		env[i] = name + "=" + strings.Join(parts, ":")
	}
	return env
}

// isSocket is true of a socket's path, also as an option's value or with fields after it, as tmux has it.
func isSocket(text string) bool {
	return slices.ContainsFunc(append(strings.FieldsFunc(text, func(r rune) bool {
		return strings.ContainsRune("=,&?;", r)
	}), text), func(path string) bool {
		info, err := os.Stat(path)
		return filepath.IsAbs(path) && err == nil && info.Mode().Type() == fs.ModeSocket
	})
}

// inCheckout returns a path relative to the root of the checkout, also if it is spelt through a symlink.
func (c pathMapper) inCheckout(place string) (rel string, inside bool) {
	if !filepath.IsAbs(place) || disk.Within(c.tree, place) {
		return "", false
	}
	rel, inside = pathFrom(c.checkout, filepath.Clean(place))
	return rel, inside && !disk.Within(".git", rel)
}

// pathFrom makes path relative to top. It follows the symlinks that lead into top but none inside it, since
// a tree has its own.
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

// arguments maps the paths among a tool's arguments into the tree, also in --option=PATH.
func (c pathMapper) arguments(args []string) []string {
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
func (c pathMapper) ofArgument(arg string) string {
	place, _, _ := strings.Cut(arg, "::")
	rel, inside := c.inCheckout(place)
	counterpart := filepath.Join(c.tree, rel)
	if !inside || !disk.Exists(counterpart) {
		return arg
	}
	return counterpart + arg[len(strings.TrimRight(place, "/")):]
}
