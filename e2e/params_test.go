package e2e

import (
	"strings"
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

func TestParametersArriveAsTextAndAreRepeated(t *testing.T) {
	w := newWorld(t, deployConfig)
	w.Write(w.Path("broken"), "")
	const want = "qa $(touch x)' arg build 0"
	require.Equal(t, want, w.devtask(1, "deploy", "tag=$(touch x)'", "--", "arg").printed())

	w.config(strings.Replace(deployConfig, "default: qa", "default: prod", 1))
	require.Equal(t, want, w.devtask(1, "retry").printed())
	w.Sh(w.Dir, "rm broken")
	require.Equal(t, want, w.devtask(0, "resume").printed())
	require.Equal(t, []string{"env=qa", "tag=$(touch x)'"}, w.devtask(0, "show", "--json").record().Call.Params)
}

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

func TestParametersAreShownAndCompleted(t *testing.T) {
	w := newWorld(t, deployConfig)
	w.devtask(0, "list").says("[env=qa|prod] tag=TAG")
	w.devtask(0, "list", "--json").says(`{"name":"tag","required":true}`)
	w.devtask(0, "help", "deploy").
		says("devtask deploy [env=qa|prod] tag=TAG", "Where to (one of qa, prod; default: qa)")
	w.devtask(0, "__complete", "deploy", "t").says("tag=", "ShellCompDirectiveNoSpace")
	w.devtask(0, "__complete", "deploy", "env=p").says("env=prod")
}
