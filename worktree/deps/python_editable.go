package deps

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
)

// editable is a file that makes an environment import from the checkout.
type editable struct {
	file string
	// foreign is set for an import hook whose workings are not known.
	foreign bool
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

// editablesOf lists the files of an environment that name the checkout.
func editablesOf(prefix string, w Worktree) []editable {
	var found []editable
	// The worktree and the environment may be in the checkout, and are not its code.
	swap := pathswap.New(w.Tree, "")
	if disk.Within(w.Checkout, prefix) && prefix != w.Checkout {
		swap = swap.And(prefix, "")
	}
	checkout := pathswap.New(w.Checkout, "")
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
			if anyLineNamesCheckout(site, source, leads) {
				found = append(found, editable{file: file})
			}
		}
	}
	return found
}

// anyLineNamesCheckout reads a .pth file or an egg link, whose lines are code or paths from the site.
func anyLineNamesCheckout(site, source string, leads func(string) bool) bool {
	for line := range strings.Lines(source) {
		path := strings.TrimSpace(line)
		if path == "" || strings.HasPrefix(line, "#") {
			continue
		}
		isCode := strings.HasPrefix(line, "import ")
		if leads(line) || !isCode && leads(disk.Resolve(disk.From(site, path))) {
			return true
		}
	}
	return false
}

// checkRedirect refuses where the module on PYTHONPATH would not be enough.
func checkRedirect(found []editable, w Worktree) error {
	if len(found) == 0 {
		return nil
	}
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
		option   = `-` + switches + `+|-` + switches + `*[WX]\s*\S+`
		ignoring = `\bpython[\d.]*(?:\s+(?:` + option + `))*\s+-` + switches + `*[IE]`
		dropping = `(?:\bunset|\bunexport|\benv\s+-u)\s+PYTHONPATH\b|\benv\s+-i\s[^;&|\n]*\bpy(?:thon|test)`
		bypass   = `(` + ignoring + `|` + dropping + `|\bPYTHONPATH=\S*)`
	)
	makefile := textOf(w.Tree, w.Dirs[0], "Makefile")
	for _, command := range w.Commands {
		if strings.HasPrefix(command, "make ") {
			command += "\n" + makefile
		}
		command = strings.ReplaceAll(command, "include/python", "") // a compiler's directory, before its own -I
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
