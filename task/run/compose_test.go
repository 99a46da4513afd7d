package run

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/proc"
)

func TestComposeIsNamedOnlyWhereNothingNamesIt(t *testing.T) {
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		env   proc.Env
		named bool
	}{
		"no file":           {files: files{"composer.yaml": ""}},
		"above":             {files: files{"docker-compose.yml": ""}, named: true},
		"a variant":         {files: files{"sub/compose.test.yaml": ""}, named: true},
		"a subdirectory":    {files: files{"deploy/compose.yaml": ""}, named: true},
		"by its variable":   {files: files{"sub/stack.yml": ""}, env: proc.Env{"COMPOSE_FILE=stack.yml"}, named: true},
		"a network's name":  {files: files{"compose.yaml": "networks:\n  a:\n    name: x"}, named: true},
		"a comment":         {files: files{"compose.yaml": "", ".env": "# COMPOSE_PROJECT_NAME=x"}, named: true},
		"the file's name":   {files: files{"compose.yaml": "name: x"}},
		"an override's":     {files: files{"compose.yaml": "", "compose.override.yaml": `{"name": "x"}`}},
		"in .env":           {files: files{"compose.yaml": "", ".env": "A=1\nexport COMPOSE_PROJECT_NAME='x'"}},
		"in the variable":   {files: files{"compose.yaml": ""}, env: proc.Env{"COMPOSE_PROJECT_NAME=x"}},
		"an empty variable": {files: files{"compose.yaml": ""}, env: proc.Env{"COMPOSE_PROJECT_NAME="}, named: true},
	} {
		t.Run(name, func(t *testing.T) {
			tree := t.TempDir()
			for path, content := range c.files {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(tree, path)), 0o777))
				require.NoError(t, os.WriteFile(filepath.Join(tree, path), []byte(content), 0o666))
			}
			want := c.env.Get(composeVariable)
			if c.named {
				want = composeName(tree)
			}
			require.Equal(t, want, withComposeName(c.env, tree, filepath.Join(tree, "sub")).Get(composeVariable))
		})
	}
}
