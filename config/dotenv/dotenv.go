// Package dotenv reads .env files.
package dotenv

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/proc"
)

const (
	// maxDotenv bounds a task's dotenv files together with what they expand to.
	maxDotenv = 4 << 20
)

// Read reads files of NAME=value lines, as docker compose and Node's dotenv do. The
// later line wins, and a file that is absent is skipped, as on a fresh clone. A reference
// expands to env's value, or else to an earlier line's. No error holds a value.
func Read(paths []string, env proc.Env) (proc.Env, error) {
	if len(paths) == 0 {
		return proc.Env{}, nil
	}
	d := newDotenv(env)
	for _, path := range paths {
		if !disk.Exists(path) {
			continue
		}
		source, err := config.ReadText(path, path, "keep large values in files of their own")
		if err != nil {
			return nil, err
		}
		if err := d.parse(path, source); err != nil {
			return nil, err
		}
	}
	return d.variables.With(), nil
}

// dotenv is the variables that have been read so far.
type dotenv struct {
	variables proc.Env
	// outer is the environment by name, and own the variables.
	outer, own map[string]string
	size       int

	name, comment *regexp.Regexp
}

func newDotenv(env proc.Env) *dotenv {
	d := &dotenv{
		outer: map[string]string{}, own: map[string]string{},
		name:    regexp.MustCompile(`^(?:export[ \t]+)?([\pL\pN_.\[\]-]+)[ \t]*`),
		comment: regexp.MustCompile(`[\t\p{Zs}]#.*`),
	}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		d.outer[name] = value
	}
	return d
}

func (d *dotenv) parse(file, source string) error {
	d.size += len(source)
	if d.size > maxDotenv {
		return config.Position{File: file}.Errorf("the dotenv files come to over %d MiB; list fewer", maxDotenv>>20)
	}
	// Files that were joined with cat have a BOM in the middle.
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }
	rest := source
	for {
		rest = strings.TrimLeftFunc(rest, isBlank)
		if rest == "" {
			return nil
		}
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		after, err := d.readAssignment(rest)
		if err != nil {
			// The line itself is never shown: it may hold a secret.
			line := 1 + strings.Count(source[:len(source)-len(rest)], "\n")
			return config.Position{File: file, Line: line, Column: 1}.Errorf("%v", err)
		}
		rest = after
	}
}

// readAssignment reads the NAME=value at the start of source, and returns the remaining lines.
func (d *dotenv) readAssignment(source string) (rest string, err error) {
	line, rest, _ := strings.Cut(source, "\n")
	match := d.name.FindStringSubmatch(line)
	if match != nil && endsLine(line[len(match[0]):]) {
		return rest, nil // a bare name passes the environment's value on, which every stage has
	}
	if match == nil || line[len(match[0])] != '=' && line[len(match[0])] != ':' {
		return "", errors.New("expected NAME=value; fix this line, or start it with # to skip it")
	}
	name := match[1]
	value, rest, err := d.readValue(source[len(match[0])+1:])
	if err != nil {
		return "", fmt.Errorf("the value of %s %w", name, err)
	}
	if strings.ContainsRune(value, 0) {
		return "", fmt.Errorf("the value of %s has a NUL, which no variable can hold; remove it", name)
	}
	if d.size > maxDotenv {
		return "", fmt.Errorf("with %s the variables expand to over %d MiB; check its references", name, maxDotenv>>20)
	}
	d.own[name] = value
	if len(d.own) > config.MaxVariables {
		return "", fmt.Errorf("this makes more than %d variables; keep data in a file that the task reads",
			config.MaxVariables)
	}
	d.variables = append(d.variables, name+"="+value)
	return rest, nil
}

// readValue reads up to the closing quote, or without quotes up to the end of the line.
// Its errors go on from "the value of NAME".
func (d *dotenv) readValue(source string) (value, rest string, err error) {
	line, rest, _ := strings.Cut(source, "\n")
	bare := strings.TrimSpace(d.comment.ReplaceAllString(line, ""))
	quoted := strings.TrimLeft(source, " \t")
	if quoted == "" || !strings.ContainsAny(quoted[:1], "\"'`") {
		value, err = d.expand(bare, valueContext{})
		return value, rest, err
	}
	quote := quoted[:1]
	switch end := closingQuote(quoted); {
	case end > 0 && endsLine(quoted[end+1:]):
		value = quoted[1:end]
		_, rest, _ = strings.Cut(quoted[end:], "\n")
	case len(bare) > 1 && strings.HasSuffix(bare, quote): // Node allows "{"a": 1}"
		value = bare[1 : len(bare)-1]
	case quote == "`": // docker compose does not treat it as a quote
		value, err = d.expand(bare, valueContext{})
		return value, rest, err
	case end < 0:
		return "", "", errors.New("opens a quote that is never closed; close it")
	default:
		return "", "", errors.New("has text after its closing quote; put all of it in one pair of quotes")
	}
	switch quote {
	case `"`:
		value, err = d.expand(value, valueContext{quoted: true})
	case "'":
		value = strings.ReplaceAll(value, `\'`, "'")
	}
	return value, rest, err
}

// closingQuote is negative if there is none.
func closingQuote(quoted string) int {
	quote := quoted[0]
	for i := 1; i < len(quoted); i++ {
		if quoted[i] == quote {
			return i
		}
		if quoted[i] != '\\' || i+1 == len(quoted) {
			continue
		}
		// Between the other quotes a backslash is mostly text, as in 'C:\dir\'.
		if quote == '"' || quoted[i+1] == quote && !endsLine(quoted[i+2:]) {
			i++
		}
	}
	return -1
}

// endsLine reports whether no more than a comment is left of the line that s starts in.
func endsLine(s string) bool {
	s = strings.TrimLeftFunc(s, func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })
	return s == "" || s[0] == '\n' || s[0] == '#'
}
