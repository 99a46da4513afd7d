package config

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxGlobLength = 4096
	// maxGlobForms bounds what braces multiply into: each form is matched by itself.
	maxGlobForms = 1024
	// maxGlobDescents bounds the ** of one form: each walks what the one before it found.
	maxGlobDescents = 5

	// GlobSymbols are the characters that have a meaning in a glob.
	GlobSymbols = `\*?[]{}`
)

// ParseGlob checks a pattern for paths below the config's directory.
func ParseGlob(value string) (string, error) {
	if len(value) > maxGlobLength {
		return "", fmt.Errorf("this glob is longer than %d bytes; write a list of shorter ones", maxGlobLength)
	}
	segments := strings.Split(path.Clean(value), "/")
	pattern := strings.Join(slices.CompactFunc(segments, func(a, b string) bool { return a == "**" && b == a }), "/")
	if strings.TrimSpace(value) == "" || strings.ContainsFunc(value, unicode.IsControl) ||
		!doublestar.ValidatePattern(pattern) {
		return "", fmt.Errorf("%q is not a valid glob; write one such as src/**/*.go", value)
	}
	cost, _ := costOf(pattern, false)
	switch {
	case !filepath.IsLocal(pattern):
		return "", fmt.Errorf("%q reaches outside the project; write a relative path with no .. in it", value)
	case cost.forms > maxGlobForms:
		return "", fmt.Errorf("the braces of this glob multiply into more than %d forms; use * or [ab] for some",
			maxGlobForms)
	case cost.descents > maxGlobDescents:
		return "", fmt.Errorf("this glob has ** more than %d times; use fewer", maxGlobDescents)
	case pattern == ".":
		return "**", nil
	}
	return pattern, nil
}

type globCost struct{ forms, descents int }

// costOf measures a pattern, or inside braces its first alternative. It returns
// what follows, from the comma or the closing brace.
func costOf(pattern string, inBraces bool) (cost globCost, rest string) {
	cost.forms = 1
	inClass := false
	for rest = pattern; rest != ""; {
		symbol := rest[0]
		if inBraces && (symbol == ',' || symbol == '}') {
			break
		}
		rest = rest[1:]
		switch {
		case symbol == '\\' && rest != "":
			rest = rest[1:]
		case symbol == '[' || symbol == ']':
			inClass = symbol == '[' && !inBraces // the matcher splits braces before it reads a class
		case inClass:
		case symbol == '*' && strings.HasPrefix(rest, "*"):
			cost.descents++
			rest = strings.TrimLeft(rest, "*")
		case symbol == '{':
			var group globCost
			group, rest = costOfBraces(rest)
			cost.forms = min(cost.forms*group.forms, maxGlobForms+1)
			cost.descents += group.descents
		}
	}
	return cost, rest
}

func costOfBraces(inside string) (cost globCost, rest string) {
	for rest = inside; ; rest = rest[1:] {
		var alternative globCost
		alternative, rest = costOf(rest, true)
		cost.forms += alternative.forms
		cost.descents = max(cost.descents, alternative.descents)
		if !strings.HasPrefix(rest, ",") {
			return cost, strings.TrimPrefix(rest, "}")
		}
	}
}

// Matches reports whether one of the globs matches file or a directory above it.
func Matches(globs []string, file string) bool {
	for ; file != "." && file != "/"; file = path.Dir(file) {
		for _, glob := range globs {
			if doublestar.MatchUnvalidated(glob, file) {
				return true
			}
		}
	}
	return false
}

// Covers reports whether wide matches every path that narrow does. It is conservative: it returns false if
// the patterns alone do not show that.
func Covers(wide, narrow []string) bool {
	for _, glob := range narrow {
		isCovered := func(other string) bool {
			anywhere, floats := strings.CutPrefix(other, "**/")
			return other == "**" || other == glob || floats && strings.HasSuffix("/"+glob, "/"+anywhere)
		}
		if !slices.ContainsFunc(wide, isCovered) && !Matches(wide, FixedPart(glob)) {
			return false
		}
	}
	return true
}

// FixedPart is the file or the directory that holds all that a glob matches.
func FixedPart(glob string) string {
	if i := strings.IndexAny(glob, GlobSymbols); i >= 0 {
		return path.Dir(glob[:i])
	}
	return glob
}

// Rooted turns globs that start in the directory dir into globs that start at the repository's root.
func Rooted(dir string, globs []string) []string {
	var literal strings.Builder
	for _, r := range dir {
		if strings.ContainsRune(GlobSymbols, r) {
			literal.WriteByte('\\')
		}
		literal.WriteRune(r)
	}
	rooted := make([]string, len(globs))
	for i, glob := range globs {
		rooted[i] = path.Join(literal.String(), glob)
	}
	return rooted
}
