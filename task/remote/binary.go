package remote

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"fmt"
	"os"
	"sync"

	"devtask/internal/scan"
)

// buildName identifies this binary by its path, size and modification time.
func buildName() string {
	self, _ := os.Executable() // without it, none can be sent
	stat := scan.Lstat(self)
	return fmt.Sprintf("%.6x", sha1.Sum(fmt.Append(nil, self, stat.Size, stat.MTime)))
}

// ownPack is a git pack that holds this binary as a blob, with the blob's id.
type ownPack struct {
	id   string
	pack []byte
}

func packSelf() (ownPack, error) {
	self, err := os.Executable()
	if err != nil {
		return ownPack{}, err
	}
	content, err := os.ReadFile(self)
	if err != nil {
		return ownPack{}, err
	}
	// The header of a pack of version 2 with one object. Its type and size follow, seven bits a byte.
	const blob, more = 3 << 4, 0x80
	pack := bytes.NewBufferString("PACK\x00\x00\x00\x02\x00\x00\x00\x01")
	size := len(content)
	last := byte(blob | size&0x0f)
	for size >>= 4; size > 0; size >>= 7 {
		pack.WriteByte(last | more)
		last = byte(size & 0x7f)
	}
	pack.WriteByte(last)
	packer, _ := zlib.NewWriterLevel(pack, zlib.BestSpeed) // it fails only for an invalid level
	_, _ = packer.Write(content)
	_ = packer.Close()
	sum := sha1.Sum(pack.Bytes())
	id := sha1.New()
	_, _ = fmt.Fprintf(id, "blob %d\x00", len(content))
	_, _ = id.Write(content)
	return ownPack{fmt.Sprintf("%x", id.Sum(nil)), append(pack.Bytes(), sum[:]...)}, nil
}

// Binary returns the pack of this binary, which is made once for all connections.
type Binary func() (ownPack, error)

// OwnBinary returns a Binary that reads the file on first use.
func OwnBinary() Binary { return sync.OnceValues(packSelf) }
