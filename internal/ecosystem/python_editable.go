package ecosystem

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // for the module that redirects imports
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
	"devtask/internal/proc"
)

// An editable install makes an environment import a project from the checkout, wherever
// Python is started. Two things lead it to the worktree instead. A module on PYTHONPATH
// does so in any Python. An active virtual environment also gets a stand-in, which holds
// for a command that sets PYTHONPATH anew or ignores it.

//go:embed python_redirect.py
var redirectSource string

// editable is a file that leads an environment into the checkout.
type editable struct {
	file string
	// foreign is set for an import hook whose workings are not known.
	foreign bool
}

func (p python) Adapt(scene Scene) (Adapted, error) {
	if len(scene.FoldersWith("*.py")) == 0 && len(scene.FoldersWith(p.Manifest())) == 0 {
		return Adapted{}, nil
	}
	projects := slices.Concat(scene.FoldersWith(p.Manifest()), scene.FoldersWith(pinned))
	adapted := Adapted{Live: scene.outside(projects, p.paths)}
	if shared := scene.Env.Get("UV_PROJECT_ENVIRONMENT"); filepath.IsAbs(shared) && !scene.inTree(shared) {
		// uv would install the worktree there, in place of the checkout.
		own := filepath.Join(scene.Own, "uv-environment")
		adapted.Variables = append(adapted.Variables, "UV_PROJECT_ENVIRONMENT="+own)
	}

	active, others := p.environments(scene)
	if managed := p.poetryEnvironment(scene); managed != "" && scene.Env.Get("VIRTUAL_ENV") == "" {
		// Poetry finds it by the project's path, and would make an empty one for the worktree.
		adapted.Variables = append(adapted.Variables, "VIRTUAL_ENV="+managed)
		scene.Env = scene.Env.With("VIRTUAL_ENV=" + managed)
		active = append(active, managed)
	}
	redirects := false
	for i, prefix := range slices.Concat(active, others, namedByPath(active, scene)) {
		isActive := i < len(active)
		if own, has := scene.counterpart(prefix); has && isActive && isSelfContained(own) {
			variables := activate(prefix, own, scene.Env)
			scene.Env = scene.Env.With(variables...)
			adapted.Variables = append(adapted.Variables, variables...)
			prefix = own
		}
		if disk.Holds(scene.Checkout, prefix) && !scene.inTree(prefix) && len(sitesOf(prefix)) > 0 {
			// Python would write its bytecode into the checkout.
			adapted.Variables = append(adapted.Variables, "PYTHONPYCACHEPREFIX="+filepath.Join(scene.Own, "bytecode"))
		}
		found := editablesOf(prefix, scene)
		if len(found) == 0 {
			continue
		}
		redirects = true
		if isActive && !scene.inTree(prefix) && isSelfContained(prefix) {
			files, variables := standIn(prefix, scene)
			scene.Env = scene.Env.With(variables...)
			adapted.Files = append(adapted.Files, files...)
			adapted.Variables = append(adapted.Variables, variables...)
			continue
		}
		reaching := scene
		if i >= len(active)+len(others) {
			reaching.Commands = commandsNaming(prefix, scene)
		}
		if err := checkRedirect(found, reaching); err != nil {
			return Adapted{}, err
		}
	}
	if redirects {
		folder := filepath.Join(scene.Own, "python-redirect")
		call := fmt.Sprintf("_redirect(%s, %s)\n", pythonPath(scene.Checkout), pythonPath(scene.Tree))
		module := File{Path: filepath.Join(folder, "sitecustomize.py"), Text: redirectSource + call}
		adapted.Files = append(adapted.Files, module)
		searched := strings.TrimSuffix(folder+":"+scene.Env.Get("PYTHONPATH"), ":")
		adapted.Variables = append(adapted.Variables, "PYTHONPATH="+searched)
	}
	return adapted, nil
}

// namedByPath lists the checkout's environments that a command calls, and so gets past their counterparts.
func namedByPath(prefixes []string, scene Scene) []string {
	return slices.DeleteFunc(slices.Clone(prefixes), func(prefix string) bool {
		return !disk.Holds(scene.Checkout, prefix) || len(commandsNaming(prefix, scene)) == 0
	})
}

func commandsNaming(prefix string, scene Scene) []string {
	return slices.DeleteFunc(
		slices.Clone(scene.Commands),
		func(c string) bool { return !strings.Contains(c, prefix+"/bin/") },
	)
}

// pythonPath is a Python expression for a path, whatever bytes it has.
func pythonPath(path string) string {
	return fmt.Sprintf("os.path.realpath(os.fsdecode(bytes.fromhex('%x')))", path)
}

