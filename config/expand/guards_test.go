package expand_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/config/configtest"
	"devtask/config/expand"
	"devtask/config/settings"
)

func checkCall(t *testing.T, content, name string, flags map[string]string) error {
	t.Helper()
	p, err := configtest.LoadYAML(t, content)
	require.NoError(t, err, "a lost guard refuses the call, and not the file")
	task, err := p.Task(name)
	require.NoError(t, err)
	bound, err := expand.Describe(p.Project, task)
	stages := bound.Stages
	require.NoError(t, err)
	o, err := settings.OfCall(flags, nil, "/")
	require.NoError(t, err)
	jail := settings.For(p.Project, task, o).Jail
	inForce := config.Guards{Jail: jail, Allow: task.Allow, Scope: task.Scope, Repo: task.Repo, Inputs: task.Inputs}
	return expand.CheckGuards(p.Project, task, stages, o, inForce)
}

func TestAnIncludedTaskKeepsItsGuards(t *testing.T) {
	const file = `%s
aliases: {short: inner}
tasks:
  inner: {run: x, %s}
  middle: {jail: false, stages: [y, {task: short}]}
  outer: {stages: [{task: middle}], %s}`
	for _, tc := range []struct{ top, inner, outer, flag, lost string }{
		{inner: "jail: true", lost: "jail"},
		{inner: "jail: true", outer: "jail: true"},
		{inner: "jail: true", flag: "true"},
		{inner: "jail: true", flag: "false"},
		{top: "jail: true", outer: "jail: false", lost: "jail"},
		{top: "jail: {allow: /a}", inner: "jail: true"},
		{outer: "jail: {allow: /a}", flag: "true"},
		{inner: "jail: {allow: /a}", outer: "jail: {allow: /a/b}"},
		{inner: "jail: {allow: /a}", outer: "jail: {allow: /ab}", lost: "jail"},
		{inner: "jail: {allow: }", outer: "jail: {allow: /a}", lost: "jail"},
		{inner: "scope: a", lost: "scope"},
		{inner: "scope: [a, b]", outer: "scope: ['a/*.go', b/c]"},
		{inner: "scope: 'a/**'", outer: "scope: 'a/{b,c}'"},
		{inner: "scope: '**/*.go'", outer: "scope: ['a/*.go', b.go]"},
		{inner: "scope: a", outer: "scope: 'a*'", lost: "scope"},
		{inner: "scope: 'a/?'", outer: "scope: 'a/*'", lost: "scope"},
		{inner: "scope: a", outer: "scope: [a, b]", lost: "scope"},
		{inner: "repo: ../p, inputs: []", lost: "repo"},
		{inner: "repo: ../p, inputs: []", outer: "repo: ../q", lost: "repo"},
		{inner: "repo: ../p, inputs: []", outer: "repo: ../p/"},
		{inner: "inputs: {path: s, sha256: a}", lost: "inputs"},
		{inner: "inputs: {path: s, sha256: a}", outer: "inputs: {path: s, sha256: b}", lost: "inputs"},
		{inner: "inputs: {path: s, sha256: a}", outer: "inputs: [u, {path: ./s, sha256: A}]"},
	} {
		content, flags := fmt.Sprintf(file, tc.top, tc.inner, tc.outer), map[string]string{}
		if tc.flag != "" {
			flags["jail"] = tc.flag
		}
		require.NoError(t, checkCall(t, content, "inner", flags), content)
		err := checkCall(t, content, "outer", flags)
		if tc.lost == "" {
			require.NoError(t, err, content)
		} else {
			require.ErrorContains(t, err, `devtask.yaml:5:37: task "inner" would lose its `+tc.lost, content)
		}
	}
}

func TestATaskInTheMiddleKeepsItsGuards(t *testing.T) {
	err := checkCall(t, "tasks: {a: [{task: b}], b: {scope: s, run: [{task: c}]}, c: x}", "a", nil)
	require.ErrorContains(t, err, `task "b" would lose its scope`)
}

func TestAJailWithNoValueIsNotOff(t *testing.T) {
	for content, isRefused := range map[string]bool{
		"tasks: {t: {run: x, jail: }}":                 true,
		"jail:\ntasks: {t: x}":                         true,
		"tasks: {t: [{task: u}], u: {run: x, jail: }}": true,
		"tasks: {t: x, u: {run: x, jail: }}":           false,
		"jail:\ntasks: {t: {run: x, jail: false}}":     false,
		"jail: true\ntasks: {t: {run: x, jail: }}":     false,
	} {
		err := checkCall(t, content, "t", nil)
		if isRefused {
			require.ErrorContains(t, err, "jail has no value", content)
		} else {
			require.NoError(t, err, content)
		}
	}
}
