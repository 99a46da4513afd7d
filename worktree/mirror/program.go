package mirror

import (
	"bytes"
	"debug/elf"
	"io"
	"strings"
)

// A program or library that was built in the checkout may have its path compiled in, as
// the place of its libraries or data. A copy of it would run the checkout's code.

// isOwnProgram reports whether a file that starts with these bytes is compiled code, and
// no part of an installed package, which nothing would build again.
func isOwnProgram(path string, start []byte) bool {
	return bytes.HasPrefix(start, []byte(elf.ELFMAG)) &&
		!strings.Contains(path, "/node_modules/") && !strings.Contains(path, "/site-packages/")
}

// loadsPath reports whether the path is in a part of a program that is loaded when it
// runs. In its debugging information it does no harm.
func (c copier) loadsPath(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return true
	}
	defer program.Close() //nolint:errcheck // opened for reading
	for _, section := range program.Sections {
		if section.Flags&elf.SHF_ALLOC == 0 || section.Type == elf.SHT_NOBITS {
			continue
		}
		if c.streamMatches(section.Open()) {
			return true
		}
	}
	return false
}

func (c copier) streamMatches(r io.Reader) bool {
	chunk, overlap := make([]byte, chunkSize), c.swap.Longest()
	for kept := 0; ; kept = overlap {
		n, err := io.ReadFull(r, chunk[kept:])
		if matches := c.swap.MayMatch(chunk[:kept+n]); matches || err != nil {
			return matches
		}
		copy(chunk, chunk[len(chunk)-overlap:])
	}
}
