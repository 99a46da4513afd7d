package mirror

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"

	"devtask/internal/pathswap"
)

// swapInText replaces paths in a text, and corrects the lengths in strings of PHP's serialize, such as s:4:"/app";
func swapInText(text string, swap pathswap.Swap) string {
	if !strings.Contains(text, `";`) {
		return swap.String(text)
	}
	var out strings.Builder
	done := 0
	for _, match := range regexp.MustCompile(`\bs:(\d{1,9}):"`).FindAllStringSubmatchIndex(text, -1) {
		length, _ := strconv.Atoi(text[match[2]:match[3]])
		start, end := match[1], match[1]+length
		if match[0] < done || end > len(text) || !strings.HasPrefix(text[end:], `";`) {
			continue
		}
		value := swapInText(text[start:end], swap)
		out.WriteString(swap.String(text[done:match[2]]) + strconv.Itoa(len(value)) + `:"` + value)
		done = end
	}
	return out.String() + swap.String(text[done:])
}

// The opcodes of Python's pickle that matter here. Meson keeps a build's settings in pickles.
const (
	pickleProto       = 0x80
	pickleFrame       = 0x95
	pickleShortString = 0x8c
	pickleString      = 'X'
	pickleStop        = '.'
)

func isPickle(start []byte) bool {
	return len(start) > 2 && start[0] == pickleProto && start[1] >= 2 && start[1] <= 5
}

// pickleArgument is the size of what follows an opcode: fixed bytes, or the bytes of a length.
func pickleArgument(opcode byte) (fixed, length int, known bool) {
	switch opcode {
	case pickleProto, 'K', 'h', 'q', 0x82:
		return 1, 0, true
	case 'M', 0x83:
		return 2, 0, true
	case 'J', 'j', 'r', 0x84:
		return 4, 0, true
	case 'G', pickleFrame:
		return 8, 0, true
	case pickleShortString, 'C', 'U', 0x8a:
		return 0, 1, true
	case pickleString, 'B', 'T', 0x8b:
		return 0, 4, true
	}
	return 0, 0, strings.IndexByte("().012NQR]abdelostu})\x81\x85\x86\x87\x88\x89\x8f\x90\x91\x92\x93\x94", opcode) >= 0
}

// swapInPickle replaces paths in the strings of a pickle. It drops the frames, which are optional and have lengths
// too.
func swapInPickle(data []byte, swap pathswap.Swap) (out []byte, isValid bool) {
	for len(data) > 0 {
		opcode := data[0]
		fixed, lengthSize, known := pickleArgument(opcode)
		start := 1 + fixed + lengthSize
		if opcode == 'c' { // a module and a name, each on a line
			lines := bytes.SplitAfterN(data, []byte("\n"), 3)
			start, known = len(data)-len(lines[len(lines)-1]), len(lines) == 3
		}
		if !known || start > len(data) {
			return nil, false
		}
		var length [8]byte
		copy(length[:], data[start-lengthSize:start])
		end := start + int(binary.LittleEndian.Uint64(length[:]))
		if end > len(data) {
			return nil, false
		}
		switch value := data[start:end]; {
		case opcode == pickleFrame:
		case !swap.MayMatch(value):
			out = append(out, data[:end]...)
		case opcode == pickleShortString || opcode == pickleString:
			swapped := swap.String(string(value))
			out = append(binary.LittleEndian.AppendUint32(append(out, pickleString), uint32(len(swapped))), swapped...)
		default:
			return nil, false
		}
		data = data[end:]
		if opcode == pickleStop {
			return out, len(data) == 0
		}
	}
	return nil, false
}
