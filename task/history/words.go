package history

import "strings"

// longestWords bounds what a summary keeps of a list, in bytes. An argument may be a whole prompt.
const longestWords = 1024

// Words is a list of words in one string, so that a Summary stays comparable.
type Words string

// WordsOf ends each word with a NUL, which no argument can hold.
func WordsOf(list []string) Words {
	if len(list) == 0 {
		return ""
	}
	joined := strings.Join(list, "\x00")
	if len(joined) > longestWords {
		joined = strings.ToValidUTF8(joined[:longestWords], "") + "…"
	}
	return Words(joined + "\x00")
}

// List returns the words.
func (w Words) List() []string {
	if w == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(w), "\x00"), "\x00")
}
