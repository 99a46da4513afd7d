package remote

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/text"
)

// ArchiveItem is a file or a directory to send, and its name in the archive.
type ArchiveItem struct{ Name, Path string }

// Archive writes the items as a tar archive of files, directories and symlinks. It skips an item that does not exist.
func Archive(w io.Writer, items []ArchiveItem) error {
	if len(items) == 0 {
		return nil
	}
	archive := tar.NewWriter(w)
	for _, p := range items {
		if !disk.Exists(p.Path) {
			continue
		}
		err := filepath.WalkDir(p.Path, func(file string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return addFile(archive, p.Name+file[len(p.Path):], file, entry)
		})
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func addFile(archive *tar.Writer, name, file string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(file); err != nil {
			return err
		}
	case info.Mode().IsRegular():
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
	default:
		return nil
	}
	if err = archive.WriteHeader(header); err != nil || header.Typeflag != tar.TypeReg {
		return err
	}
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.CopyN(archive, content, header.Size)
	return err
}

// Extractor unpacks an archive that it does not trust.
type Extractor struct {
	// Allow reports whether an entry may be written. Its name is clean and local.
	Allow func(name string, isLink bool) bool
	// Sync fsyncs each file.
	Sync bool
}

// Extract writes an archive into dir, never outside it or through a symlink. It returns the files and
// symlinks that it wrote, and those that it refused.
func (in Extractor) Extract(from io.Reader, dir string) (written, refused []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	for archive := tar.NewReader(from); ; {
		header, nextErr := archive.Next()
		if errors.Is(nextErr, io.EOF) {
			return written, refused, nil
		} else if nextErr != nil {
			return written, refused, nextErr
		}
		name, isLink := path.Clean(header.Name), header.Typeflag == tar.TypeSymlink
		isKnown := isLink || header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeDir
		if !isKnown || !filepath.IsLocal(name) || leadsThroughLink(dir, name, header) || !in.Allow(name, isLink) {
			if header.Typeflag != tar.TypeDir {
				refused = append(refused, text.Safe(header.Name))
			}
			continue
		}
		if header.Typeflag == tar.TypeDir {
			err = root.MkdirAll(name, 0o777)
		} else {
			written = append(written, name)
			err = in.write(root, name, header, archive)
		}
		if err != nil {
			return written, refused, fmt.Errorf("cannot write %s: %w", text.Safe(name), err)
		}
	}
}

// leadsThroughLink checks the disk and not the archive: an earlier attempt may have left a symlink, and the
// file system may ignore case.
func leadsThroughLink(dir, name string, header *tar.Header) bool {
	if header.Typeflag != tar.TypeDir {
		name = path.Dir(name)
	}
	_, found := disk.SymlinkOnWay(dir, name)
	return found
}

func (in Extractor) write(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	_ = root.Remove(name) // left by an earlier attempt
	if header.Typeflag == tar.TypeSymlink {
		return root.Symlink(header.Linkname, name)
	}
	file, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, fs.FileMode(header.Mode).Perm()|0o600)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil && in.Sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close(), root.Chtimes(name, header.ModTime, header.ModTime))
}
