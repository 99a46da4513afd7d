package discover

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"devtask/internal/text"
)

// fuzzFile checks that whatever a file holds, each of its tasks hands the tool
// its name as one word that is no option, and is described in one line.
func fuzzFile(f *testing.F, file, tool string, seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		if strings.Contains(content, "..") || strings.ContainsAny(content, "/~") {
			t.Skip("an include could leave the test's folder")
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600))
		tasks, _ := Tasks(dir, dir)
		for _, task := range tasks {
			words, err := text.Split(task.Command)
			require.NoError(t, err)
			require.Equal(t, []string{tool, task.Name}, words[:2])
			require.NotEqual(t, byte('-'), task.Name[0])
			require.NotContains(t, task.Desc, "\n")
			require.LessOrEqual(t, len(task.Desc), maxDesc)
			require.True(t, utf8.ValidString(task.Desc))
		}
	})
}

func FuzzMakefile(f *testing.F) {
	fuzzFile(f, "Makefile", "make",
		"# Build\n.PHONY: a.b\na.b it's: \\\n c ## All\n\tx: y\n",
		"define A\nb:\nendef\nC := d:e\n-x;y::\ninclude Makefile *\n",
		"T = $1-$(word 2,a b):\nifeq ($(shell x),)\n$(foreach v,${S:a=b} c,$(eval $(call T,$v)))\nelse\nendif\n",
	)
}

func FuzzJustfile(f *testing.F) {
	fuzzFile(f, "justfile", "just",
		"# Build\n[doc('x')]\n@build a='b:c' *d: e\n  echo\n",
		"v := '''\nfake:\n'''\n[private]\na:\nimport 'justfile'\nmod b 'justfile'\n",
	)
}

func FuzzTaskfile(f *testing.F) {
	fuzzFile(f, "Taskfile.yml", "task",
		"tasks: {a b: {desc: \"x\\ny\"}, -c: x, $(d): {summary: e}, f: {internal: true}}",
		"x: &x {desc: d}\ntasks: {a: {<<: [*x]}}\nincludes: {b: ., c: {taskfile: x, flatten: true}}",
	)
}
