package scan

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWhatBreaksASeal(t *testing.T) {
	written := time.Unix(1_000_000_000, 0)
	// backdated writes a file as if that had been done before the seal.
	backdated := func(path, content string) error {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
		return os.Chtimes(path, written, written)
	}
	write := func(path string) error { return os.WriteFile(path, []byte("new"), 0o600) }
	for name, c := range map[string]struct {
		do    func(file string) error
		holds bool
	}{
		"nothing":          {func(string) error { return nil }, true},
		"a file is added":  {func(file string) error { return write(file + ".scratch") }, true},
		"a link elsewhere": {func(file string) error { return os.Link(file, filepath.Join(t.TempDir(), "l")) }, true},
		"written":          {write, false},
		"deleted":          {os.Remove, false},
		"renamed":          {func(file string) error { return os.Rename(file, file+"2") }, false},
		"another mode":     {func(file string) error { return os.Chmod(file, 0o700) }, false},
		"another size":     {func(file string) error { return backdated(file, "longer") }, false},
		"replaced by a lookalike": {func(file string) error {
			if err := backdated(file+"2", "new"); err != nil {
				return err
			}
			return os.Rename(file+"2", file)
		}, false},
	} {
		root := t.TempDir()
		file := filepath.Join(root, "cache", "deep", "file")
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		require.NoError(t, backdated(file, "old"))
		entries, err := Below(t.Context(), root, []string{"cache"})
		require.NoError(t, err)
		seal := SealOf(entries, Moment(written.Add(time.Hour).UnixNano()))

		require.NoError(t, c.do(file), name)
		require.Equal(t, c.holds, seal.Intact(t.Context(), root, []string{"cache"}), name)
	}
}

func TestTheZeroSealHoldsNothing(t *testing.T) {
	require.False(t, Seal{}.Intact(t.Context(), t.TempDir(), nil))
}
