// Package text formats messages, and escapes untrusted text for a terminal, a shell or a ref name.
package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe escapes every control character, so that s prints as one line and cannot control a terminal.
func Safe(s string) string { return escape(s, "") }

// SafeLines is Safe for text whose newlines and tabs are meant.
func SafeLines(s string) string { return escape(s, "\n\t") }

func escape(s, keep string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// Count gives "1 file" or "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// List names the first few items and counts the rest.
func List(items []string) string {
	const shown = 8
	if len(items) <= shown {
		return Safe(strings.Join(items, ", "))
	}
	return fmt.Sprintf("%s and %d more", Safe(strings.Join(items[:shown], ", ")), len(items)-shown)
}

// Few keeps the first of many messages, and counts the rest.
func Few(messages []string) []string {
	const shown = 20
	if len(messages) <= shown+1 {
		return messages
	}
	rest := fmt.Sprintf("%d more messages like these are left out.", len(messages)-shown)
	return append(slices.Clip(messages[:shown]), rest)
}

// Slug reduces s to something short that is valid in a ref and a file name.
func Slug(s string) string {
	const longest = 48
	words := strings.FieldsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	})
	slug := strings.Join(words, "-")
	if len(slug) > longest {
		slug = strings.TrimRight(strings.ToValidUTF8(slug[:longest], ""), "-")
	}
	if slug == "" {
		return "task"
	}
	return slug
}

// FirstLine is the first line of s that is not blank.
func FirstLine(s string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	return strings.TrimSpace(line)
}
