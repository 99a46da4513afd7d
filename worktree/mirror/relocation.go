package mirror

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
)

// Relocation replaces the path of one tree by that of another in the files that are copied between them. The zero
// Relocation changes nothing.
type Relocation struct {
	replacements []replacement
	// aliases is set when the files come from the user's checkout.
	aliases *aliases
}

// replacement is a path that files may contain, and its counterpart in the destination.
type replacement struct{ from, to string }

// FromCheckout is for the user's files, which may name the checkout by any path that leads to it.
func FromCheckout(checkout, tree string) Relocation {
	return Relocation{replacements: []replacement{{checkout, tree}}, aliases: newAliases(checkout, tree)}
}

// FromWorktree is for what a run made in a worktree.
func FromWorktree(tree, to string) Relocation {
	if tree == to || tree == "" {
		return Relocation{}
	}
	return Relocation{replacements: []replacement{{tree, to}}}
}

// IsZero reports whether it changes nothing.
func (r Relocation) IsZero() bool { return len(r.replacements) == 0 }

func (r Relocation) isFromCheckout() bool { return r.aliases != nil }

// replacementsIn adds to found the replacements that data holds.
func (r Relocation) replacementsIn(data []byte, found []replacement) []replacement {
	note := func(s replacement) {
		if !slices.Contains(found, s) {
			found = append(found, s)
		}
	}
	for _, s := range r.replacements {
		if swapOf(s).MayMatch(data) {
			note(s)
		}
	}
	if r.aliases != nil {
		r.aliases.each(data, note)
	}
	return found
}

func swapOf(spellings ...replacement) (swap pathswap.Swap) {
	for _, s := range spellings {
		swap = swap.And(s.from, s.to)
	}
	return swap
}

const (
	// chunkSize is also the size up to which a file is read once, and written from memory.
	chunkSize = 256 << 10
	// longestPath is how far two chunks overlap, so that one of them has each path whole.
	longestPath = 4096
)

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// eachChunk visits a stream in overlapping parts. A path that starts in the first own bytes
// of a part is whole in it, and starts in the own bytes of no other.
func eachChunk(r io.Reader, visit func(part []byte, own int, offset int64)) error {
	chunk, _ := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	for kept, offset := 0, int64(0); ; kept, offset = longestPath, offset+chunkSize-longestPath {
		n, err := io.ReadFull(r, chunk[kept:])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			visit(chunk[:kept+n], kept+n, offset)
			return nil
		}
		if err != nil {
			return err
		}
		visit(chunk[:], chunkSize-longestPath, offset)
		copy(chunk[:], chunk[chunkSize-longestPath:])
	}
}

// replacementsInFile is replacementsIn for a file of any size.
func (r Relocation) replacementsInFile(ctx context.Context, path string) (found []replacement, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = eachChunk(disk.Reader(ctx, file), func(part []byte, _ int, _ int64) { found = r.replacementsIn(part, found) })
	return found, err
}

// FileContains reports whether a file of any size contains a path.
func FileContains(ctx context.Context, file, path string) (found bool, err error) {
	opened, err := os.Open(file)
	if err != nil {
		return false, err
	}
	defer opened.Close()
	wanted := []byte(path)
	err = eachChunk(disk.Reader(ctx, opened), func(part []byte, _ int, _ int64) {
		found = found || bytes.Contains(part, wanted)
	})
	return found, err
}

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

// swapInText replaces paths in a text, and corrects the lengths in strings of PHP's serialize, such as s:4:"/app";
func swapInText(text string, swap pathswap.Swap) string {
	if !strings.Contains(text, `";`) {
		return swap.String(text)
	}
	var out strings.Builder
	done := 0
	for _, match := range regexp.MustCompile(`\bs:(\d{1,9}):"`).FindAllStringSubmatchIndex(text, -1) {
		length, _ := strconv.Atoi(text[match[2]:match[3]])
		start, end := match[1], match[1]+length
		if match[0] < done || end > len(text) || !strings.HasPrefix(text[end:], `";`) {
			continue
		}
		value := swapInText(text[start:end], swap)
		out.WriteString(swap.String(text[done:match[2]]) + strconv.Itoa(len(value)) + `:"` + value)
		done = end
	}
	return out.String() + swap.String(text[done:])
}

// The opcodes of Python's pickle that matter here. Meson keeps a build's settings in pickles.
const (
	pickleProto       = 0x80
	pickleFrame       = 0x95
	pickleShortString = 0x8c
	pickleString      = 'X'
	pickleStop        = '.'
)

func isPickle(start []byte) bool {
	return len(start) > 2 && start[0] == pickleProto && start[1] >= 2 && start[1] <= 5
}

// pickleArgument is the size of what follows an opcode: fixed bytes, or the bytes of a length.
func pickleArgument(opcode byte) (fixed, length int, known bool) {
	switch opcode {
	case pickleProto, 'K', 'h', 'q', 0x82:
		return 1, 0, true
	case 'M', 0x83:
		return 2, 0, true
	case 'J', 'j', 'r', 0x84:
		return 4, 0, true
	case 'G', pickleFrame:
		return 8, 0, true
	case pickleShortString, 'C', 'U', 0x8a:
		return 0, 1, true
	case pickleString, 'B', 'T', 0x8b:
		return 0, 4, true
	}
	return 0, 0, strings.IndexByte("().012NQR]abdelostu})\x81\x85\x86\x87\x88\x89\x8f\x90\x91\x92\x93\x94", opcode) >= 0
}

// swapInPickle replaces paths in the strings of a pickle. It drops the frames, which are optional and have lengths
// too.
func swapInPickle(data []byte, swap pathswap.Swap) (out []byte, isValid bool) {
	for len(data) > 0 {
		opcode := data[0]
		fixed, lengthSize, known := pickleArgument(opcode)
		start := 1 + fixed + lengthSize
		if opcode == 'c' { // a module and a name, each on a line
			lines := bytes.SplitAfterN(data, []byte("\n"), 3)
			start, known = len(data)-len(lines[len(lines)-1]), len(lines) == 3
		}
		if !known || start > len(data) {
			return nil, false
		}
		var length [8]byte
		copy(length[:], data[start-lengthSize:start])
		end := start + int(binary.LittleEndian.Uint64(length[:]))
		if end > len(data) {
			return nil, false
		}
		switch value := data[start:end]; {
		case opcode == pickleFrame:
		case !swap.MayMatch(value):
			out = append(out, data[:end]...)
		case opcode == pickleShortString || opcode == pickleString:
			swapped := swap.String(string(value))
			out = append(binary.LittleEndian.AppendUint32(append(out, pickleString), uint32(len(swapped))), swapped...)
		default:
			return nil, false
		}
		data = data[end:]
		if opcode == pickleStop {
			return out, len(data) == 0
		}
	}
	return nil, false
}
