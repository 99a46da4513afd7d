package output

import (
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/task/stage"
)

// LeaveKey is the one key that a pane does not pass on. Few programs use it.
const LeaveKey = "ctrl+]"

// A key with no character of its own is sent as xterm would send it: by a letter, or by a
// number, and with a code for its modifiers.
type functionKey struct {
	number    int
	letter    byte
	modifiers int
}

const (
	withShift = 1
	withAlt   = 2
	withCtrl  = 4
)

func functionKeyOf(name string) (key functionKey, known bool) {
	for prefix, modifier := range map[string]int{"shift+": withShift, "alt+": withAlt, "ctrl+": withCtrl} {
		if strings.Contains(name, prefix) {
			name = strings.Replace(name, prefix, "", 1)
			key.modifiers |= modifier
		}
	}
	letters := map[string]byte{
		"up": 'A', "down": 'B', "right": 'C', "left": 'D', "home": 'H', "end": 'F',
		"f1": 'P', "f2": 'Q', "f3": 'R', "f4": 'S',
	}
	numbers := map[string]int{
		"insert": 2, "delete": 3, "pgup": 5, "pgdown": 6,
		"f5": 15, "f6": 17, "f7": 18, "f8": 19, "f9": 20, "f10": 21, "f11": 23, "f12": 24,
	}
	key.letter, key.number = letters[name], numbers[name]
	return key, key.letter != 0 || key.number != 0
}

func (k functionKey) sequence(cursorKeys bool) string {
	switch {
	case k.number != 0 && k.modifiers != 0:
		return fmt.Sprintf("\x1b[%d;%d~", k.number, k.modifiers+1)
	case k.number != 0:
		return fmt.Sprintf("\x1b[%d~", k.number)
	case k.modifiers != 0:
		return fmt.Sprintf("\x1b[1;%d%c", k.modifiers+1, k.letter)
	case cursorKeys || k.letter >= 'P':
		return fmt.Sprintf("\x1bO%c", k.letter)
	}
	return fmt.Sprintf("\x1b[%c", k.letter)
}

// bytesOf is what a terminal sends for a key, in the modes that a screen has.
func bytesOf(key tea.KeyMsg, screen *stage.Screen) []byte {
	var sent string
	switch {
	case key.Type == tea.KeyRunes:
		sent = string(key.Runes)
	case key.Type == tea.KeySpace:
		sent = " "
	case key.Type == tea.KeyShiftTab:
		sent = "\x1b[Z"
	case key.Type >= 0: // a control key's type is its code
		sent = string(rune(key.Type))
	default:
		if function, known := functionKeyOf(key.String()); known {
			return []byte(function.sequence(screen.CursorKeys))
		}
		return nil
	}
	if key.Alt {
		sent = "\x1b" + sent
	}
	return []byte(sent)
}
