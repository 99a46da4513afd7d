package mirror

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"encoding/binary"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	archiveMagic = "!<arch>\n"
	// A universal Mach-O file has one of these, by the width of its offsets.
	fatMagic, fat64Magic = "\xca\xfe\xba\xbe", "\xca\xfe\xba\xbf"
)

// isProgram is true of ELF and Mach-O files, objects among them, and of static libraries.
func isProgram(start []byte) bool {
	magics := []string{elf.ELFMAG, archiveMagic, "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe"}
	return architecturesIn(start) > 0 ||
		slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
}

// architecturesIn is zero unless a file is a universal Mach-O file.
func architecturesIn(start []byte) int {
	const firstJavaVersion = 45 // a class file has the same magic number, and then its version
	if len(start) < 8 || string(start[:4]) != fatMagic && string(start[:4]) != fat64Magic {
		return 0
	}
	if count := binary.BigEndian.Uint32(start[4:]); count < firstJavaVersion {
		return int(count)
	}
	return 0
}

// region is a part of a program that is loaded when it runs.
type region struct {
	*io.SectionReader
	forLoader bool
}

// partOf returns a section whose Outer offset is relative to the outermost file.
func partOf(file *io.SectionReader, offset, size int64) *io.SectionReader {
	outer, base, _ := file.Outer()
	return io.NewSectionReader(outer, base+offset, size)
}

// loadedRegions leaves out debugging information, where a path does no harm. A file in an unknown format is one
// region.
func loadedRegions(file *io.SectionReader) (regions []region, isELF bool) {
	for _, architecture := range split(file, fatMembers) {
		for _, object := range split(architecture, archiveMembers) {
			inner, isObjectELF := objectRegions(object)
			regions, isELF = append(regions, inner...), isObjectELF && object == file
		}
	}
	return regions, isELF
}

// split returns the file itself if it has no members.
func split(file *io.SectionReader, membersOf func(*io.SectionReader) []*io.SectionReader) []*io.SectionReader {
	if members := membersOf(file); len(members) > 0 {
		return members
	}
	return []*io.SectionReader{file}
}

func objectRegions(file *io.SectionReader) (regions []region, isELF bool) {
	if program, err := macho.NewFile(file); err == nil {
		return machORegions(file, program), false
	}
	program, err := elf.NewFile(file)
	if err != nil || len(program.Sections) == 0 {
		return []region{{SectionReader: file}}, false
	}
	for _, section := range program.Sections {
		if section.Flags&elf.SHF_ALLOC != 0 && section.Flags&elf.SHF_EXECINSTR == 0 && section.Type != elf.SHT_NOBITS {
			data := partOf(file, int64(section.Offset), int64(section.FileSize))
			regions = append(regions, region{SectionReader: data, forLoader: section.Name == ".dynstr"})
		}
	}
	return regions, true
}

// machORegions are the load commands, which have the paths of libraries, and the data. The symbol
// table, which names the object files for a debugger, is in no section.
func machORegions(file *io.SectionReader, program *macho.File) []region {
	const longestHeader, onlyInstructions = 32, 0x80000000
	regions := []region{{SectionReader: partOf(file, 0, longestHeader+int64(program.Cmdsz)), forLoader: true}}
	for _, section := range program.Sections {
		isInFile := section.Offset != 0
		if isInFile && section.Seg != "__DWARF" && section.Flags&onlyInstructions == 0 {
			regions = append(regions, region{SectionReader: partOf(file, int64(section.Offset), int64(section.Size))})
		}
	}
	return regions
}

// fatMembers splits a universal file. Package macho reads none that holds static libraries or wide offsets.
func fatMembers(file *io.SectionReader) (members []*io.SectionReader) {
	table := make([]byte, 4<<10)
	n, _ := file.ReadAt(table, 0) // an entry that is cut off has no size
	entries := table[8:]
	for range architecturesIn(table[:n]) {
		offset, size := int64(binary.BigEndian.Uint32(entries[8:])), int64(binary.BigEndian.Uint32(entries[12:]))
		width := 20
		if string(table[:4]) == fat64Magic {
			offset, size = int64(binary.BigEndian.Uint64(entries[8:])), int64(binary.BigEndian.Uint64(entries[16:]))
			width = 32
		}
		if offset <= 0 || size <= 0 || size > file.Size()-offset {
			return nil
		}
		members, entries = append(members, partOf(file, offset, size)), entries[width:]
	}
	return members
}

// archiveMembers splits a static library, as ar(5) describes it.
func archiveMembers(file *io.SectionReader) (members []*io.SectionReader) {
	var header [60]byte
	_, err := file.ReadAt(header[:len(archiveMagic)], 0)
	if err != nil || !bytes.HasPrefix(header[:], []byte(archiveMagic)) {
		return nil
	}
	for at := int64(len(archiveMagic)); at < file.Size(); {
		_, readErr := file.ReadAt(header[:], at)
		size, err := strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
		var nameSize int64
		if digits, isBSD := strings.CutPrefix(string(header[:16]), "#1/"); isBSD { // the name precedes the data
			nameSize, _ = strconv.ParseInt(strings.TrimSpace(digits), 10, 64)
		}
		at += int64(len(header))
		if readErr != nil || err != nil || nameSize < 0 || size < nameSize || size > file.Size()-at {
			return nil
		}
		members = append(members, partOf(file, at+nameSize, size-nameSize))
		at += size + size%2
	}
	return members
}
