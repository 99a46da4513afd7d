package deps

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// environments lists the prefixes of the Pythons that a command may start. The active
// ones are those that it reaches through variables.
func (p python) environments(scene Worktree) (active, others []string) {
	env, home := scene.Env, scene.Env.Get("HOME")
	add := func(list *[]string, prefixes ...string) {
		for _, prefix := range prefixes {
			if filepath.IsAbs(prefix) && !slices.Contains(active, prefix) && !slices.Contains(others, prefix) {
				*list = append(*list, prefix)
			}
		}
	}
	add(&active, env.Get("VIRTUAL_ENV"))
	isInstallable := len(scene.DirsWith(p.Manifest()))+len(scene.DirsWith("setup.py")) > 0
	for _, name := range []string{"python3", "python", "pytest"} {
		program, err := env.Find(name, scene.Tree)
		if err != nil {
			continue
		}
		prefix := filepath.Dir(filepath.Dir(program))
		add(&active, prefix)
		if !disk.Exists(filepath.Join(prefix, venvConfig)) || !isSelfContained(prefix) {
			add(&others, filepath.Dir(filepath.Dir(disk.Resolve(program))))
			add(&others, cmp.Or(env.Get("PYTHONUSERBASE"), filepath.Join(home, ".local")))
			add(&others, matching(home, "Library/Python/*")...)
		}
		// pyenv, asdf and mise choose as it starts. To read all of theirs is slow.
		if filepath.Base(filepath.Dir(program)) == "shims" && isInstallable {
			add(&others, slices.Concat(matching(prefix, "versions/*"), matching(prefix, "installs/python/*"))...)
		}
	}
	add(&others, env.Get("CONDA_PREFIX"))
	for _, dir := range slices.Concat([]string{"."}, scene.Dirs) {
		if name := p.environmentIn(filepath.Join(scene.Tree, dir)); name != "" {
			add(&others, filepath.Join(scene.Tree, dir, name))
		}
	}
	for _, command := range scene.Commands {
		if strings.Contains(command, "/bin/") {
			add(&others, captures(`(?:^|[\s"'=:])(/[^\s"':]+)/bin/`, command)...)
		}
	}
	return active, others
}

// poetryEnvironment is the one that Poetry keeps for the checkout, unless the tree has its own.
func (p python) poetryEnvironment(scene Worktree) string {
	env, home := scene.Env, scene.Env.Get("HOME")
	for _, dir := range upward(filepath.Join(scene.Tree, scene.Dirs[0]), scene.Tree) {
		if p.environmentIn(dir) != "" {
			break
		}
		isLocked := disk.Exists(filepath.Join(dir, poetryLock))
		if !isLocked && !strings.Contains(textOf(dir, p.Manifest()), "[tool.poetry") {
			continue
		}
		sum := sha256.Sum256([]byte(scene.Checkout + strings.TrimPrefix(dir, scene.Tree)))
		glob := "*-" + base64.URLEncoding.EncodeToString(sum[:])[:8] + "-py*"
		cache := cmp.Or(env.Get("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
		found := slices.Concat(
			matching(env.Get("POETRY_VIRTUALENVS_PATH"), glob),
			matching(cmp.Or(env.Get("POETRY_CACHE_DIR"), filepath.Join(cache, "pypoetry")), "virtualenvs/"+glob),
			matching(home, "Library/Caches/pypoetry/virtualenvs/"+glob),
		)
		if len(found) > 0 {
			return slices.MaxFunc(found, func(a, b string) int { return modified(a).Compare(modified(b)) })
		}
	}
	return ""
}

const pipfile = "Pipfile"

// pipenvEnvironment is the one that Pipenv keeps for the checkout, unless the tree has its own.
func (p python) pipenvEnvironment(scene Worktree) string {
	env := scene.Env
	for _, dir := range upward(filepath.Join(scene.Tree, scene.Dirs[0]), scene.Tree) {
		if p.environmentIn(dir) != "" {
			break
		}
		if !disk.Exists(filepath.Join(dir, pipfile)) {
			continue
		}
		sum := sha256.Sum256([]byte(filepath.Join(scene.Checkout, strings.TrimPrefix(dir, scene.Tree), pipfile)))
		data := cmp.Or(env.Get("XDG_DATA_HOME"), filepath.Join(env.Get("HOME"), ".local", "share"))
		found := matching(
			cmp.Or(env.Get("WORKON_HOME"), filepath.Join(data, "virtualenvs")),
			"*-"+base64.URLEncoding.EncodeToString(sum[:6])+"*")
		if len(found) > 0 {
			return found[0]
		}
	}
	return ""
}

// isSelfContained reports whether a prefix is a virtual environment that sees no other packages.
func isSelfContained(prefix string) bool {
	settings := textOf(prefix, venvConfig)
	return settings != "" && !strings.Contains(strings.ToLower(settings), "include-system-site-packages = true")
}

// activate sets the variables that name one environment to another.
func activate(prefix, own string, env proc.Env) (variables []string) {
	folders := filepath.SplitList(env.Get("PATH"))
	for i, folder := range folders {
		if filepath.Clean(folder) == filepath.Join(prefix, "bin") {
			folders[i] = filepath.Join(own, "bin")
		}
	}
	variables = []string{"PATH=" + strings.Join(folders, string(os.PathListSeparator))}
	if env.Get("VIRTUAL_ENV") == prefix {
		variables = append(variables, "VIRTUAL_ENV="+own)
	}
	return variables
}

// sitesOf lists the folders in which an installation of Python has its packages.
func sitesOf(prefix string) []string {
	var sites []string
	for _, glob := range []string{"lib/python*/*-packages", "lib/pypy*/site-packages", "local/lib/python*/*-packages"} {
		for _, site := range matching(prefix, glob) {
			isKnown := slices.ContainsFunc(sites, func(known string) bool { return disk.Same(known, site) })
			if !isKnown {
				sites = append(sites, site)
			}
		}
	}
	return sites
}
