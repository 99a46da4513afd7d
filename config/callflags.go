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
		{Flag: "interactive", Help: "let the task's stages take keys, as with interactive: true"},
	}
}

// Once is what the CallFlags say.
type Once struct {
	Name        string
	Interactive bool
}

func parseOnce(flags map[string]string) (once Once, err error) {
	if name, given := flags["name"]; given {
		if once.Name, err = parseRunName(name); err != nil {
			return Once{}, &Error{Message: "--name: " + err.Error()}
		}
	}
	if value, given := flags["interactive"]; given {
		if once.Interactive, err = parseBool(value); err != nil {
			return Once{}, &Error{Message: "--interactive: " + err.Error()}
		}
	}
	return once, nil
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
