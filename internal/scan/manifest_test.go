package scan

import (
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

// The target is below the checksum, which would stop nearly every input.
func FuzzDecode(f *testing.F) {
	whole := smallManifest().encode(nil)
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Add([]byte{})
	f.Add(slices.Repeat([]byte{0xff}, nodeSize))
	f.Add(binary.LittleEndian.AppendUint64(make([]byte, nodeSize-8), 1<<60))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Node
		rest, ok := first.decode(data)
		if !ok {
			return
		}
		encoded := first.encode(nil)
		require.Len(t, encoded, len(data)-len(rest))
		_, ok = second.decode(encoded)
		require.True(t, ok)
		require.Equal(t, first, second)
	})
}
