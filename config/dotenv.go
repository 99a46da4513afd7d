package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

const (
	// maxDotenv bounds a task's dotenv files together with what they expand to.
	maxDotenv = 4 << 20
	// maxVariables bounds those files' names, and an env's: bash takes the square
	// of their number to start.
	maxVariables = 10_000
)

// ReadDotenv reads files of NAME=value lines, of which the later wins. A file
// that is absent is skipped, as on a fresh clone. $NAME and ${NAME} expand, to
// an earlier line's value or to env's, except between single quotes.
func ReadDotenv(paths []string, env proc.Env) (proc.Env, error) {
	if len(paths) == 0 {
		return proc.Env{}, nil
	}
	d := newDotenv(env)
	for _, path := range paths {
		if !disk.Exists(path) {
			continue
		}
		source, err := readText(path, path, "keep large values in files of their own")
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

	assignment, comment       *regexp.Regexp
	reference, shortReference *regexp.Regexp
	escapes                   *strings.Replacer
}

func newDotenv(env proc.Env) *dotenv {
	const short = `\\[\\"$nrt]|\$([A-Za-z_]\w*)`
	d := &dotenv{
		outer: map[string]string{}, own: map[string]string{},
		assignment:     regexp.MustCompile(`^(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=`),
		comment:        regexp.MustCompile(`[\t\p{Zs}]#.*`),
		reference:      regexp.MustCompile(short + `|\$\{(\w+)(?::-([^}]*))?\}`),
		shortReference: regexp.MustCompile(short),
		escapes:        strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\\`, `\`, `\`, ""),
	}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		d.outer[name] = value
	}
	return d
}

// expand stops replacing once the size has passed maxDotenv.
func (d *dotenv) expand(value string, quoted bool) string {
	replace := func(match string) string {
		replacement := d.valueOf(match, quoted)
		d.size += len(replacement)
		if d.size > maxDotenv {
			return ""
		}
		return replacement
	}
	// Behind the last brace, each ${ would search all the rest for its end.
	end := strings.LastIndexByte(value, '}') + 1
	return d.reference.ReplaceAllStringFunc(value[:end], replace) +
		d.shortReference.ReplaceAllStringFunc(value[end:], replace)
}

func (d *dotenv) valueOf(match string, quoted bool) string {
	if match[0] == '\\' {
		if !quoted && match != `\$` {
			return match
		}
		return d.escapes.Replace(match)
	}
	parts := d.reference.FindStringSubmatch(match)
	bare, name, fallback := parts[1], parts[1]+parts[2], parts[3]
	if known, set := d.outer[name]; set || d.own[name] != "" {
		return cmp.Or(known, d.own[name], fallback)
	}
	if bare != "" {
		return match // more likely part of a password than a reference
	}
	return fallback
}

func (d *dotenv) parse(file, source string) error {
	d.size += len(source)
	if d.size > maxDotenv {
		return position{file: file}.errorf("the dotenv files come to over %d MiB; list fewer", maxDotenv>>20)
	}
	rest := source
	for {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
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
			return position{file: file, line: line, column: 1}.errorf("%v", err)
		}
		rest = after
	}
}

// readAssignment takes the NAME=value that source starts with, and returns the lines behind it.
func (d *dotenv) readAssignment(source string) (rest string, err error) {
	line, _, _ := strings.Cut(source, "\n")
	match := d.assignment.FindStringSubmatch(line)
	if match == nil {
		return "", errors.New("expected NAME=value; mend this line, or start it with # to skip it")
	}
	name := match[1]
	value, rest, closed := d.readValue(source[len(match[0]):])
	if !closed {
		return "", fmt.Errorf("the quote that opens the value of %s is never closed; close it", name)
	}
	trailing, rest, _ := strings.Cut(rest, "\n")
	trailing = strings.TrimSpace(trailing)
	if trailing != "" && trailing[0] != '#' || strings.ContainsRune(value, 0) {
		return "", fmt.Errorf("the value of %s has text after its closing quote, or a NUL; "+
			"put all of it in one pair of quotes", name)
	}
	if d.size > maxDotenv {
		return "", fmt.Errorf("with %s the variables expand to over %d MiB; check its references", name, maxDotenv>>20)
	}
	d.own[name] = value
	if len(d.own) > maxVariables {
		return "", fmt.Errorf("this makes more than %d variables; keep data in a file that the task reads",
			maxVariables)
	}
	d.variables = append(d.variables, name+"="+value)
	return rest, nil
}

// readValue reads up to the closing quote, or without quotes up to the end of the line.
func (d *dotenv) readValue(source string) (value, rest string, closed bool) {
	quoted := strings.TrimLeft(source, " \t")
	if !strings.HasPrefix(quoted, `"`) && !strings.HasPrefix(quoted, "'") {
		line, _, _ := strings.Cut(source, "\n")
		bare := strings.TrimSpace(d.comment.ReplaceAllString(line, ""))
		return d.expand(bare, false), source[len(line):], true
	}
	end := closingQuote(quoted)
	if end < 0 {
		return "", "", false
	}
	value = quoted[1:end]
	if quoted[0] == '"' {
		value = d.expand(value, true)
	}
	return value, quoted[end+1:], true
}

func closingQuote(quoted string) int {
	for i := 1; i < len(quoted); i++ {
		if quoted[i] == quoted[0] {
			return i
		}
		if quoted[i] == '\\' && quoted[0] == '"' {
			i++
		}
	}
	return -1
}
