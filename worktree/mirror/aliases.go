package mirror

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"devtask/internal/disk"
)

// aliases finds the other paths by which files name a checkout: through a symlink or a bind
// mount of it, of a directory above it, or of one in it.
type aliases struct {
	checkout, tree string
	tops           func() map[string]bool

	mu    sync.Mutex
	known map[string]lookup
}

// lookup is what is at an absolute path. Alias is zero unless that leads to the checkout.
type lookup struct {
	isDir bool
	alias replacement
}

func newAliases(checkout, tree string) *aliases {
	tops := sync.OnceValue(func() map[string]bool {
		names := map[string]bool{}
		for _, entry := range disk.List("/") {
			// In these two, a path means something else to each process.
			names[entry.Name()] = entry.Name() != "proc" && entry.Name() != "dev"
		}
		return names
	})
	return &aliases{checkout: checkout, tree: tree, tops: tops, known: map[string]lookup{}}
}

// each visits the aliases that data holds.
func (a *aliases) each(data []byte, visit func(replacement)) {
	tops := a.tops()
	for at := 0; ; at++ {
		i := bytes.IndexByte(data[at:], '/')
		if i < 0 {
			return
		}
		at += i
		if name := nameAt(data[at+1:], false); tops[string(name)] {
			at += a.follow(data[at:], visit)
		}
	}
}

// follow goes down the absolute path that text starts with, and returns how far that exists.
func (a *aliases) follow(text []byte, visit func(replacement)) (end int) {
	for end < len(text) && text[end] == '/' {
		next := end + 1 + len(nameAt(text[end+1:], false))
		found := a.look(text[:next])
		if !found.isDir && next < len(text) && text[next] == ' ' {
			next = end + 1 + len(nameAt(text[end+1:], true))
			found = a.look(text[:next])
		}
		if !found.isDir || next == end+1 {
			break
		}
		end = next
		if found.alias.from != "" && swapOf(found.alias).MayMatch(text[:min(len(text), longestPath)]) {
			visit(found.alias)
			break
		}
	}
	return max(0, end-1)
}

// nameAt is the file name that text starts with.
func nameAt(text []byte, withSpaces bool) []byte {
	const longestName = 255
	text = text[:min(len(text), longestName)]
	for i, b := range text {
		if b < ' ' || b == ' ' && !withSpaces || strings.IndexByte("/\"'`:;,=()<>[]{}\\$|*", b) >= 0 {
			return text[:i]
		}
	}
	return text
}

func (a *aliases) look(path []byte) lookup {
	const mostKnown = 100_000
	a.mu.Lock()
	defer a.mu.Unlock()
	found, isKnown := a.known[string(path)]
	if !isKnown {
		if len(a.known) == mostKnown {
			clear(a.known)
		}
		found = a.resolve(string(path))
		a.known[string(path)] = found
	}
	return found
}

func (a *aliases) resolve(path string) lookup {
	info, err := os.Stat(path)
	// Below the checkout's own path there is nothing to learn.
	if err != nil || !info.IsDir() || path != filepath.Clean(path) || disk.Within(a.checkout, path) {
		return lookup{}
	}
	for dir := a.checkout; dir != "/"; dir = filepath.Dir(dir) {
		if above, statErr := os.Stat(dir); statErr == nil && dir != path && os.SameFile(info, above) {
			return lookup{isDir: true, alias: replacement{path + a.checkout[len(dir):], a.tree}}
		}
	}
	if target := disk.Resolve(path); disk.Within(a.checkout, target) {
		return lookup{isDir: true, alias: replacement{path, a.tree + target[len(a.checkout):]}}
	}
	return lookup{isDir: true}
}
