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
	"devtask/internal/pathswap"
	"devtask/internal/proc"
)

// pythonPrefixes lists the prefixes of the Pythons that a command may start. The active
// ones are those that it reaches through variables.
func pythonPrefixes(w Worktree) (active, others []string) {
	env, home := w.Env, w.Env.Get("HOME")
	add := func(list *[]string, prefixes ...string) {
		for _, prefix := range prefixes {
			if filepath.IsAbs(prefix) && !slices.Contains(active, prefix) && !slices.Contains(others, prefix) {
				*list = append(*list, prefix)
			}
		}
	}
	add(&active, env.Get("VIRTUAL_ENV"))
	isInstallable := len(w.DirsWith(pyprojectToml))+len(w.DirsWith("setup.py")) > 0
	for _, name := range []string{"python3", "python", "pytest"} {
		program, err := env.Find(name, w.Tree)
		if err != nil {
			continue
		}
		prefix := filepath.Dir(filepath.Dir(program))
		add(&active, prefix)
		if !isSelfContained(prefix) {
			for _, bin := range captures(`(?m)^home\s*=\s*(.*\S)`, textOf(prefix, venvConfig)) {
				add(&others, filepath.Dir(bin)) // the environment's Python may be a copy, and not a symlink
			}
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
	for _, dir := range slices.Concat([]string{"."}, w.Dirs) {
		if name := environmentIn(filepath.Join(w.Tree, dir)); name != "" {
			add(&others, filepath.Join(w.Tree, dir, name))
		}
	}
	for _, command := range w.Commands {
		if strings.Contains(command, "/bin/") {
			add(&others, captures(`(?:^|[\s"'=:])(/[^\s"':]+)/bin/`, command)...)
		}
	}
	return active, others
}

const pipfile = "Pipfile"

// managedEnvironment is the one that Poetry or Pipenv keeps for the checkout, unless the tree has its own.
func managedEnvironment(w Worktree) string {
	var poetry, pipenv string
	for _, dir := range upward(filepath.Join(w.Tree, w.Dirs[0]), w.Tree) {
		if poetry != "" || environmentIn(dir) != "" {
			break
		}
		original := w.Checkout + strings.TrimPrefix(dir, w.Tree)
		if hasAny(dir, poetryLock) || strings.Contains(textOf(dir, pyprojectToml), "[tool.poetry") {
			poetry = poetryEnvironment(w.Env, original)
		}
		if pipenv == "" && hasAny(dir, pipfile) {
			pipenv = pipenvEnvironment(w.Env, original)
		}
	}
	return cmp.Or(poetry, pipenv)
}

// poetryEnvironment finds the newest one by the hash of the project's path in its name.
func poetryEnvironment(env proc.Env, project string) string {
	sum, home := sha256.Sum256([]byte(project)), env.Get("HOME")
	glob := "*-" + base64.URLEncoding.EncodeToString(sum[:])[:8] + "-py*"
	cache := cmp.Or(env.Get("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	found := slices.Concat(
		matching(env.Get("POETRY_VIRTUALENVS_PATH"), glob),
		matching(cmp.Or(env.Get("POETRY_CACHE_DIR"), filepath.Join(cache, "pypoetry")), "virtualenvs/"+glob),
		matching(home, "Library/Caches/pypoetry/virtualenvs/"+glob),
	)
	if len(found) == 0 {
		return ""
	}
	return slices.MaxFunc(found, func(a, b string) int { return modified(a).Compare(modified(b)) })
}

// pipenvEnvironment finds it by the hash of the Pipfile's path in its name.
func pipenvEnvironment(env proc.Env, project string) string {
	sum := sha256.Sum256([]byte(filepath.Join(project, pipfile)))
	data := cmp.Or(env.Get("XDG_DATA_HOME"), filepath.Join(env.Get("HOME"), ".local", "share"))
	parent := cmp.Or(env.Get("WORKON_HOME"), filepath.Join(data, "virtualenvs"))
	return cmp.Or(matching(parent, "*-"+base64.URLEncoding.EncodeToString(sum[:6])+"*")...)
}

func isVirtual(prefix string) bool { return textOf(prefix, venvConfig) != "" }

// isSelfContained reports whether a prefix is a virtual environment that sees no other packages.
func isSelfContained(prefix string) bool {
	settings := textOf(prefix, venvConfig)
	return settings != "" && !strings.Contains(strings.ToLower(settings), "include-system-site-packages = true")
}

// activate sets the variables that name one environment to another.
func activate(prefix, own string, env proc.Env) (variables []string) {
	dirs := filepath.SplitList(env.Get("PATH"))
	for i, dir := range dirs {
		if filepath.Clean(dir) == filepath.Join(prefix, "bin") {
			dirs[i] = filepath.Join(own, "bin")
		}
	}
	variables = []string{"PATH=" + strings.Join(dirs, string(os.PathListSeparator))}
	if env.Get("VIRTUAL_ENV") == prefix {
		variables = append(variables, "VIRTUAL_ENV="+own)
	}
	return variables
}

// sitesOf lists the directories in which an installation of Python has its packages.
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

// proxyEnvironment returns the files of a virtual environment at own that uses the packages of the one at prefix.
// Its start-up files and scripts point to the worktree.
func proxyEnvironment(prefix, own string, w Worktree) []File {
	files := []File{{Path: filepath.Join(own, venvConfig), Text: textOf(prefix, venvConfig)}}
	toTree := pathswap.New(w.Checkout, w.Tree)
	for _, site := range sitesOf(prefix) {
		ownSite := own + strings.TrimPrefix(site, prefix)
		// This adds the packages alone: Python reads no .pth file in a directory that a .pth file names.
		files = append(files, File{Path: filepath.Join(ownSite, "!packages.pth"), Text: site + "\n"})
		for _, file := range startupFiles(site) {
			moved := relocateStartupFile(file, prefix, toTree)
			files = append(files, File{Path: filepath.Join(ownSite, filepath.Base(file)), Text: moved})
		}
	}
	return append(files, proxyPrograms(prefix, own)...)
}

// relocateStartupFile is a file's text for the proxy. Its paths become absolute, since it moves.
func relocateStartupFile(file, prefix string, toTree pathswap.Swap) string {
	var out strings.Builder
	for line := range strings.Lines(textOf(file)) {
		path := disk.From(filepath.Dir(file), strings.TrimSpace(line))
		switch {
		case strings.HasSuffix(file, ".py") || !disk.Exists(path):
			line = toTree.String(line)
		case disk.Within(prefix, path):
			line = path + "\n"
		default:
			line = toTree.String(disk.Resolve(path)) + "\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

// proxyPrograms copies the scripts, which name their Python, and links to the other programs.
func proxyPrograms(prefix, own string) (files []File) {
	const longestScript = 64 << 10
	toOwn := pathswap.New(prefix, own)
	for _, program := range matching(prefix, "bin/*") {
		file := File{Path: filepath.Join(own, "bin", filepath.Base(program))}
		script, err := disk.ReadRegular(program, longestScript)
		if err == nil && !slices.Contains(script, 0) {
			file.Text = toOwn.String(string(script))
		} else {
			file.Target = disk.Resolve(program)
		}
		files = append(files, file)
	}
	return files
}
