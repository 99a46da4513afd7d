package emulator

import (
	"slices"
	"strconv"
	"strings"
)

// notifying are the numbers of the OSC sequences that can show a desktop notification.
var notifying = []int{9, 99, 777}

// isNotification reports whether the content of an OSC sequence asks for the user's attention.
func isNotification(content string) bool {
	command, rest, _ := strings.Cut(content, ";")
	first, _, _ := strings.Cut(rest, ";")
	switch command {
	case "9": // ConEmu's numbered commands, such as 4 for progress and 9 for the directory, share it
		number, err := strconv.Atoi(first)
		return rest != "" && (err != nil || number > 12)
	case "99": // kitty's also asks what the terminal supports, and closes notifications
		return !slices.ContainsFunc(strings.Split(first, ":"), func(pair string) bool {
			return pair == "p=?" || pair == "p=close" || pair == "p=alive"
		})
	default:
		return command == "777" && first == "notify"
	}
}
