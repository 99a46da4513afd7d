package mirror

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math"
	"slices"
	"strings"
)

// A Go program names its source files in one table, for stack traces and runtime.Caller. Unlike other compiled-in
// paths, these can change their length, since only one array of offsets refers to them.

// goSourceTable is that array and the names after it.
type goSourceTable struct {
	// offset is the table's place in the file.
	offset         int64
	order          binary.ByteOrder
	offsets, names []byte
}

// readGoSourceTable reads the layout of Go 1.18 and later, which runtime.pcHeader describes, from a 64-bit ELF file.
func readGoSourceTable(path string) (table goSourceTable, isFound bool) {
	const go118Magic, go120Magic, largest = 0xfffffff0, 0xfffffff1, 64 << 20
	program, err := elf.Open(path)
	if err != nil {
		return table, false
	}
	defer program.Close() //nolint:errcheck // it is only read
	isTable := func(s *elf.Section) bool { return strings.HasSuffix(s.Name, ".gopclntab") }
	at := slices.IndexFunc(program.Sections, isTable)
	if at < 0 || program.Class != elf.ELFCLASS64 || program.Sections[at].ReaderAt == nil {
		return table, false
	}
	section := program.Sections[at]
	var header struct {
		Magic               uint32
		_                   [36]byte
		Offsets, Names, End uint64
	}
	if binary.Read(section.Open(), program.ByteOrder, &header) != nil ||
		header.Magic != go118Magic && header.Magic != go120Magic ||
		header.Offsets > header.Names || header.Names > header.End || header.End > section.FileSize ||
		header.End-header.Offsets > largest || (header.Names-header.Offsets)%4 != 0 {
		return table, false
	}
	data, split := make([]byte, header.End-header.Offsets), header.Names-header.Offsets
	if _, err = section.ReadAt(data, int64(header.Offsets)); err != nil {
		return table, false
	}
	return goSourceTable{int64(section.Offset + header.Offsets), program.ByteOrder, data[:split], data[split:]}, true
}

func (t goSourceTable) holds(offset int64) bool {
	return offset >= t.offset && offset < t.offset+int64(len(t.offsets)+len(t.names))
}

// relocated returns a table of the same size with the paths replaced. To make room for longer ones, the standard
// library's files lose their directory, as with -trimpath.
func (t goSourceTable) relocated(r Relocation) (table []byte, fits bool) {
	used := bytes.TrimRight(t.names, "\x00") // the runtime's bound for an offset may leave out the padding
	names := strings.Split(string(used), "\x00")
	library := goLibraryIn(names)
	swap := swapOf(r.replacementsIn(used, nil)...)
	var written []byte
	moved, from := map[uint32]uint32{math.MaxUint32: math.MaxUint32}, 0 // the highest offset stands for no file
	for _, name := range names {
		moved[uint32(from)] = uint32(len(written))
		from += len(name) + 1
		replaced := swap.String(name)
		if replaced == name {
			replaced = strings.TrimPrefix(name, library)
		}
		written = append(append(written, replaced...), 0)
	}
	if len(written) > min(from, len(t.names)) {
		return nil, false
	}
	table = make([]byte, len(t.offsets)+len(t.names))
	copy(table[len(t.offsets):], written)
	for at := 0; at < len(t.offsets); at += 4 {
		offset, isName := moved[t.order.Uint32(t.offsets[at:])]
		if !isName {
			return nil, false
		}
		t.order.PutUint32(table[at:], offset)
	}
	return table, true
}

// goLibraryIn returns the directory of the standard library, with its final slash.
func goLibraryIn(names []string) string {
	for _, name := range names {
		if root, isRuntime := strings.CutSuffix(name, "/src/runtime/proc.go"); isRuntime {
			return root + "/src/"
		}
	}
	return ""
}

// patchGoSources returns the patch for a Go program's source names, if it can have one, and the other mentions.
func (c copier) patchGoSources(path string, mentions []mention) (patches map[int64]string, others []mention) {
	patches = map[int64]string{}
	if len(mentions) == 0 {
		return patches, nil
	}
	table, isGo := readGoSourceTable(path)
	if !isGo {
		return patches, mentions
	}
	relocated, fits := table.relocated(c.Relocation)
	if !fits {
		return patches, mentions
	}
	patches[table.offset] = string(relocated)
	return patches, slices.DeleteFunc(mentions, func(m mention) bool { return table.holds(m.offset) })
}
