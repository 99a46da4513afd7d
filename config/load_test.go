package config

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkLoadingAThousandTasksOfAHundredFolders(b *testing.B) {
	root := b.TempDir()
	main := "include:\n"
	for folder := range 100 {
		name, content := fmt.Sprint("p", folder), "tasks:\n  t0: 'true'\n"
		for task := 1; task < 10; task++ {
			content += fmt.Sprintf("  t%d:\n    {desc: A task, deps: [t0], params: {a: b}, run: 'true'}\n", task)
		}
		main += fmt.Sprintf("  %s: %[1]s\n", name)
		require.NoError(b, os.Mkdir(filepath.Join(root, name), 0o700))
		require.NoError(b, os.WriteFile(filepath.Join(root, name, FileName), []byte(content), 0o600))
	}
	require.NoError(b, os.WriteFile(filepath.Join(root, FileName), []byte(main), 0o600))
	for b.Loop() {
		p, err := Load(Search{Dir: root, Root: root})
		require.NoError(b, err)
		require.Len(b, p.Tasks, 1000)
	}
}
