package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"devtask/internal/text"
)

// longestRunName is in characters.
const longestRunName = 100

// CallFlags lists the flags that make sense for one call only. They have no variable and no key.
func CallFlags() []Option {
	return []Option{
		{Flag: "name", Value: "TEXT", Help: "what lists, the branch and the commit call the run"},
		{Flag: "after", Value: "RUN", Help: "run on top of that run's result, and include it in this one"},
		{Flag: "interactive", Help: "let the task's stages take keys, as with interactive: true"},
	}
}

// Once is what the CallFlags say.
type Once struct {
	Name string
	// After is a run, as the user named it.
	After       string
	Interactive bool
}

func parseOnce(flags map[string]string) (once Once, err error) {
	if name, given := flags["name"]; given {
		if once.Name, err = parseRunName(name); err != nil {
			return Once{}, &Error{Message: "--name: " + err.Error()}
		}
	}
	after, given := flags["after"]
	once.After = strings.TrimSpace(after)
	if given && once.After == "" { // an unset variable must not mean the latest
		return Once{}, &Error{Message: "--after: name a run; to see them all: devtask runs"}
	}
	if value, given := flags["interactive"]; given {
		if once.Interactive, err = parseBool(value); err != nil {
			return Once{}, &Error{Message: "--interactive: " + err.Error()}
		}
	}
	return once, nil
}

// settleAfter refuses the flags that choose other code than --after does, and lets it outrank
// their variables.
func settleAfter(values layer, flags map[string]string) error {
	for _, rival := range []rivalSetting{
		{"from", "from"}, {"each", "each"}, {"watch", "watch"},
		{"in_place", "in-place"}, {"isolate", "no-worktree-isolation"},
	} {
		value, given := flags[rival.flag]
		on, notASwitch := parseBool(value)
		if given && (on || notASwitch != nil || rival.key == "from") {
			return &Error{Message: "--after runs in a worktree of that run's result, so it does not go with --" +
				rival.flag + "; drop one of the two"}
		}
		delete(values, rival.key)
	}
	values["isolate"] = "true"
	return nil
}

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
