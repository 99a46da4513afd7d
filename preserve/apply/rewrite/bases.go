package rewrite

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

const (
	// largestMerge bounds the files whose later edits can be merged.
	largestMerge = 16 << 20
	// basesName holds the new contents of the replaced files, end to end. They are the bases for merging later
	// edits. Few are ever needed, and a file for each would cost as much as the new files themselves.
	basesName = "bases"
)

// span is a part of the file of bases.
type span struct{ From, To int64 }

// baseWriter fills the file of bases. Close reports any write that failed.
type baseWriter struct {
	file *os.File
	out  *bufio.Writer
	size int64
}

func (w *writer) createBases() (*baseWriter, error) {
	file, err := os.OpenFile(filepath.Join(w.Dir, basesName), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	return &baseWriter{file: file, out: bufio.NewWriterSize(file, smallFile)}, err
}

func (b *baseWriter) Write(data []byte) (int, error) {
	b.size += int64(len(data))
	return b.out.Write(data)
}

func (b *baseWriter) Close() error { return errors.Join(b.out.Flush(), b.file.Close()) }

// add identifies a file, and keeps it if it can be merged.
func (b *baseWriter) add(path string) (Identity, *span, error) {
	from, isKept := b.size, false
	id, err := identify(path, func(data []byte) {
		_, _ = b.Write(data)
		isKept = true
	})
	if err == nil && !isKept && mergeable(path) {
		var file *os.File
		if file, err = os.Open(path); err == nil {
			defer file.Close()
			_, err = io.Copy(b, file)
			isKept = true
		}
	}
	if !isKept {
		return id, nil, err
	}
	return id, &span{from, b.size}, err
}

// mergeBase returns a file with what an entry wrote. It is of no use unless it is intact.
func (w *writer) mergeBase(i int) (path string, isIntact bool, err error) {
	e := w.Entries[i]
	path = filepath.Join(w.Dir, "after", strconv.Itoa(i)) // where older journals have it from the start
	if e.Base != nil {
		err = w.extractBase(*e.Base, path)
	}
	id, _ := identify(path, nil)
	return path, id.IsFile() && id.Content == e.New.Content, err
}

func (w *writer) extractBase(part span, to string) error {
	bases, err := os.Open(filepath.Join(w.Dir, basesName))
	if os.IsNotExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer bases.Close()
	data, err := io.ReadAll(io.NewSectionReader(bases, part.From, part.To-part.From))
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, data, 0o600))
}

func mergeable(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() <= largestMerge
}
