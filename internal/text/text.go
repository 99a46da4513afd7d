// Package text words messages, and keeps users' text from becoming anything
// but text in a terminal, a shell or a ref name.
package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Safe spells out every control character, so that s is one inert line.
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

// Suggest returns ` Did you mean "x"?` for the choice nearest to word, or
// nothing when none is plausibly what was meant.
func Suggest(word string, choices []string) string {
	// Comparing takes the product of two lengths, and nobody mistypes a longer name.
	const longest = 80
	a := strings.ToLower(word)
	length := utf8.RuneCountInString(a)
	if length > longest {
		return ""
	}
	best, least := "", max(2, len(word)/3)+1
	for _, choice := range choices {
		b := strings.ToLower(choice)
		distance := utf8.RuneCountInString(b) - length // it is at least that
		if distance <= least {
			distance = levenshtein.ComputeDistance(a, b)
		}
		if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
			distance = 1 // two letters swapped
		}
		if len(a) > 2 && strings.HasPrefix(b, a) {
			distance = min(distance, 2)
		}
		if distance < least && distance < max(len(a), len(b)) {
			best, least = choice, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", best)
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

// Duration is d at the precision that a person cares about.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
	default:
		return fmt.Sprintf("%dh%02dm", int(d.Hours()), int(d.Minutes())%60)
	}
}

// Ago says how far back a moment lies.
func Ago(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh ago", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd ago", int(d.Hours()/24))
	}
}

// Bytes gives a size in binary units.
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024 && unit < 3; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGT"[unit])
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
