package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const deployConfig = `
tasks:
  build: echo "build $#" >> steps.txt
  deploy:
    deps: [build]
    params:
      env: {default: qa, choices: [qa, prod], desc: Where to}
      tag: {required: true}
    run: echo "$env $tag $*"; cat steps.txt; test ! -e "$SANDBOX/broken"
`

func TestAWrongCallIsRefusedBeforeAnythingIsFetched(t *testing.T) {
	w := newWorld(t, deployConfig+"  greet: echo \"$@\"\n  a=b: echo whole\n")
	w.upstream("touch new")
	before := w.sh("git rev-parse origin/main")
	w.devtask(2, "deploy").says("needs tag=TAG")
	w.devtask(2, "deploy", "tga=1").says(`Did you mean "tag"?`)
	w.devtask(2, "deploy", "tag=1", "env=prd").says(`Did you mean "prod"?`)
	w.devtask(2, "deploy", "tag=1", "tag=2").says("given twice")
	w.devtask(2, "deploy", "prod").says("devtask deploy env=prod")
	w.devtask(2, "greet", "bob", "b c").says("devtask greet -- bob 'b c'")
	w.devtask(2, "greet", "x=1").says(`no parameter "x"`)
	w.devtask(2, "x=1").says("name the task")
	require.Equal(t, before, w.sh("git rev-parse origin/main"))
	require.Empty(t, w.devtask(0, "runs", "--json").records())
	require.Equal(t, "whole", w.devtask(0, "a=b").printed())
}
