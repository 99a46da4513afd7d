package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFoundTaskIsCalledAsItsToolAllows(t *testing.T) {
	needs(t, "make", "just", "task")
	w := newWorld(t, "")
	w.write("Makefile", "X := $(shell touch $$SANDBOX/evaluated)\ninclude $(CURDIR)/more.mk\n")
	w.write("more.mk", "$(addprefix say-,a b):\n\t@echo '$@ $(V)'\nout/app $(CURDIR)/tool:\n\t@echo $(@F)\n")
	w.write("justfile", "mod db\nalias r := db::reset\n")
	w.write("db.just", "url := 'none'\nreset:\n  @echo '{{url}}'\n")
	w.write("Taskfile.yml", "version: '3'\ntasks:\n  default: exit 0\n  'start:*': echo '{{index .MATCH 0}} {{.V}}'\n")
	w.devtask(0, "list").says("say-b")
	w.devtask(2, "out/ap")
	w.devtask(2, "task:V=1")
	require.NoFileExists(t, w.Path("evaluated"))
	for call, want := range map[string]string{
		"say-a|V=x; y": "say-a x; y\n", "out/app": "app\n", w.checkout + "/tool": "tool\n",
		"r|url=$(x) y": "$(x) y\n", "start:web|V=*": "web *\n",
	} {
		require.Equal(t, want, w.devtask(0, strings.Split(call, "|")...).stdout.String())
	}
	w.devtask(0, "start:web", "--", "V=1").says("devtask start:web V=1")
}

func TestMiseTrustsAWorktreeOnlyIfItTrustsTheCheckout(t *testing.T) {
	if _, err := exec.LookPath("mise"); err != nil {
		t.Skip("mise is not installed")
	}
	w := newWorld(t, "")
	// Without paranoid, a newer mise trusts whatever it is asked to run.
	w.setenv("MISE_OFFLINE=1", "MISE_PARANOID=1")
	w.write("mise.toml", "env.A = 'a'\ntasks.t = 'echo ran $A $B'\n")
	w.devtask(1, "t").says("not trusted")
	w.sh("mise trust")
	w.devtask(0, "t", "B=b").says("ran a b")
}
