package proc

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Env is an environment as NAME=value pairs. Its methods return copies.
type Env []string

// Lookup returns a variable's value and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	for _, pair := range slices.Backward(e) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// With sets NAME=value pairs; of two with one name the later wins.
func (e Env) With(pairs ...string) Env {
	merged := make(Env, 0, len(e)+len(pairs))
	at := make(map[string]int, cap(merged))
	for _, pair := range slices.Concat(e, pairs) {
		name, _, _ := strings.Cut(pair, "=")
		if i, seen := at[name]; seen {
			merged[i] = pair
			continue
		}
		at[name] = len(merged)
		merged = append(merged, pair)
	}
	return merged
}

// Without unsets variables.
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	})
}

// ConfigHome is the directory in which tools keep the user's settings.
func (e Env) ConfigHome() string {
	return cmp.Or(e.Get("XDG_CONFIG_HOME"), filepath.Join(e.Get("HOME"), ".config"))
}

// Find locates a program as a shell with this environment would in dir.
func (e Env) Find(program, dir string) (string, error) {
	dirs := filepath.SplitList(e.Get("PATH"))
	if strings.Contains(program, "/") {
		dirs = []string{""}
	}
	for _, searched := range dirs {
		path := filepath.Join(searched, program)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: %w", program, exec.ErrNotFound)
}

// WithoutPagers is for a process on a terminal where nobody can press a key.
func (e Env) WithoutPagers() Env {
	pairs := []string{"PAGER=cat", "GIT_PAGER=cat"}
	// These outrank PAGER for one tool each.
	for _, name := range []string{
		"MANPAGER", "GH_PAGER", "AWS_PAGER", "SYSTEMD_PAGER", "PSQL_PAGER", "BAT_PAGER", "DELTA_PAGER", "JJ_PAGER",
	} {
		if e.Get(name) != "" {
			pairs = append(pairs, name+"=cat")
		}
	}
	return e.With(pairs...)
}

// PagedThrough makes less and more end at the last page, and leave their pages on the screen.
func (e Env) PagedThrough() Env { return e.With("LESS=-EFRX", "MORE=-e") }
