package file_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/config/configtest"
)

func TestAConfigAsPeopleSaveIt(t *testing.T) {
	const clean = `x-common: &common
  env: {GOOS: linux, Version: 1.10, on: yes, EMPTY: }
  timeout: 1h30m
tasks:
  Build.v2:café:
    <<: *common
    stages:
      - name: one
        timeout: 90
        run: |
          echo a
          echo b
`
	want := configtest.StagesOf(t, clean, "Build.v2:café")
	require.Equal(t, []config.Stage{{
		Name: "one", Run: "echo a\necho b", Timeout: new(90 * time.Second),
		Env: []string{"GOOS=linux", "Version=1.10", "on=yes", "EMPTY="},
	}}, want)
	for name, saved := range configtest.AsSaved(clean) {
		require.Equal(t, want, configtest.StagesOf(t, saved, "Build.v2:cafe\u0301"), name)
	}
}

func TestMistakesGetTheirLineAndColumn(t *testing.T) {
	bomb := "x-0: &a0 [aaaaaaaaaa]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	for content, want := range map[string]string{
		"tasks:\n  a: x\n\tb: y":                             `:3:1: this line is indented with a tab`,
		"tasks:\n  a: x\n  b: y\n  a: z":                     `:4:3: duplicate task "a" in tasks: it is also on line 2`,
		"tasks:\n  a: ' '":                                   `:2:6: the command is empty`,
		"tasks:\n  a:\n    run: |\n      # later":            `:3:10: the command is empty`,
		"tasks:\n  a:":                                       `:2:3: task "a" has no command`,
		"tasks:\n  a: {run: x, stages: [y]}":                 `:2:23: task "a" has both`,
		"tasks:\n  a: ! grep x":                              `:2:6: YAML reads a leading !`,
		"tasks:\n  a: x\n  b: x\n  c: echo a: b":             `:4:3: not valid YAML`,
		"tasks:\n  a:\n    run: x\n    desc: y\n   dir: z":   `:5:4: not valid YAML`,
		"tasks:\n  a:\n    - echo a: b":                      `put quotes around it`,
		"tasks: [a]":                                         `:1:8: expected lines`,
		"tasks:\n  a:\u00a0x":                                `:2:5: this is a no-break space`,
		"```yaml\ntasks: {}\n```":                            `:1:1: this is a Markdown fence`,
		"tasks: {a: {rnu: x}}":                               `Did you mean "run"?`,
		"task: {}":                                           `Did you mean "tasks"?`,
		"auto-commit: no":                                    `Did you mean "auto_commit"?`,
		"fresh: maybe":                                       `:1:8: fresh: "maybe" is not a boolean`,
		"jobs: abc":                                          `not a whole number`,
		"timeout: -5":                                        `not a duration`,
		"timeout: 0":                                         `write none`,
		"target: 'a:b'":                                      `not a branch name`,
		"workspace: {copy: [../x]}":                          `reaches outside`,
		"workspace: {cache: ['**']}":                         `keep every new file out`,
		"tasks: {a: {run: x, dir: /etc}}":                    `outside the worktree`,
		"tasks: {a: {run: x, scope: []}}":                    `scope is empty`,
		"tasks: {a: {run: x, kind: tests}}":                  `Did you mean "test"?`,
		"tasks: {a: [{name: s, run: x}, {name: s, run: y}]}": `duplicate stage "s"`,
		"tasks: {a: [{name: build, run: x}, {run: y, needs: [biuld]}]}": `Did you mean "build"?`,
		"tasks: {a: [{name: p, run: x, needs: q}, {name: q, run: y}]}":  `cycle: p → q → p`,
		"tasks: {a: [{task: b}], b: [{task: a}]}":                       `cycle: a → b → a`,
		"tasks: {a: [{run: x, ready: {}}]}":                             `ready needs`,
		"aliases: {t: tset}\ntasks: {test: x}":                          `:1:11: alias "t" stands for "tset"`,
		"verify: {fallback: {test: }}":                                  `the command is empty`,
		"tasks: {a: x}\n---\ntasks: {b: x}":                             `:3:1: a second YAML document`,
		"x-a: &a [*a]":                                                  `refer to themselves`,
		bomb:                                                            `expand to more than 1 MiB`,
		"#" + strings.Repeat("x", config.MaxFileSize):                   `larger than 1 MiB`,
	} {
		_, err := configtest.LoadYAML(t, content)
		require.ErrorContains(t, err, want, "%.80s", content)
	}
}

func TestANegatedCommandIsNeverTurnedAround(t *testing.T) {
	for name, command := range map[string]string{
		"behind an anchor":       "&check ! grep x",
		"a tag behind an anchor": "&check !grep x",
		"below an anchor":        "&check # why\n\n    ! grep x",
		"after a line separator": "\"x\u2028\"\n  b: ! grep x",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := configtest.LoadYAML(t, "tasks:\n  a: "+command)
			require.ErrorContains(t, err, "YAML reads a leading !")
		})
	}
	for written, want := range map[string]string{
		"&check '! grep x'":      "! grep x",
		"&check |\n    ! grep x": "! grep x",
		"&check !!str true":      "true",
		"x\n  !!str b: y":        "x",
	} {
		require.Equal(t, want, configtest.StagesOf(t, "tasks:\n  a: "+written, "a")[0].Run, written)
	}
}

func TestTheShellKey(t *testing.T) {
	for written, want := range map[string][]string{
		"zsh":                 {"zsh", "-e", "-o", "pipefail", "-c"},
		"/bin/sh":             {"/bin/sh", "-e", "-c"},
		"fish":                {"fish", "-c"},
		"bash -eu":            {"bash", "-eu", "-c"},
		"bash -euc":           {"bash", "-euc"},
		"[node, -e]":          {"node", "-e"},
		`env "A=b c" $B=~ sh`: {"env", "A=b c", "$B=~", "sh", "-c"},
		"/home/o'neil/sh -e":  {"/home/o'neil/sh", "-e", "-c"},
	} {
		require.Equal(t, want, configtest.StagesOf(t, "tasks: {t: x}\nshell: "+written, "t")[0].Shell, written)
	}
}
