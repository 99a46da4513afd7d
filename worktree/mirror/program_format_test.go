package mirror

import (
	"bytes"
	"debug/macho"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// buildMachO links a program that has a string in its data.
func buildMachO(t *testing.T, data string) []byte {
	t.Helper()
	dir := t.TempDir()
	source := fmt.Appendf(nil, "package main\nfunc main() { println(%q) }\n", data)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), source, 0o600))
	build := exec.CommandContext(t.Context(), "go", "build", "-o", "program", "main.go")
	build.Dir, build.Env = dir, append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	program, err := os.ReadFile(filepath.Join(dir, "program"))
	require.NoError(t, err)
	return program
}

func universal(magic string, members ...[]byte) []byte {
	const tableSize = 4 << 10
	table := binary.BigEndian.AppendUint32([]byte(magic), uint32(len(members)))
	offset := tableSize
	for _, member := range members {
		var entry any = []uint32{uint32(macho.CpuArm64), 0, uint32(offset), uint32(len(member)), 0}
		if magic == fat64Magic {
			entry = []uint64{uint64(macho.CpuArm64) << 32, uint64(offset), uint64(len(member)), 0}
		}
		table, _ = binary.Append(table, binary.BigEndian, entry)
		offset += len(member)
	}
	return slices.Concat(table, make([]byte, tableSize-len(table)), slices.Concat(members...))
}

func bsdArchive(member []byte) []byte {
	const name = "object.o"
	return fmt.Appendf(nil, "%s#1/%-45d%-10d`\n%s%s", archiveMagic, len(name), len(name)+len(member), name, member)
}

func TestAMachOFileIsBoundOnlyByWhatItLoads(t *testing.T) {
	const checkout = "/Users/a/p"
	plain := buildMachO(t, "nothing")
	parsed, err := macho.NewFile(bytes.NewReader(plain))
	require.NoError(t, err)
	with := func(at int) []byte {
		changed := slices.Clone(plain)
		copy(changed[at:], "\x00"+checkout+"/x\x00")
		return changed
	}
	isDebug := func(s *macho.Section) bool { return s.Seg == "__DWARF" }
	debug := parsed.Sections[slices.IndexFunc(parsed.Sections, isDebug)]
	programs := map[string]struct {
		content []byte
		want    error
	}{
		"nowhere":               {plain, nil},
		"data":                  {buildMachO(t, " "+checkout+"/data"), ErrNotRelocatable},
		"a library's path":      {with(bytes.Index(plain, []byte("/usr/lib/libSystem"))), ErrNotRelocatable},
		"debugging information": {with(int(debug.Offset) + 64), nil},
		"the symbol table":      {with(bytes.LastIndex(plain, []byte("runtime.main"))), nil},
	}
	for place, program := range programs {
		for format, content := range map[string][]byte{
			"thin":              program.content,
			"universal":         universal(fatMagic, plain, program.content),
			"wide universal":    universal(fat64Magic, plain, program.content),
			"universal library": universal(fatMagic, bsdArchive(plain), bsdArchive(program.content)),
		} {
			t.Run(place+" of "+format, func(t *testing.T) {
				from, to := filepath.Join(t.TempDir(), "from"), filepath.Join(t.TempDir(), "to")
				require.NoError(t, os.WriteFile(from, content, 0o700))
				require.ErrorIs(t, FromCheckout(checkout, "/tree").CopyFile(from, to, to), program.want)
			})
		}
	}
}

func TestAJavaClassIsNoProgram(t *testing.T) {
	require.False(t, isProgram([]byte(fatMagic+"\x00\x00\x00\x41")))
	require.True(t, isProgram([]byte(fatMagic+"\x00\x00\x00\x02")))
}
