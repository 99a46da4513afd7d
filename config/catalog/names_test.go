package catalog_test

import (
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"devtask/config/configtest"
)

func TestAWrittenTaskOutranksAGuessedOne(t *testing.T) {
	const script = `{"tasks": {"test": "x"}, "scripts": {"test": "x"}}`
	for _, tc := range []struct{ file, content string }{
		{"sub/mise.toml", "tasks.test = 'x'"},
		{"sub/mise.toml", "tasks.test = {hide = true}"},
		{"sub/mise.toml", "tasks.all = {alias = 'test'}"},
		{"sub/deno.json", script},
		{"sub/composer.json", script},
		{"sub/pyproject.toml", "[tool.pytest]\n[tool.poe.tasks]\ntest = 'x'"},
		{"sub/justfile", "[private]\ntest:"},
		{"sub/Taskfile.yml", "tasks: {'t*': x}"},
		{"sub/Makefile", "%: common-% ;\ncommon-test:"},
		{"mise.toml", "tasks.test = 'x'"},
		{"justfile", "[private]\ntest:\nother:"},
		{"package.json", script},
	} {
		p, err := configtest.LoadFrom(t, "sub", configtest.Files{"sub/go.mod": "", tc.file: tc.content})
		require.NoError(t, err)
		task, err := p.Called("test")
		require.NoError(t, err, tc)
		assert.Equal(t, path.Base(tc.file), path.Base(task.Source), tc)
		assert.NotContains(t, task.Body[0].Run, "go test", tc)
		assert.False(t, task.Tool.Guessed, tc)
		task, err = p.Called("go:test")
		require.NoError(t, err, tc)
		assert.Equal(t, "go.mod", task.Source, tc)
	}
}

func TestAFileThatCannotBeParsedRefusesTheNamesThatItMayHave(t *testing.T) {
	const json, toml = "{\n\"a\": 1,\n]", "a = 1\n\nb = = 2"
	for file, content := range map[string]string{
		"package.json": json, "deno.json": json, "composer.json": json, "mise.toml": toml, "pyproject.toml": toml,
		"Taskfile.yml": "tasks:\n  a: x\n  b: c: d", "sub/package.json": json,
	} {
		p, err := configtest.LoadFrom(t, "sub", configtest.TaskLines("mine: x", "test: {timeout: 1m}").
			And("go.mod", "").And("sub/keep", "").And(file, content))
		require.NoError(t, err, file)
		for _, name := range []string{"test", "other", "test:unit"} {
			_, err = p.Called(name)
			require.ErrorContains(t, err, "line 3", "%s with %s", name, file)
		}
		for _, name := range []string{"go:test", "mine"} {
			_, err = p.Called(name)
			require.NoError(t, err, "%s with %s", name, file)
		}
	}
	p, err := configtest.LoadFrom(t, ".", configtest.Files{
		"Makefile": "first:", "Taskfile.yml": "includes: {a: a.yml}", "a.yml": "a: b: c",
		"package.json": `{"scripts": {"last": "x"}}`,
	})
	require.NoError(t, err)
	_, err = p.Called("last")
	require.ErrorContains(t, err, "a.yml")
	for _, name := range []string{"first", "npm:last", "task:any"} {
		_, err = p.Called(name)
		assert.NoError(t, err, name)
	}
}

func TestAPartOfAProjectDoesNotEndTheSearch(t *testing.T) {
	const pytest, project = "[tool.pytest]", "project(p)"
	for name, tc := range map[string]struct {
		files  configtest.Files
		source string
	}{
		"below make":       {configtest.Files{"Makefile": "test:", "sub/pyproject.toml": pytest}, "Makefile"},
		"beside go":        {configtest.Files{"sub/go.mod": "", "sub/CMakeLists.txt": project}, "go.mod"},
		"below no tasks":   {configtest.Files{"package.json": "{}", "sub/pyproject.toml": pytest}, "pyproject.toml"},
		"settings of ruff": {configtest.Files{"CMakeLists.txt": project, "sub/pyproject.toml": ""}, "CMakeLists.txt"},
	} {
		p, err := configtest.LoadFrom(t, "sub", tc.files)
		require.NoError(t, err, name)
		task, err := p.Task("test")
		require.NoError(t, err, name)
		require.Equal(t, tc.source, task.Source, name)
	}
}
