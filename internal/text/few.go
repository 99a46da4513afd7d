package text

import (
	"fmt"
	"slices"
)

// Few keeps the first of many messages, and counts the rest.
func Few(messages []string) []string {
	const shown = 20
	if len(messages) <= shown+1 {
		return messages
	}
	rest := fmt.Sprintf("%d more messages like these are left out.", len(messages)-shown)
	return append(slices.Clip(messages[:shown]), rest)
}
