// Package pathswap replaces one directory's path by another's in text. It replaces whole
// paths only: /src/app is no match in /src/app2, nor in /mnt/src/app.
package pathswap

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// context is how much of what comes before a match decides whether it is one.
const context = 64

type pair struct{ from, to []byte }

// Swap is a replacement. The zero Swap changes nothing.
type Swap struct{ pairs []pair }

// New replaces from by to.
func New(from, to string) Swap { return Swap{}.And(from, to) }

// And also replaces another path. One with a space is matched too as Makefiles, URLs and
// Ninja's files escape it.
func (s Swap) And(from, to string) Swap {
	if len(from) < 2 || from == to {
		return s
	}
	pairs := append(slices.Clone(s.pairs), pair{[]byte(from), []byte(to)})
	for _, space := range []string{`\ `, "%20", "$ "} {
		if escaped := strings.ReplaceAll(from, " ", space); escaped != from {
			pairs = append(pairs, pair{[]byte(escaped), []byte(strings.ReplaceAll(to, " ", space))})
		}
	}
	return Swap{pairs}
}

// String is text with the paths replaced.
func (s Swap) String(text string) string {
	var out strings.Builder
	w := s.Writer(&out)
	_, _ = w.Write([]byte(text)) // a Builder never fails
	_ = w.Flush()
	return out.String()
}

// Longest is the length of the longest path that is looked for.
func (s Swap) Longest() (length int) {
	for _, p := range s.pairs {
		length = max(length, len(p.from))
	}
	return length
}

// MayMatch reports whether data holds a path, whatever is around it. In a binary file
// any byte may be.
func (s Swap) MayMatch(data []byte) bool {
	for _, p := range s.pairs {
		if bytes.Contains(data, p.from) {
			return true
		}
	}
	return false
}

// Writer replaces the paths in a stream. It holds back what may be the start of one.
type Writer struct {
	swap Swap
	to   io.Writer
	// seen ends with what is held back, and starts with the context of that.
	seen []byte
	held int
}

// Writer writes to w. It must be flushed at the end.
func (s Swap) Writer(w io.Writer) *Writer { return &Writer{swap: s, to: w} }

func (w *Writer) Write(data []byte) (int, error) {
	w.seen = append(w.seen, data...)
	w.held += len(data)
	return len(data), w.pass(false)
}

// Flush writes what is held back, as if the stream ended here.
func (w *Writer) Flush() error { return w.pass(true) }

func (w *Writer) pass(atEnd bool) error {
	var out []byte
	text, done := w.seen, len(w.seen)-w.held
	end := len(text)
	if !atEnd {
		end = w.swap.undecided(text, done)
	}
	for {
		at, p := w.swap.next(text, done)
		if at < 0 || at >= end {
			break
		}
		out = append(append(out, text[done:at]...), p.to...)
		done = at + len(p.from)
	}
	end = max(end, done)
	out = append(out, text[done:end]...)
	w.held = len(text) - end
	w.seen = append(w.seen[:0], text[max(0, end-context):]...)
	if len(out) == 0 {
		return nil
	}
	_, err := w.to.Write(out)
	return err
}

// undecided is where the end of text starts that more bytes could make, or unmake, a match.
func (s Swap) undecided(text []byte, from int) int {
	for at := max(from, len(text)-s.Longest()-1); at < len(text); at++ {
		for _, p := range s.pairs {
			rest := bytes.TrimSuffix(text[at:], []byte("."))
			if bytes.HasPrefix(p.from, text[at:]) || bytes.Equal(p.from, rest) {
				return at
			}
		}
	}
	return len(text)
}

// next finds the first match at or after from.
func (s Swap) next(text []byte, from int) (first int, match pair) {
	first = -1
	for _, p := range s.pairs {
		for at := from; ; at++ {
			i := bytes.Index(text[at:], p.from)
			if i < 0 || first >= 0 && at+i >= first {
				break
			}
			at += i
			if startsPath(text[:at]) && endsName(text[at+len(p.from):]) {
				first, match = at, p
				break
			}
		}
	}
	return first, match
}

func inName(b byte) bool {
	isLetter := b|0x20 >= 'a' && b|0x20 <= 'z'
	return isLetter || b >= '0' && b <= '9' || b >= 0x80 || strings.IndexByte("_-.+@~", b) >= 0
}

// endsName reports whether what follows a match does not make its last name longer.
func endsName(after []byte) bool {
	after = bytes.TrimPrefix(after, []byte(".")) // that of a sentence
	return len(after) == 0 || !inName(after[0])
}

// startsPath reports whether what precedes a match is not part of the same path.
func startsPath(before []byte) bool {
	before = before[max(0, len(before)-context):]
	start := len(before)
	for start > 0 && (inName(before[start-1]) || before[start-1] == '/') {
		start--
	}
	word := before[start:]
	isOption := bytes.HasPrefix(word, []byte("-")) && !bytes.Contains(word, []byte("/")) // -I/src/app
	isEscape := start > 0 && before[start-1] == '\\' && len(word) == 1                   // \n/src/app
	isColour := bytes.HasSuffix(word, []byte("m")) && len(bytes.Trim(word, "0123456789")) == 1 &&
		start > 0 && strings.IndexByte("[;", before[start-1]) >= 0
	isClear := bytes.HasSuffix(before, []byte("\x1b[K"))
	isWhole := len(bytes.Trim(word, "/")) == 0 || string(word) == "@" // sqlite:////src/app, @/src/app
	return isWhole || isOption || isEscape || isColour || isClear
}
