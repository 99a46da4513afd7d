package text

import (
	"bytes"
	"errors"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// ErrOpenQuote is the only way in which a line cannot be split.
var ErrOpenQuote = errors.New("a quote is not closed")

// Quote writes words so that a POSIX shell reads them back unchanged.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quoteWord(word)
	}
	return strings.Join(quoted, " ")
}

func quoteWord(word string) string {
	// A shell that a command is pasted into expands ! even between double quotes.
	if isPlain(word) || strings.Contains(word, "!") {
		return SingleQuote(word)
	}
	// The library refuses control characters, and leaves bare some that zsh acts on, such as ^.
	quoted, err := syntax.Quote(word, syntax.LangPOSIX)
	if err != nil || quoted == word {
		return SingleQuote(word)
	}
	return quoted
}

// SingleQuote quotes a word, unless it is plain, in a form that never changes. It
// is for a command whose digest is stored.
func SingleQuote(word string) string {
	if isPlain(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func isPlain(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=:,./@%", r)
	})
}

// Split reads a line as words, with a shell's quotes and backslashes. Nothing is
// expanded or run: $HOME, *.go, a|b and #1 are words like any other.
func Split(line string) ([]string, error) {
	var words []string
	parser := syntax.NewParser(syntax.Variant(syntax.LangPOSIX))
	for word, err := range parser.WordsSeq(bytes.NewReader(onlyQuoting(line))) {
		if err != nil {
			return nil, ErrOpenQuote
		}
		var unquoted strings.Builder
		for _, part := range word.Parts {
			unquoted.WriteString(unquote(line[part.Pos().Offset():part.End().Offset()]))
		}
		words = append(words, unquoted.String())
	}
	return words, nil
}

// onlyQuoting blanks out all that could be an operator or an expansion to the
// parser. Every byte keeps its offset.
func onlyQuoting(line string) []byte {
	masked := []byte(line)
	for i, b := range masked {
		if strings.IndexByte(" \t\n'\"\\", b) < 0 {
			masked[i] = 'x'
		}
	}
	return masked
}

// unquote reads one part of a word: quoted text, or the bare text between such parts.
func unquote(part string) string {
	switch {
	case strings.HasPrefix(part, "'"):
		return part[1 : len(part)-1]
	case strings.HasPrefix(part, `"`):
		return unescape(part[1:len(part)-1], func(b byte) bool { return strings.IndexByte("\"\\$`\n", b) >= 0 })
	}
	return unescape(part, func(byte) bool { return true })
}

func unescape(s string, isEscapable func(byte) bool) string {
	var plain strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && isEscapable(s[i+1]) {
			i++
			if s[i] == '\n' { // the line goes on
				continue
			}
		}
		plain.WriteByte(s[i])
	}
	return plain.String()
}
