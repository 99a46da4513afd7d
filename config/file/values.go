package file

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"mvdan.cc/sh/v3/syntax"

	"devtask/config"
	"devtask/config/settings"
)

func asWritten(value string) (string, error) { return value, nil }

func parseKind(value string) (config.Kind, error) {
	return settings.ParseChoice(value, config.Kinds()...)
}

func parseURL(value string) (string, error) {
	if !strings.HasPrefix(value, "http://") && !strings.HasPrefix(value, "https://") {
		return "", fmt.Errorf("%q is not a URL; write one such as http://127.0.0.1:$DEVTASK_PORT/health", value)
	}
	return value, nil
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
	dir, err := settings.ParsePath(value)
	if err == nil && (filepath.IsAbs(dir) || strings.HasPrefix(dir, "~/")) {
		err = fmt.Errorf("dir %q is outside the worktree; write a path relative to this file", value)
	}
	return path.Clean(dir), err
}

func parseCache(value string) (string, error) {
	pattern, err := config.ParseGlob(strings.TrimSuffix(value, "/**"))
	if err == nil && strings.Trim(path.Base(pattern), "*") == "" && strings.Trim(path.Dir(pattern), "*.") == "" {
		err = fmt.Errorf("the cache %q would keep every new file out of the result; name the folders", value)
	}
	return pattern, err
}

// parseShared also takes the path of a sibling, such as ../data.
func parseShared(value string) (string, error) {
	clean := path.Clean(value)
	if strings.HasPrefix(clean, "../") && !strings.ContainsFunc(clean, unicode.IsControl) {
		if strings.ContainsAny(clean, config.GlobSymbols) {
			return "", fmt.Errorf("%q is outside the project, where a glob cannot be used; name each path", value)
		}
		return clean, nil
	}
	return config.ParseGlob(value)
}

func parseParamName(value string) (string, error) {
	switch {
	case !syntax.ValidName(value):
		return "", fmt.Errorf("the parameter %q arrives as a variable, so its name must be letters, digits and _, "+
			"with no digit first", value)
	case strings.HasPrefix(value, "DEVTASK_"):
		return "", fmt.Errorf("names such as %s are devtask's own; choose another", value)
	}
	return value, nil
}
