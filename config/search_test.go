package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPartOfAProjectDoesNotEndTheSearch(t *testing.T) {
	const pytest, project = "[tool.pytest]", "project(p)"
	for name, tc := range map[string]struct {
		files  map[string]string
		source string
	}{
		"below make":       {map[string]string{"Makefile": "test:", "sub/pyproject.toml": pytest}, "Makefile"},
		"beside go":        {map[string]string{"sub/go.mod": "", "sub/CMakeLists.txt": project}, "go.mod"},
		"below no tasks":   {map[string]string{"package.json": "{}", "sub/pyproject.toml": pytest}, "pyproject.toml"},
		"settings of ruff": {map[string]string{"CMakeLists.txt": project, "sub/pyproject.toml": ""}, "CMakeLists.txt"},
	} {
		root := t.TempDir()
		sub := filepath.Join(root, "sub")
		require.NoError(t, os.Mkdir(sub, 0o777))
		for file, content := range tc.files {
			require.NoError(t, os.WriteFile(filepath.Join(root, file), []byte(content), 0o666))
		}
		p, err := Load(Search{Dir: sub, Root: root})
		require.NoError(t, err, name)
		task, err := p.Task("test")
		require.NoError(t, err, name)
		require.Equal(t, tc.source, task.Source, name)
	}
}
