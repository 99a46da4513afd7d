package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/text"
)

// requirePlaced checks that a refusal names its file, and no line that the file lacks.
func requirePlaced(t *testing.T, err error, source string) {
	t.Helper()
	var mistake *Error
	require.ErrorAs(t, err, &mistake)
	require.NotEmpty(t, mistake.at.file, err)
	// YAML ends a line at each of these.
	lines := 1
	for _, end := range []string{"\n", "\u0085", "\u2028", "\u2029"} {
		lines += strings.Count(source, end)
	}
	require.LessOrEqual(t, mistake.at.line, lines+1, err)
}

func TestANegatedCommandIsNeverTurnedAround(t *testing.T) {
	for name, command := range map[string]string{
		"behind an anchor":       "&check ! grep x",
		"a tag behind an anchor": "&check !grep x",
		"below an anchor":        "&check # why\n\n    ! grep x",
		"after a line separator": "\"x\u2028\"\n  b: ! grep x",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, "tasks:\n  a: "+command)
			require.ErrorContains(t, err, "YAML reads a leading !")
		})
	}
	for written, want := range map[string]string{
		"&check '! grep x'":      "! grep x",
		"&check |\n    ! grep x": "! grep x",
		"&check !!str true":      "true",
		"x\n  !!str b: y":        "x",
	} {
		require.Equal(t, want, stagesOf(t, "tasks:\n  a: "+written, "a")[0].Run, written)
	}
}

// A config is refused with its place, or else each of its tasks can be scheduled.
func FuzzConfig(f *testing.F) {
	f.Add(included + "[{task: deep}, {task: tidy, needs: []}, {run: z, finally: yes}]")
	f.Add("x-a: &a {env: {A: 1}, jail: {allow: /x}}\ntasks:\n  t:\n    <<: *a\n    run: |\n      echo\n")
	f.Add("shell: sh -e\naliases: {b: a}\ntasks: {a: x}\nverify: {rules: [{paths: '*', test: {task: b}}]}")
	f.Add("workspace: {setup: [{run: x, key: a}], cache: b}\ntasks: {a: [{run: x, ready: {tcp: 1}}]}")
	f.Add("tasks:\n\ta: ! x\n---\n[")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, FileName), []byte(content), 0o600))
		p, err := Load(Search{Dir: dir, Root: dir})
		if err != nil {
			requirePlaced(t, err, text.Decode([]byte(content)))
			return
		}
		for _, task := range p.Tasks {
			stages, err := p.Stages(task)
			require.NoError(t, err, "no mistake waits for a run")
			require.NotEmpty(t, stages)
			var before []string
			for _, s := range stages {
				require.NotEmpty(t, strings.TrimSpace(s.Run))
				require.NotContains(t, before, s.Name)
				for _, need := range s.Needs {
					require.Contains(t, before, need)
				}
				before = append(before, s.Name)
			}
		}
	})
}
