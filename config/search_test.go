package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPartOfAProjectDoesNotEndTheSearch(t *testing.T) {
	const pytest, project = "[tool.pytest]", "project(p)"
	for name, tc := range map[string]struct {
		files  files
		source string
	}{
		"below make":       {files{"Makefile": "test:", "sub/pyproject.toml": pytest}, "Makefile"},
		"beside go":        {files{"sub/go.mod": "", "sub/CMakeLists.txt": project}, "go.mod"},
		"below no tasks":   {files{"package.json": "{}", "sub/pyproject.toml": pytest}, "pyproject.toml"},
		"settings of ruff": {files{"CMakeLists.txt": project, "sub/pyproject.toml": ""}, "CMakeLists.txt"},
	} {
		p, err := loadFrom(t, "sub", tc.files)
		require.NoError(t, err, name)
		task, err := p.Task("test")
		require.NoError(t, err, name)
		require.Equal(t, tc.source, task.Source, name)
	}
}
