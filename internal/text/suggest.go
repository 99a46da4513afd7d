package text

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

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
		if distance == 2 && slices.Equal(sortedRunes(a), sortedRunes(b)) {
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

func sortedRunes(s string) []rune { return slices.Sorted(slices.Values([]rune(s))) }
