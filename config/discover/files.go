package discover

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"devtask/internal/disk"
	"devtask/internal/text"
)

// These bound what one tool's file and all that it includes may come to.
const (
	maxFileSize  = 4 << 20
	maxTotalSize = 8 << 20
	maxFiles     = 1000
	maxTasks     = 100_000
)

// budget is what has been spent on one tool's files.
type budget struct {
	files, size, tasks int
}

// read reads a file, which is empty once the budget is spent.
func (b *budget) read(path string) (string, error) {
	b.files++
	if b.err() != nil {
		return "", nil //nolint:nilerr // the reader reports the limit once, at its end
	}
	source, err := readText(path)
	if !b.spend(len(source)) {
		return "", err
	}
	return source, err
}

// spend counts bytes that were read or made, and reports whether they fit.
func (b *budget) spend(size int) bool {
	b.size += size
	return b.size <= maxTotalSize
}

// admit counts a task, and reports whether it fits.
func (b *budget) admit(name string) bool {
	b.tasks++
	return b.spend(len(name)) && b.tasks <= maxTasks
}

// err says which limit was passed, if any.
func (b *budget) err() error {
	const advice = "; declare those that you need in devtask.yaml"
	switch {
	case b.files > maxFiles:
		return fmt.Errorf("it includes more than %d files"+advice, maxFiles)
	case b.size > maxTotalSize:
		return fmt.Errorf("with what it includes it comes to more than %d MiB"+advice, maxTotalSize>>20)
	case b.tasks > maxTasks:
		return fmt.Errorf("it has more than %d tasks"+advice, maxTasks)
	}
	return nil
}

func readText(path string) (string, error) {
	data, err := disk.ReadRegular(path, maxFileSize)
	return text.Decode(data), err
}

// withHome expands the ~/ at the start of a path.
func withHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return os.Getenv("HOME") + "/" + rest
	}
	return path
}

// dirIndex lists a directory once, so that looking for many absent files costs one read.
type dirIndex struct {
	dir string
	// names are in lower case, for disks that ignore it. They are nil for a large directory.
	names map[string]bool
}

func indexDir(dir string) dirIndex {
	const most = 256
	f := dirIndex{dir: dir}
	opened, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return f
	}
	defer opened.Close()
	names, err := opened.Readdirnames(most)
	if len(names) < most && (err == nil || errors.Is(err, io.EOF)) {
		f.names = make(map[string]bool, len(names))
		for _, name := range names {
			f.names[strings.ToLower(name)] = true
		}
	}
	return f
}

func (f dirIndex) hasAny(counts func(source) bool) bool {
	return slices.ContainsFunc(sources(), func(s source) bool { return counts(s) && f.first(s.files) != "" })
}

// first is the first of these paths that the directory has.
func (f dirIndex) first(paths []string) string {
	for _, path := range paths {
		if ending, isGlob := strings.CutPrefix(path, "*"); isGlob {
			if name := f.firstEndingIn(ending); name != "" {
				return name
			}
			continue
		}
		top, _, _ := strings.Cut(path, "/")
		if (f.names == nil || f.names[strings.ToLower(top)]) && disk.Exists(filepath.Join(f.dir, path)) {
			return path
		}
	}
	return ""
}

func (f dirIndex) firstEndingIn(ending string) string {
	mayHave := f.names == nil
	for name := range f.names {
		mayHave = mayHave || strings.HasSuffix(name, ending)
	}
	if !mayHave {
		return ""
	}
	for _, entry := range disk.List(f.dir) {
		if strings.HasSuffix(entry.Name(), ending) {
			return entry.Name()
		}
	}
	return ""
}

// firstIn is the whole path of the first of these files that dir has.
func firstIn(dir string, names []string) string {
	if name := (dirIndex{dir: dir}).first(names); name != "" {
		return filepath.Join(dir, name)
	}
	return ""
}

func isDir(path string) bool { return disk.IsDir(path + "/.") }
