package settings

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"devtask/config"
	"devtask/internal/text"
)

// ParseBool accepts true, yes, on and 1, and their opposites, in any case.
func ParseBool(value string) (bool, error) {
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

// ParseDuration accepts seconds, or numbers with units.
func ParseDuration(value string) (time.Duration, error) {
	compact := strings.ToLower(withoutUnitSpaces(value))
	if seconds, err := strconv.ParseFloat(compact, 64); err == nil && seconds >= 0 && seconds < math.MaxInt32 {
		return time.Duration(seconds * float64(time.Second)), nil
	}
	if d, err := time.ParseDuration(compact); err == nil && d >= 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a duration; write seconds (90), or units (90s, 5m, 1h30m)", value)
}

// ParseTimeout is like ParseDuration, but returns zero for "none" and refuses 0.
func ParseTimeout(value string) (time.Duration, error) {
	if strings.EqualFold(strings.TrimSpace(value), "none") {
		return 0, nil
	}
	d, err := ParseDuration(value)
	if err == nil && d == 0 {
		err = errors.New("a timeout of 0 would end every stage at once; for no limit write none")
	}
	return d, err
}

// AtLeast returns a parser of whole numbers.
func AtLeast(least int) func(string) (int, error) {
	return func(value string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || n < least {
			return 0, fmt.Errorf("%q is not a whole number of at least %d", value, least)
		}
		return n, nil
	}
}

// ParseChoice accepts one of the choices, in any case.
func ParseChoice[T ~string](value string, choices ...T) (T, error) {
	chosen := T(strings.ToLower(strings.TrimSpace(value)))
	if slices.Contains(choices, chosen) {
		return chosen, nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	message := fmt.Sprintf("%q is not one of %s.%s", value, strings.Join(names, ", "), text.Suggest(value, names))
	return "", &config.Error{Message: message}
}

func parseSync(value string) (config.Sync, error) {
	return ParseChoice(value, config.SyncFetch, config.SyncStrict, config.SyncNone, config.SyncPull)
}

// ParseWord takes what may go on git's command line without becoming an option.
func ParseWord[T ~string](value string) (T, error) {
	value = strings.TrimSpace(value)
	if value == "" || value[0] == '-' || strings.ContainsFunc(value, unicode.IsControl) {
		return "", fmt.Errorf("%q is not a name that git knows; "+
			"it must be one line that does not start with a dash", value)
	}
	return T(value), nil
}

func parseBranch(value string) (string, error) {
	name, err := ParseWord[string](value)
	isRevision := strings.ContainsAny(name, ` ~^:?*[\`) || strings.Contains(name, "..") || strings.Contains(name, "@{")
	if err == nil && isRevision {
		err = fmt.Errorf("%q is not a branch name; to run on a revision, use from", value)
	}
	return strings.TrimPrefix(name, "refs/heads/"), err
}

// ParsePath accepts any text of one line.
func ParsePath(value string) (string, error) {
	if strings.TrimSpace(value) == "" || strings.ContainsFunc(value, unicode.IsControl) {
		return "", fmt.Errorf("%q is not a path; write one on one line", value)
	}
	return value, nil
}

func parseGlobLines(value string) ([]string, error) {
	var patterns []string
	for line := range strings.SplitSeq(value, "\n") {
		pattern, err := config.ParseGlob(line)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// IsTrue reports whether value is one of the spellings of true.
func IsTrue(value string) bool {
	on, _ := ParseBool(value)
	return on
}

// Absolute resolves a path that starts at dir, or with ~ at home.
func Absolute(path, dir, home string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok && home != "" {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func parseSwitch(value string) (config.Choice, error) {
	on, err := ParseBool(value)
	if on {
		return config.On, err
	}
	return config.Off, err
}

// parseSize reads bytes, or a number with a unit. A K is 1024 however it is spelled.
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

// parseRunner returns an empty name for local.
func parseRunner(name string) (string, error) {
	word, err := ParseWord[string](name)
	if err != nil {
		return "", fmt.Errorf("%q is not the name of a runner, or local", name)
	}
	if word == config.Local {
		return "", nil
	}
	return word, nil
}

// longestRunName is in characters.
const longestRunName = 100

func parseRunName(name string) (string, error) {
	name = strings.TrimSpace(name)
	switch length := utf8.RuneCountInString(name); {
	case length == 0:
		return "", errors.New("the name is empty; give a few words, or drop the flag")
	case length > longestRunName:
		return "", fmt.Errorf("the name has %d characters; shorten it to %d", length, longestRunName)
	case !utf8.ValidString(name) || text.Safe(name) != name:
		return "", fmt.Errorf("%s has a line break or a control character; give one line of text", strconv.Quote(name))
	}
	return name, nil
}

// parseAfter reads one run from each line.
func parseAfter(lines string) (runs []string, _ error) {
	for run := range strings.SplitSeq(lines, "\n") {
		if run = strings.TrimSpace(run); run == "" { // an unset variable must not mean the latest run
			return nil, errors.New("name a run; to see them all: devtask runs")
		}
		runs = append(runs, run)
	}
	return runs, nil
}
