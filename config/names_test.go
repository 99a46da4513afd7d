package config

import (
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
		p, err := loadFrom(t, "sub", files{"sub/go.mod": "", tc.file: tc.content})
		require.NoError(t, err)
		task, err := p.Called("test")
		require.NoError(t, err, tc)
		assert.Equal(t, path.Base(tc.file), path.Base(task.Source), tc)
		assert.NotContains(t, task.stages[0].Run, "go test", tc)
		assert.False(t, task.tool.Guessed, tc)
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
		p, err := loadFrom(t, "sub", tasks("mine: x", "test: {timeout: 1m}").
			and("go.mod", "").and("sub/keep", "").and(file, content))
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
	p, err := loadFrom(t, ".", files{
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
