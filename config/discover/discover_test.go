package discover

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// project writes files into a directory, below the top of a repository.
func project(t *testing.T, files map[string]string) (dir string) {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, "my [p]", name)
		asOnWindows := "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(asOnWindows), 0o600))
	}
	return filepath.Join(root, "my [p]")
}

func found(t *testing.T, files map[string]string, describe func(Task) string) ([]string, []string) {
	t.Helper()
	dir := project(t, files)
	tasks, warnings := Tasks(dir, filepath.Dir(dir))
	var described []string
	for _, task := range tasks {
		described = append(described, describe(task))
	}
	return described, warnings
}

func TestNamesAndDescriptions(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"all=Build it|test=Run: tests|lint=Run: tests|docs.html=|twice=|extra=Included": {
			"Makefile": "A := b:c\nB ::= x\nURL = http://x\nexport C = d:e\n" +
				"# Build it\n.PHONY: all docs.html\nall: main.o\n\tnot: a target\n" +
				"test lint: \\\n all ## Run: tests\ntest: X = 1\n" +
				"%.o: %.c\nmain.o:\n$(BIN): x\n_hidden:\ndocs.html:\ndefine T\nfake:\nendef\n" +
				"ifeq ($(A),b:c)\ntwice::\nendif\ntwice::\n-include mk/*.mk absent.mk Makefile\n",
			"mk/a.mk": "extra: ## Included\n",
		},
		"build=Build it|test=From doc|imported=|db::reset=": {
			"justfile": "set shell := ['a:b']\nv := '''\nfake:\n'''\nalias b := build\n" +
				"# Build it\n[group('x')]\n@build url='http://x' *rest: dep\n  not: one\n" +
				"[doc('From doc')]\ntest:\n[windows]\ntest:\n[private]\nsecret:\n_hidden:\n" +
				"import 'more.just'\nimport? 'absent.just'\nmod db\n",
			"more.just": "imported:\n", "db/mod.just": "reset:\n",
		},
		"build=Build it|short=|docs:serve=Serve": {
			"Taskfile.yml": "includes: {docs: ./docs, gone: {taskfile: x, optional: true}}\n" +
				"tasks:\n  build: {desc: Build it}\n  short: echo\n  in: {internal: true}\n  w-*: x\n",
			"docs/Taskfile.yml": "tasks: {serve: {summary: Serve}}",
		},
		"test=jest|build=tsc|prettier=p": {
			"package.json": `{"scripts": {"test": "jest", "pretest": "x", "//": ["note"],
				"build": "tsc", "prettier": "p", "--x": "y"}}`,
		},
	} {
		got, warnings := found(t, files, func(task Task) string { return task.Name + "=" + task.Desc })
		require.Empty(t, warnings)
		require.Equal(t, want, strings.Join(got, "|"))
	}
}

func TestThePackageManagerFollowsTheLockfile(t *testing.T) {
	for lockfile, want := range map[string]string{
		"none":              `npm run 'a;b' -- "$@"`,
		"yarn.lock":         `yarn run 'a;b' "$@"`,
		"bun.lock":          `bun run 'a;b' "$@"`,
		"../pnpm-lock.yaml": `pnpm run 'a;b' "$@"`,
	} {
		files := map[string]string{"package.json": `{"scripts": {"a;b": "x"}}`, lockfile: ""}
		got, _ := found(t, files, func(task Task) string { return task.Command })
		require.Equal(t, []string{want}, got)
	}
}

func TestABrokenFileCostsNoTaskThatOutranksIt(t *testing.T) {
	files := map[string]string{"package.json": "{", "Taskfile.yml": "[", "Makefile": "ok:"}
	got, warnings := found(t, files, func(task Task) string { return task.Name })
	require.Equal(t, []string{"ok"}, got)
	require.Len(t, warnings, 2)
}
