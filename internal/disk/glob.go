package disk

import (
	"cmp"
	"context"
	"io/fs"
	"os"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob visits the paths below root that a pattern matches. No wildcard follows a symlink.
func Glob(ctx context.Context, root, pattern string, visit func(match string)) error {
	files, _ := os.DirFS(root).(dirFS)
	err := doublestar.GlobWalk(cancellableFS{files, ctx.Err}, pattern, func(match string, _ fs.DirEntry) error {
		visit(match)
		return nil
	}, doublestar.WithNoFollow())
	return cmp.Or(context.Cause(ctx), err)
}

type dirFS interface {
	fs.StatFS
	fs.ReadDirFS
	fs.ReadLinkFS
}

type cancellableFS struct {
	dirFS
	err func() error
}

func (c cancellableFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := c.err(); err != nil {
		return nil, err
	}
	return c.dirFS.ReadDir(name)
}
