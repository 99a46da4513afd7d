// Package branchname builds the name of a result's branch from a pattern, and recognizes such names.
package branchname

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"devtask/internal/text"
)

const (
	// defaultPattern is used when none is set.
	defaultPattern = "{kind}/{task}-{id}"
	// longest leaves room for ".lock", and for a remote's name, in a file name of 255 bytes.
	longest = 200

	passed, unfinished = "feat", "wip"
)

// Run is what a name is made of.
type Run struct {
	ID, Task string
	// Name is what the user called the run. It falls back to Task.
	Name   string
	Passed bool
}

// Parse checks a pattern. Whatever is filled into one that passes, git takes the name,
// and a shell takes it as one word.
func Parse(pattern string) (string, error) {
	if err := check(pattern); err != nil {
		return "", fmt.Errorf("the branch pattern %q %w", pattern, err)
	}
	return pattern, nil
}

func check(pattern string) error {
	placeholders := []string{"{task}", "{id}", "{kind}", "{name}"}
	for _, written := range regexp.MustCompile(`\{[^{}]*\}`).FindAllString(pattern, -1) {
		if !slices.Contains(placeholders, written) {
			return fmt.Errorf("has the unknown placeholder %s; there are %s.%s",
				text.Safe(written), text.List(placeholders), text.Suggest(written, placeholders))
		}
	}
	name := fill(pattern, Run{ID: "k3f9a2", Task: strings.Repeat("x", longest), Passed: true})
	isOdd := func(r rune) bool { return !isOfWord(r) && !strings.ContainsRune("-./+#", r) }
	switch odd := strings.IndexFunc(name, isOdd); {
	case odd >= 0:
		return fmt.Errorf("has a %q; use letters, digits, placeholders and - _ . / + #", []rune(name[odd:])[0])
	case !strings.Contains(pattern, "{id}"):
		return errors.New("lacks {id}, which keeps the branches of two runs apart; add it, as in bot/{task}-{id}")
	case strings.IndexFunc(name, isOfWord) != 0:
		return errors.New("must start with a letter, a digit or a placeholder")
	case strings.HasPrefix(name, "refs/"):
		return errors.New("starts with refs/; give the branch's name alone")
	case len(name) > longest:
		return fmt.Errorf("can give a name of over %d bytes; shorten it", longest)
	}
	for _, refused := range []string{"//", "..", "/."} {
		if strings.Contains(name, refused) {
			return fmt.Errorf("has %q, which git does not allow in a name; take it out", refused)
		}
	}
	if strings.HasSuffix(name, "/") || strings.HasSuffix(name, ".") || strings.Contains(name+"/", ".lock/") {
		return errors.New("ends in / or a dot, or has a part that ends in .lock, which git does not allow")
	}
	return nil
}

func isOfWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

func fill(pattern string, run Run) string {
	kind := unfinished
	if run.Passed {
		kind = passed
	}
	return strings.NewReplacer(
		"{task}", text.Slug(run.Task), "{name}", text.Slug(cmp.Or(run.Name, run.Task)), "{id}", run.ID, "{kind}", kind,
	).Replace(pattern)
}

// Names lists the names that a run's branch can have, the preferred one first. An empty or invalid pattern
// counts as the default.
func Names(pattern string, run Run) []string {
	if pattern == "" || check(pattern) != nil {
		pattern = defaultPattern
	}
	// A task may be called lock.
	name := strings.TrimSuffix(strings.ReplaceAll(fill(pattern, run)+"/", ".lock/", "-lock/"), "/")
	// People and scripts take such a name for a pass, however it came about.
	if !run.Passed && hasKind(name, passed) {
		name = unfinished + strings.TrimPrefix(name, passed)
	}
	return forms(name)
}

// forms returns a name, and its fallback for when a branch such as bot blocks bot/x.
func forms(name string) []string {
	return slices.Compact([]string{name, strings.ReplaceAll(name, "/", "-")})
}

// LooksDefault reports whether a name starts like those of the default pattern.
func LooksDefault(name string) bool { return hasKind(name, passed) || hasKind(name, unfinished) }

func hasKind(name, kind string) bool {
	return strings.HasPrefix(name, kind+"/") || strings.HasPrefix(name, kind+"-")
}

// IsOf reports whether a run gave this name to its branch. Preferred is the first of its Names, or empty if it
// had the default pattern.
func IsOf(name, id, preferred string) bool {
	if preferred != "" {
		return slices.Contains(forms(preferred), name)
	}
	return id != "" && LooksDefault(name) && strings.HasSuffix(name, "-"+id)
}
