package scan

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func smallManifest() *Node {
	root := new(Node)
	root.Insert("src/deep/a.go", false)
	root.Insert("empty", true)
	return root
}

func TestAManifestIsReadBackOrCalledDamaged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "manifest")
	require.NoError(t, smallManifest().Save(path))
	loaded, err := Load(path)
	require.NoError(t, err)
	require.Equal(t, smallManifest(), loaded)

	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	flipped := slices.Clone(whole)
	flipped[0] ^= 1
	half := slices.Clone(whole[:len(whole)/2])
	for name, data := range map[string][]byte{
		"empty":                     nil,
		"cut short":                 half,
		"one bit flipped":           flipped,
		"cut short, with a new sum": binary.LittleEndian.AppendUint32(half, crc32.ChecksumIEEE(half)),
	} {
		require.NoError(t, os.WriteFile(path, data, 0o600))
		_, err = Load(path)
		require.ErrorIs(t, err, errDamaged, name)
	}
}

func FuzzDecode(f *testing.F) {
	var whole bytes.Buffer
	require.NoError(f, smallManifest().Encode(&whole))
	nodes := whole.Bytes()[:whole.Len()-crc32.Size]
	f.Add(nodes)
	f.Add(nodes[:len(nodes)-1])
	f.Add([]byte{})
	f.Add(slices.Repeat([]byte{0xff}, nodeSize))
	f.Add(binary.LittleEndian.AppendUint64(make([]byte, nodeSize-8), 1<<60))
	f.Fuzz(func(t *testing.T, data []byte) {
		// A wrong checksum would stop nearly every input.
		data = binary.LittleEndian.AppendUint32(slices.Clone(data), crc32.ChecksumIEEE(data))
		first, err := Decode(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		var encoded bytes.Buffer
		require.NoError(t, first.Encode(&encoded))
		require.Equal(t, len(data), encoded.Len())
		second, err := Decode(&encoded, int64(len(data)))
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
}
