package result

import (
	"strings"
	"unicode"
)

// maxWords bounds the lines that are compared word by word.
const maxWords = 200

// span is a part of a line.
type span struct {
	text      string
	isChanged bool
}

// wordsOf cuts a line into words, runs of spaces, and single signs.
func wordsOf(line string) (words []string) {
	const word, space, sign = 0, 1, 2
	start, last := 0, sign
	for at, r := range line {
		kind := sign
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_' {
			kind = word
		} else if unicode.IsSpace(r) {
			kind = space
		}
		if at > 0 && (kind != last || kind == sign) {
			words, start = append(words, line[start:at]), at
		}
		last = kind
	}
	return append(words, line[start:])
}

// changedWords marks what two versions of a line do not share. If they share little, marks
// would be noise, and nothing is marked.
func changedWords(before, after string) (old, now []span) {
	a, b := wordsOf(before), wordsOf(after)
	whole := func() ([]span, []span) { return []span{{text: before}}, []span{{text: after}} }
	if len(a) > maxWords || len(b) > maxWords {
		return whole()
	}
	// shared[i][j] is the most that a[i:] and b[j:] have in common, in bytes.
	shared := make([][]int, len(a)+1)
	shared[len(a)] = make([]int, len(b)+1)
	for i := len(a) - 1; i >= 0; i-- {
		shared[i] = make([]int, len(b)+1)
		for j := len(b) - 1; j >= 0; j-- {
			shared[i][j] = max(shared[i+1][j], shared[i][j+1])
			if a[i] == b[j] {
				shared[i][j] = shared[i+1][j+1] + len(a[i])
			}
		}
	}
	kept := 0
	for i, j := 0, 0; i < len(a) || j < len(b); {
		switch {
		case i < len(a) && j < len(b) && a[i] == b[j]:
			old, now = extended(old, a[i], false), extended(now, b[j], false)
			kept += len(strings.TrimSpace(a[i]))
			i, j = i+1, j+1
		case j == len(b) || i < len(a) && shared[i+1][j] >= shared[i][j+1]:
			old = extended(old, a[i], true)
			i++
		default:
			now = extended(now, b[j], true)
			j++
		}
	}
	if 3*kept < min(len(strings.TrimSpace(before)), len(strings.TrimSpace(after))) || kept == 0 {
		return whole()
	}
	return old, now
}

func extended(spans []span, word string, isChanged bool) []span {
	if last := len(spans) - 1; last >= 0 && spans[last].isChanged == isChanged {
		spans[last].text += word
		return spans
	}
	return append(spans, span{word, isChanged})
}
