package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"devtask/internal/proc"
)

// ExportPaths writes files from the index below dir, as a checkout would write them
// into the work tree.
func (r Repo) ExportPaths(ctx context.Context, dir string, paths []string) error {
	return r.feedIndex(ctx, paths, "checkout-index", "--prefix="+dir+"/", "-z", "--stdin")
}

// MergeFiles writes to out the file ours with the change from base to theirs. It
// reads the bytes as they are: no filter or driver has a say. Binary files conflict.
func (r Repo) MergeFiles(ctx context.Context, out, base, ours, theirs string) (clean bool, err error) {
	f, err := os.OpenFile(out, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return false, err
	}
	_, err = r.run(ctx, call{args: []string{"merge-file", "-p", "-q", "--", ours, base, theirs}, sink: f})
	closeErr := f.Close()
	if failure, ok := errors.AsType[*Error](err); ok && failure.Status == proc.Fail {
		return false, closeErr
	}
	err = errors.Join(err, closeErr)
	return err == nil, err
}

// IsBlob reports whether a plain file has exactly the bytes of a blob.
func IsBlob(file, object string) bool {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return false
	}
	sum := sha1.New()
	if len(object) == hex.EncodedLen(sha256.Size) {
		sum = sha256.New()
	}
	_, _ = fmt.Fprintf(sum, "blob %d\x00", info.Size())
	_, err = io.CopyN(sum, f, info.Size())
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == object
}

// MayMention is false only if no text file of a tree, submodules apart, has a word.
func (r Repo) MayMention(ctx context.Context, tree Tree, word string) bool {
	return !saidNo(r.do(ctx, "grep", "-q", "-I", "-F", "-e", word, string(tree), "--"))
}
