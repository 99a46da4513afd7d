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
	typed := strings.ToLower(word)
	length := utf8.RuneCountInString(typed)
	if length > longest {
		return ""
	}
	best, least := "", max(2, length/3)+1
	for _, choice := range choices {
		meant := strings.ToLower(choice)
		meantLength := utf8.RuneCountInString(meant)
		distance := meantLength - length // it is at least that
		if distance <= least {
			distance = levenshtein.ComputeDistance(typed, meant)
		}
		if distance == 2 && slices.Equal(sortedRunes(typed), sortedRunes(meant)) {
			distance = 1 // two letters swapped
		}
		if length > 2 && strings.HasPrefix(meant, typed) {
			distance = min(distance, 2)
		}
		if distance < least && distance < max(length, meantLength) {
			best, least = choice, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", best)
}

func sortedRunes(s string) []rune { return slices.Sorted(slices.Values([]rune(s))) }
