package deps

import (
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
)

// proxyEnvironment is a virtual environment at own with the packages of the one at prefix. Its
// start-up files and scripts lead to the worktree.
func proxyEnvironment(prefix, own string, scene Worktree) []File {
	files := []File{{Path: filepath.Join(own, venvConfig), Text: textOf(prefix, venvConfig)}}
	toTree := pathswap.New(scene.Checkout, scene.Tree)
	for _, site := range sitesOf(prefix) {
		ownSite := own + strings.TrimPrefix(site, prefix)
		// This adds the packages alone: Python reads no .pth file in a folder that a .pth file names.
		files = append(files, File{Path: filepath.Join(ownSite, "!packages.pth"), Text: site + "\n"})
		for _, file := range startupFiles(site) {
			led := relocateStartupFile(file, prefix, toTree)
			files = append(files, File{Path: filepath.Join(ownSite, filepath.Base(file)), Text: led})
		}
	}
	return append(files, proxyPrograms(prefix, own)...)
}

// relocateStartupFile is a file's text for the stand-in. Its paths become absolute, since it moves.
func relocateStartupFile(file, prefix string, toTree pathswap.Swap) string {
	var led strings.Builder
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
		led.WriteString(line)
	}
	return led.String()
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
