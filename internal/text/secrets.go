package text

import (
	"regexp"
	"sync"
)

const (
	mask = "***"
	// secretName is a variable, an option or a header that is named like a credential.
	secretName = `(?:[\w.-]*(?:token|secret|passw(?:or)?d|passphrase|credentials?|authorization|` +
		`(?:api|access|private|signing)[_.-]?key)[\w.-]*|(?:[\w.-]*[_.-])?(?:key|pass|pwd|pat|auth|dsn))`
	// secretValue is a word, with its quotes or the scheme of a header.
	secretValue = `(?:"[^"]*"|'[^']*'|(?:(?:bearer|basic|token) +)?[^\s"'&]+)`
)

type secretPatterns struct{ option, assignment, inText, inURL *regexp.Regexp }

var secrets = sync.OnceValue(func() secretPatterns {
	return secretPatterns{
		option:     regexp.MustCompile(`(?i)^-+` + secretName + `$`),
		assignment: regexp.MustCompile(`(?is)^(-*` + secretName + `=).+`),
		inText: regexp.MustCompile(`(?i)((?:^|[\s"'?&;(=])(?:-*` + secretName + `=|--` + secretName + ` +|` +
			`(?:authorization|x-[\w-]*(?:key|token)|private-token): *|` + secretName + `": *))` + secretValue),
		inURL: regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]+@`),
	}
})

// MaskSecrets returns the words of a command without the values whose names look secret, as in
// TOKEN=x and --password x, also inside a script, and without the password of a URL.
func MaskSecrets(words []string) []string {
	masked := make([]string, len(words))
	for i, word := range words {
		patterns := secrets()
		if i > 0 && patterns.option.MatchString(words[i-1]) && !patterns.option.MatchString(word) {
			masked[i] = mask
			continue
		}
		word = patterns.assignment.ReplaceAllString(word, "${1}"+mask)
		word = patterns.inText.ReplaceAllString(word, "${1}"+mask)
		masked[i] = patterns.inURL.ReplaceAllString(word, "${1}"+mask+"@")
	}
	return masked
}