// environments lists the prefixes of the Pythons that a command may start. The active
// ones are those that it reaches through variables.
func (p python) environments(scene Scene) (active, others []string) {
	env, home := scene.Env, scene.Env.Get("HOME")
	add := func(list *[]string, prefixes ...string) {
		for _, prefix := range prefixes {
			if filepath.IsAbs(prefix) && !slices.Contains(active, prefix) && !slices.Contains(others, prefix) {
				*list = append(*list, prefix)
			}
		}
	}
	add(&active, env.Get("VIRTUAL_ENV"))
	isInstallable := len(scene.FoldersWith(p.Manifest()))+len(scene.FoldersWith("setup.py")) > 0
	for _, name := range []string{"python3", "python", "pytest"} {
		program, err := env.Find(name, scene.Tree)
		if err != nil {
			continue
		}
		prefix := filepath.Dir(filepath.Dir(program))
		add(&active, prefix)
		if !disk.Exists(filepath.Join(prefix, venvMark)) || !isSelfContained(prefix) {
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
func (p python) poetryEnvironment(scene Scene) string {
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

// isSelfContained reports whether a prefix is a virtual environment that sees no other packages.
func isSelfContained(prefix string) bool {
	settings := textOf(prefix, venvMark)
	return settings != "" && !strings.Contains(strings.ToLower(settings), "include-system-site-packages = true")
}

// startupFiles lists what Python reads from a site as it starts: the .pth files, and the
// modules beside them that they import.
func startupFiles(site string) []string {
	files := matching(site, "*.pth")
	for _, pth := range slices.Clone(files) {
		for line := range strings.Lines(textOf(pth)) {
			rest, imports := strings.CutPrefix(line, "import ")
			module := filepath.Join(site, rest[:strings.IndexAny(rest+"\n", " ;,\r\n")]+".py")
			if imports && disk.Exists(module) {
				files = append(files, module)
			}
		}
	}
	return files
}

func editablesOf(prefix string, scene Scene) []editable {
	var found []editable
	// Neither of these is the checkout's code, though it may lie there.
	swap := pathswap.New(scene.Tree, "")
	if disk.Within(scene.Checkout, prefix) && prefix != scene.Checkout {
		swap = swap.And(prefix, "")
	}
	checkout := pathswap.New(scene.Checkout, "")
	leads := func(source string) bool {
		rest := swap.String(source)
		return checkout.String(rest) != rest
	}
	for _, site := range sitesOf(prefix) {
		for _, file := range append(startupFiles(site), matching(site, "*.egg-link")...) {
			source := textOf(file)
			if strings.HasSuffix(file, ".py") {
				isKnown := strings.HasPrefix(filepath.Base(file), "__editable__") ||
					strings.Contains(source, "RedirectingFinder")
				if leads(source) {
					found = append(found, editable{file: file, foreign: !isKnown})
				}
				continue
			}
			for line := range strings.Lines(source) {
				isPath := !strings.HasPrefix(line, "import ") && strings.TrimSpace(line) != ""
				if strings.HasPrefix(line, "#") {
					continue
				}
				if leads(line) || isPath && leads(disk.Resolve(disk.From(site, strings.TrimSpace(line)))) {
					found = append(found, editable{file: file})
					break
				}
			}
		}
	}
	return found
}

// checkRedirect refuses where the module on PYTHONPATH would not be enough.
func checkRedirect(found []editable, scene Scene) error {
	const advice = "Install the project into a virtual environment and activate that, or run with --in-place"
	for _, e := range found {
		if e.foreign {
			return fmt.Errorf("%s makes Python import the code of your checkout, in a way that cannot be led "+
				"to the worktree. %s", e.file, advice)
		}
	}
	const (
		// Python ignores PYTHONPATH after -I or -E. Either may follow other options, or be joined to them.
		switches = `[bBdiOPqRsSuvx]`
		option   = `-` + switches + `+|-[WX]\s*\S+`
		ignoring = `\bpython[\d.]*(?:\s+(?:` + option + `))*\s+-` + switches + `*[IE]`
		bypass   = `(` + ignoring + `|\bPYTHONPATH=\S*)`
	)
	makefile := textOf(scene.Tree, scene.Dirs[0], "Makefile")
	for _, command := range scene.Commands {
		if strings.HasPrefix(command, "make ") {
			command += "\n" + makefile
		}
		for _, words := range captures(bypass, command) {
			keepsPath := strings.Count(words, "PYTHONPATH") > 1 // PYTHONPATH=src:$PYTHONPATH
			if !keepsPath {
				return fmt.Errorf("%s makes Python import the code of your checkout, and with %s that cannot be led "+
					"to the worktree. %s", found[0].file, words, advice)
			}
		}
	}
	return nil
}

// standIn is a virtual environment with the packages of another, whose start-up files and
// scripts lead to the worktree. Python reads no .pth file in a folder that a .pth file names.
func standIn(prefix string, scene Scene) (files []File, variables []string) {
	own := filepath.Join(scene.Own, fmt.Sprintf("python-%.4x", sha256.Sum256([]byte(prefix))))
	files = []File{{Path: filepath.Join(own, venvMark), Text: textOf(prefix, venvMark)}}
	toTree := pathswap.New(scene.Checkout, scene.Tree)
	for _, site := range sitesOf(prefix) {
		ownSite := own + strings.TrimPrefix(site, prefix)
		files = append(files, File{Path: filepath.Join(ownSite, "!packages.pth"), Text: site + "\n"})
		for _, file := range startupFiles(site) {
			var led strings.Builder
			for line := range strings.Lines(textOf(file)) {
				path := disk.From(site, strings.TrimSpace(line))
				switch {
				case strings.HasSuffix(file, ".py") || !disk.Exists(path):
					line = toTree.String(line)
				case disk.Within(prefix, path):
					line = path + "\n"
				default:
					line = toTree.String(disk.Resolve(path)) + "\n"
				}
				led.WriteString(line)
			}
			files = append(files, File{Path: filepath.Join(ownSite, filepath.Base(file)), Text: led.String()})
		}
	}
	toOwn := pathswap.New(prefix, own)
	for _, program := range matching(prefix, "bin/*") {
		const longestScript = 64 << 10
		file := File{Path: filepath.Join(own, "bin", filepath.Base(program))}
		script, err := disk.ReadRegular(program, longestScript)
		if err == nil && !slices.Contains(script, 0) {
			file.Text = toOwn.String(string(script))
		} else {
			file.Target = disk.Resolve(program)
		}
		files = append(files, file)
	}

	variables = activate(prefix, own, scene.Env)
	return files, variables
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
