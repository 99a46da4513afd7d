package git

import (
	"context"
	"encoding/binary"
	"io"
	"os"

	"devtask/internal/disk"
)

// PackSpec says which objects go into a pack: all that Wanted reach, and Had do not.
type PackSpec struct {
	Wanted, Had []string
	// Roots are commits whose parents stay behind.
	Roots []Commit
}

// Pack writes a thin pack, which only a repository with the objects in Had can read.
func (r Repo) Pack(ctx context.Context, w io.Writer, s PackSpec) error {
	var shallow []string
	for _, root := range s.Roots {
		shallow = append(shallow, "--shallow "+string(root))
	}
	_, err := r.run(ctx, call{
		args:  []string{"pack-objects", "-q", "--revs", "--thin", "--delta-base-offset", "--stdout"},
		input: joinLines(append(shallow, revisions(s.Wanted, s.Had...)...)), sink: w,
	})
	return err
}

// Unpack adds the objects of a pack. With check it refuses a malformed object, such as a tree with a .git in
// it, and one that refers to a missing object.
func (r Repo) Unpack(ctx context.Context, pack *os.File, check bool) error {
	var header [12]byte
	if _, err := pack.ReadAt(header[:], 0); err != nil {
		return err
	}
	// As in a fetch, a few objects get a file each, so that packs do not pile up.
	const few = 100
	args := []string{"unpack-objects", "-q"}
	switch count := binary.BigEndian.Uint32(header[8:]); {
	case count == 0:
		return nil
	case count >= few:
		args = []string{"index-pack", "--stdin", "--fix-thin"}
	}
	if check {
		args = append(args, "--strict")
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := r.run(ctx, call{args: args, stdin: pack})
	return err
}

// PackFile is Pack to a file.
func (r Repo) PackFile(ctx context.Context, file string, s PackSpec) error {
	return disk.WriteDurably(file, func(w io.Writer) error { return r.Pack(ctx, w, s) })
}

// UnpackFile is Unpack for a path, with no check.
func (r Repo) UnpackFile(ctx context.Context, file string) error {
	pack, err := os.Open(file)
	if err != nil {
		return err
	}
	defer pack.Close()
	return r.Unpack(ctx, pack, false)
}
