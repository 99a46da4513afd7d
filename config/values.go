package config

import (
	"errors"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"devtask/internal/text"
)

func asWritten(value string) (string, error) { return value, nil }

func parseBool(value string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "1", "true", "yes", "on":
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is not a boolean; write true or false (or 1/0, yes/no, on/off)", value)
}

// withoutUnitSpaces joins "1h 30 m" into one word. A space between two numbers stays, so that
// "1 30" is refused and not read as 130.
func withoutUnitSpaces(value string) (joined string) {
	for word := range strings.FieldsSeq(value) {
		if joined != "" && !unicode.IsLetter(rune(joined[len(joined)-1])) && !unicode.IsLetter(rune(word[0])) {
			joined += " "
		}
		joined += word
	}
	return joined
}

func parseDuration(value string) (time.Duration, error) {
	compact := strings.ToLower(withoutUnitSpaces(value))
	if seconds, err := strconv.ParseFloat(compact, 64); err == nil && seconds >= 0 && seconds < math.MaxInt32 {
		return time.Duration(seconds * float64(time.Second)), nil
	}
	if d, err := time.ParseDuration(compact); err == nil && d >= 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a duration; write seconds (90), or units (90s, 5m, 1h30m)", value)
}

func parseTimeout(value string) (time.Duration, error) {
	if strings.EqualFold(strings.TrimSpace(value), "none") {
		return 0, nil
	}
	d, err := parseDuration(value)
	if err == nil && d == 0 {
		err = errors.New("a timeout of 0 would end every stage at once; for no limit write none")
	}
	return d, err
}

func atLeast(least int) func(string) (int, error) {
	return func(value string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || n < least {
			return 0, fmt.Errorf("%q is not a whole number of at least %d", value, least)
		}
		return n, nil
	}
}

func parseChoice[T ~string](value string, choices ...T) (T, error) {
	chosen := T(strings.ToLower(strings.TrimSpace(value)))
	if slices.Contains(choices, chosen) {
		return chosen, nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	message := fmt.Sprintf("%q is not one of %s.%s", value, strings.Join(names, ", "), text.Suggest(value, names))
	return "", &Error{Message: message}
}

func parseSync(value string) (Sync, error) {
	return parseChoice(value, SyncFetch, SyncStrict, SyncNone, SyncPull)
}

func parseKind(value string) (Kind, error) { return parseChoice(value, Kinds()...) }

// parseWord takes what may go on git's command line without becoming an option.
func parseWord[T ~string](value string) (T, error) {
	value = strings.TrimSpace(value)
	if value == "" || value[0] == '-' || strings.ContainsFunc(value, unicode.IsControl) {
		return "", fmt.Errorf("%q is not a name that git knows; "+
			"it must be one line that does not start with a dash", value)
	}
	return T(value), nil
}

func parseBranch(value string) (string, error) {
	name, err := parseWord[string](value)
	isRevision := strings.ContainsAny(name, ` ~^:?*[\`) || strings.Contains(name, "..") || strings.Contains(name, "@{")
	if err == nil && isRevision {
		err = fmt.Errorf("%q is not a branch name; to run on a revision, use from", value)
	}
	return strings.TrimPrefix(name, "refs/heads/"), err
}

func parsePath(value string) (string, error) {
	if strings.TrimSpace(value) == "" || strings.ContainsFunc(value, unicode.IsControl) {
		return "", fmt.Errorf("%q is not a path; write one on one line", value)
	}
	return value, nil
}

func parseURL(value string) (string, error) {
	if !strings.HasPrefix(value, "http://") && !strings.HasPrefix(value, "https://") {
		return "", fmt.Errorf("%q is not a URL; write one such as http://127.0.0.1:$DEVTASK_PORT/health", value)
	}
	return value, nil
}

func parseGlobLines(value string) ([]string, error) {
	var patterns []string
	for line := range strings.SplitSeq(value, "\n") {
		pattern, err := ParseGlob(line)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// IsTrue reports whether value is one of the spellings of true.
func IsTrue(value string) bool {
	on, _ := parseBool(value)
	return on
}

func parseCommand(value string) (string, error) {
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			return strings.TrimRight(value, "\n"), nil
		}
	}
	return "", errors.New("the command is empty; write one, or remove this entry")
}

func parseName(value string) (string, error) {
	if strings.TrimSpace(value) == "" || value[0] == '-' || strings.ContainsFunc(value, unicode.IsControl) {
		return "", fmt.Errorf("%q cannot be a name; write one line that does not start with a dash", value)
	}
	return norm.NFC.String(value), nil
}

func parseDir(value string) (string, error) {
	dir, err := parsePath(value)
	if err == nil && (filepath.IsAbs(dir) || strings.HasPrefix(dir, "~/")) {
		err = fmt.Errorf("dir %q is outside the worktree; write a path relative to this file", value)
	}
	return path.Clean(dir), err
}

func parseCache(value string) (string, error) {
	pattern, err := ParseGlob(strings.TrimSuffix(value, "/**"))
	if err == nil && strings.Trim(path.Base(pattern), "*") == "" && strings.Trim(path.Dir(pattern), "*.") == "" {
		err = fmt.Errorf("the cache %q would keep every new file out of the result; name the folders", value)
	}
	return pattern, err
}

// absolute resolves a path that starts at dir, or with ~ at home.
func absolute(path, dir, home string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok && home != "" {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func parseSwitch(value string) (Choice, error) {
	on, err := parseBool(value)
	if on {
		return On, err
	}
	return Off, err
}

// parseSize reads bytes, or a number with a unit. A K is 1024 however it is spelt.
func parseSize(value string) (int64, error) {
	compact := strings.ToUpper(withoutUnitSpaces(value))
	number, unit := strings.TrimSuffix(strings.TrimSuffix(compact, "B"), "I"), 1.0
	for i, letter := range []string{"K", "M", "G", "T"} {
		if rest, found := strings.CutSuffix(number, letter); found {
			number, unit = rest, math.Pow(1024, float64(i+1))
			break
		}
	}
	count, err := strconv.ParseFloat(number, 64)
	isSize := count >= 0 && count*unit < math.MaxInt64
	if err != nil || !isSize {
		return 0, fmt.Errorf("%q is not a size; write one such as 500MiB or 2GiB", value)
	}
	return int64(count * unit), nil
}
