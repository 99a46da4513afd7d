package text

import "unicode/utf8"

// CutUnfinished splits off an incomplete UTF-8 character at the end of data.
func CutUnfinished(data []byte) (whole, unfinished []byte) {
	for at := len(data) - 1; at >= 0 && at > len(data)-utf8.UTFMax; at-- {
		if !utf8.RuneStart(data[at]) {
			continue
		}
		if !utf8.FullRune(data[at:]) {
			return data[:at], data[at:]
		}
		break
	}
	return data, nil
}

// Remnant counts the UTF-8 continuation bytes at the start of data.
func Remnant(data []byte) int {
	n := 0
	for n < len(data) && n < utf8.UTFMax-1 && !utf8.RuneStart(data[n]) {
		n++
	}
	return n
}

// Joiner rejoins UTF-8 characters that are split between the chunks of a stream.
type Joiner struct{ unfinished []byte }

// Next returns as much of the stream as ends in a whole character.
func (j *Joiner) Next(piece []byte) []byte {
	if len(j.unfinished) > 0 {
		piece = append(j.unfinished, piece...)
	}
	whole, unfinished := CutUnfinished(piece)
	j.unfinished = append([]byte(nil), unfinished...)
	return whole
}

// Rest returns what is held back, for when the stream has ended.
func (j *Joiner) Rest() []byte {
	rest := j.unfinished
	j.unfinished = nil
	return rest
}
