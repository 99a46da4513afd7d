package mirror

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// Entries turns ignored paths of root into entries. Those in a folder that ignores all of
// itself, as a virtualenv does, become that folder. The folders in mixed hold something
// that is not ignored.
func Entries(root string, ignored []string, mixed scan.Set) []string {
	whole := scan.Set{}
	for _, p := range ignored {
		dir := path.Dir(p)
		if path.Base(p) == ".gitignore" && dir != "." && !mixed[dir] && ignoresAll(filepath.Join(root, p)) {
			p = dir
		}
		whole[p] = true
	}
	var tops []string
	for p := range whole {
		if !whole.Covers(path.Dir(p)) {
			tops = append(tops, p)
		}
	}
	slices.Sort(tops)
	return tops
}

func ignoresAll(file string) bool {
	const longest = 64 << 10
	data, _ := disk.ReadRegular(file, longest) // what cannot be read has no rule
	rules := strings.Split(string(data), "\n")
	isAll := func(rule string) bool { return strings.TrimSpace(rule) == "*" }
	isException := func(rule string) bool { return strings.HasPrefix(rule, "!") }
	return slices.ContainsFunc(rules, isAll) && !slices.ContainsFunc(rules[1:], isException)
}
