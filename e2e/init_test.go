package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInitFitsTheProject(t *testing.T) {
	w := newWorld(t, "")
	w.write("package.json", `{"scripts": {"test": "echo: \"x\"", "build": "tsc"}}`)
	w.write("packages/ui/package.json", `{"scripts": {"test": "jest"}}`)
	w.editing("init")
	require.Contains(t, w.read("devtask.yaml"), "from: work")
	w.sh("git add -A; git commit -qm node; git push -q; touch packages/ui/x")
	w.devtask(0, "verify", "--dry-run").
		says("test:1 (in packages/ui): npm run test", "compile: npm run build", "startup waived")

	w.sh("rm devtask.yaml; printf 'build:\\ntest:\\n' > Makefile")
	w.editing("init")
	w.devtask(0, "verify", "--dry-run").says("compile: make build", "test: make test")

	require.NoError(t, os.Rename(filepath.Join(w.checkout, "devtask.yaml"), filepath.Join(w.checkout, "devtask.yml")))
	w.devtask(2, "init").says("already exists")
}

func TestInitChangesNoCommand(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "test fmt:\n\t@echo root $$SECRET\n")
	w.write("p/Makefile", "test:\n\t@echo nearest\n")
	w.sh("echo SECRET=loaded > .env; rm -f devtask.yaml")
	ask := func() []string {
		return []string{
			w.devtask(0, "-C", "p", "test").printed(), w.devtask(0, "retry").printed(),
			w.devtask(0, "-C", "p", "fmt").printed(), w.devtask(0, "test").printed(),
		}
	}
	want := []string{"nearest", "nearest", "root", "root"}
	require.Equal(t, want, ask())
	w.editing("init")
	require.Equal(t, want, ask())
}

func TestInitsPolicyForGoTestsWhatAChangeReaches(t *testing.T) {
	w := newWorld(t, "")
	w.useGo()
	w.upstream(`printf 'module m\ngo 1.21\n' > go.mod; mkdir low high apart
		for p in low high apart; do printf 'package %s\n' $p > $p/$p.go; done; echo 'import _ "m/low"' >> high/high.go`)
	w.sh("git stash -qu; git pull -q")
	w.editing("init")
	w.sh("git add -A; git commit -qm config; git push -q; echo '// changed' >> low/low.go")
	tested := w.run(0, "verify").Stages[1].Stdout
	require.Equal(t, []string{"m/high", "m/low"}, regexp.MustCompile(`m/\w+`).FindAllString(tested, -1))
}
