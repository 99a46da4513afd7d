// Package configtest loads projects from files that a test describes.
package configtest

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/config/catalog"
	"devtask/config/expand"
)

// Files maps paths to contents.
type Files map[string]string

// LoadFrom writes files, and loads the project as a call from one of their directories would.
func LoadFrom(t *testing.T, subdir string, all Files) (*catalog.Catalog, error) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for name, content := range all {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	return catalog.Load(catalog.Search{Dir: filepath.Join(root, subdir), Root: root})
}

// TaskLines is a config with these lines under tasks.
func TaskLines(lines ...string) Files {
	return Files{config.FileName: "tasks:\n  " + strings.Join(lines, "\n  ") + "\n"}
}

// And adds a file.
func (f Files) And(name, content string) Files {
	f[name] = content
	return f
}

// LoadYAML loads a project that has only a config.
func LoadYAML(t *testing.T, content string) (*catalog.Catalog, error) {
	t.Helper()
	return LoadFrom(t, ".", Files{config.FileName: content})
}

// StagesOf expands a task of a config, and clears the stages' positions.
func StagesOf(t *testing.T, content, name string) []config.Stage {
	t.Helper()
	p, err := LoadYAML(t, content)
	require.NoError(t, err)
	task, err := p.Task(name)
	require.NoError(t, err)
	bound, err := expand.Describe(p.Project, task)
	stages := bound.Stages
	require.NoError(t, err)
	for i := range stages {
		stages[i].At = config.Position{}
	}
	return stages
}

// AsSaved gives a text in the ways that editors save it.
func AsSaved(s string) map[string]string {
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

func inUTF16(order binary.AppendByteOrder, s string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

// RequirePosition checks that a refusal names its file, and no line that the file lacks.
func RequirePosition(t *testing.T, err error, source string) {
	t.Helper()
	var mistake *config.Error
	require.ErrorAs(t, err, &mistake)
	require.NotEmpty(t, mistake.At.File, err)
	// YAML ends a line at each of these.
	lines := 1
	for _, end := range []string{"\n", "\u0085", "\u2028", "\u2029"} {
		lines += strings.Count(source, end)
	}
	require.LessOrEqual(t, mistake.At.Line, lines+1, err)
}
