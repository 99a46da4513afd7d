package discover

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"devtask/internal/disk"
)

// folder knows which names a folder lacks, so that one with no source costs one read.
type folder struct {
	dir string
	// names are in lower case, for disks that ignore it. They are nil for a large folder.
	names map[string]bool
}

func listFolder(dir string) folder {
	const most = 256
	f := folder{dir: dir}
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

func (f folder) hasAny(counts func(source) bool) bool {
	return slices.ContainsFunc(sources(), func(s source) bool { return counts(s) && f.first(s.files) != "" })
}

// first is the first of these paths that the folder has.
func (f folder) first(paths []string) string {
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

func (f folder) firstEndingIn(ending string) string {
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
	if name := (folder{dir: dir}).first(names); name != "" {
		return filepath.Join(dir, name)
	}
	return ""
}

func isFolder(path string) bool { return disk.IsDir(path + "/.") }
