package mirror

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"devtask/internal/scan"
)

func TestCompanionsStartWithTheSameName(t *testing.T) {
	var dir []scan.Node
	for name := range strings.FieldsSeq("app* app.log dev.db dev.db-shm dev.db-wal dev.dbx main.d main.o") {
		file := scan.Node{Name: name, Stat: scan.Stat{Mode: unix.S_IFREG | 0o644}}
		if program, isProgram := strings.CutSuffix(name, "*"); isProgram {
			file.Name, file.Mode = program, unix.S_IFREG|0o755
		}
		dir = append(dir, file)
	}
	for name, want := range map[string]string{
		"dev.db":         "dev.db-shm dev.db-wal",
		"dev.db-wal":     "dev.db dev.db-shm",
		"dev.db-journal": "dev.db dev.db-shm dev.db-wal",
		"dev.dbx":        "",
		"main.o":         "",
		"app":            "",
		"app.log":        "",
	} {
		var names []string
		for _, companion := range Companions(dir, name) {
			names = append(names, companion.Name)
		}
		require.Equal(t, want, strings.Join(names, " "), name)
	}
}
