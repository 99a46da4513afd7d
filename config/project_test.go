package config

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
)

func load(t *testing.T, content string) (*Project, error) {
	t.Helper()
	return loadFrom(t, ".", files{FileName: content})
}

func stagesOf(t *testing.T, content, name string) []Stage {
	t.Helper()
	p, err := load(t, content)
	require.NoError(t, err)
	task, err := p.Task(name)
	require.NoError(t, err)
	stages, err := p.Stages(task)
	require.NoError(t, err)
	for i := range stages {
		stages[i].at = position{}
	}
	return stages
}

func inUTF16(order binary.AppendByteOrder, s string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

// asSaved gives a text in the ways that editors save it.
func asSaved(s string) map[string]string {
	crlf := strings.ReplaceAll(s, "\n", "\r\n")
	return map[string]string{
		"BOM":                "\ufeff" + s,
		"CRLF":               crlf,
		"CR":                 strings.ReplaceAll(s, "\n", "\r"),
		"no last newline":    strings.TrimSuffix(s, "\n"),
		"UTF-16LE":           inUTF16(binary.LittleEndian, "\ufeff"+crlf),
		"UTF-16BE":           inUTF16(binary.BigEndian, "\ufeff"+s),
		"UTF-16 without BOM": inUTF16(binary.LittleEndian, s),
		"Latin-1":            strings.ReplaceAll(s, "é", "\xe9"),
	}
}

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
	want := stagesOf(t, clean, "Build.v2:café")
	require.Equal(t, []Stage{{
		Name: "one", Run: "echo a\necho b", Timeout: new(90 * time.Second),
		Env: []string{"GOOS=linux", "Version=1.10", "on=yes", "EMPTY="},
	}}, want)
	for name, saved := range asSaved(clean) {
		require.Equal(t, want, stagesOf(t, saved, "Build.v2:cafe\u0301"), name)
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
		"#" + strings.Repeat("x", maxSize):                              `larger than 1 MiB`,
	} {
		_, err := load(t, content)
		require.ErrorContains(t, err, want, "%.80s", content)
	}
}
