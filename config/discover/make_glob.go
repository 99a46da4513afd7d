package discover

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"devtask/internal/disk"
)

// maxGlobCost bounds a globber, in names compared. A system call counts as diskCost of them.
const (
	maxGlobCost = 500_000
	diskCost    = 100
)

// globber finds files as make does, within a bound: a recursive $(wildcard) may
// otherwise walk all of node_modules on every start.
type globber struct {
	dir      string
	listings map[string][]string
	cost     int
}

func newGlobber(dir string) *globber { return &globber{dir: dir, listings: map[string][]string{}} }

func isWild(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// glob spells its results as the pattern does. They are not complete if it had to give up.
func (g *globber) glob(pattern string) (names []string, complete bool) {
	const longestPath = 4096
	if strings.Contains(pattern, unknown) || len(pattern) > longestPath {
		return nil, false
	}
	names = []string{""}
	areListed := false // whether a directory's listing has shown that the names exist
	for level := range strings.SplitAfterSeq(withHome(pattern), "/") {
		if level == "" {
			break
		}
		var below []string
		for _, dir := range names {
			g.cost++
			if g.cost > maxGlobCost {
				return nil, false
			}
			below = append(below, g.matches(dir, level)...)
		}
		names = below
		areListed = isWild(level) && !strings.HasSuffix(level, "/")
	}
	if areListed {
		return names, g.cost <= maxGlobCost
	}
	var existing []string
	for _, name := range names {
		g.cost += diskCost
		if g.cost > maxGlobCost {
			return existing, false
		}
		if disk.Exists(g.resolve(name)) {
			existing = append(existing, name)
		}
	}
	return existing, true
}

// resolve returns a name's path on disk. It keeps a trailing slash, which only a directory matches.
func (g *globber) resolve(name string) string {
	if filepath.IsAbs(name) {
		return unmask(name)
	}
	return g.dir + "/" + unmask(name)
}

func (g *globber) matches(dir, level string) []string {
	if !isWild(level) {
		return []string{dir + level}
	}
	pattern := strings.TrimSuffix(level, "/")
	slash := level[len(pattern):]
	pattern = strings.ReplaceAll(pattern, "[!", "[^")
	var matches []string
	for _, name := range g.list(dir) {
		g.cost += 1 + len(pattern)/16
		if g.cost > maxGlobCost {
			break
		}
		if fits, _ := path.Match(pattern, name); fits && (name[0] != '.' || pattern[0] == '.') {
			matches = append(matches, dir+name+slash)
		}
	}
	return matches
}

func (g *globber) list(dir string) []string {
	names, isKnown := g.listings[dir]
	if !isKnown {
		entries, _ := os.ReadDir(g.resolve(dir))
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		g.listings[dir] = names
		g.cost += diskCost + len(names)
	}
	return names
}

func (g *globber) real(name string) string {
	g.cost += diskCost
	if g.cost > maxGlobCost {
		return unknown
	}
	return mask(disk.Resolve(g.resolve(name)))
}
