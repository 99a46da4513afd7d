package config

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// ReadDotenv reads files of NAME=value lines, of which the later wins. A file
// that is absent is skipped, as on a fresh clone. $NAME and ${NAME} expand, to
// an earlier line's value or to env's, except between single quotes.
func ReadDotenv(paths []string, env proc.Env) (proc.Env, error) {
	var variables proc.Env
	for _, path := range paths {
		if !disk.Exists(path) {
			continue
		}
		source, err := readText(path, path)
		if err != nil {
			return nil, err
		}
		if variables, err = parseDotenv(path, source, variables, env); err != nil {
			return nil, err
		}
	}
	return variables.With(), nil
}

func parseDotenv(file, source string, variables, env proc.Env) (proc.Env, error) {
	assignment := regexp.MustCompile(`^(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=`)
	reference := regexp.MustCompile(`\\[\\"$nrt]|\$\{(\w+)(?::-([^}]*))?\}|\$([A-Za-z_]\w*)`)
	comment := regexp.MustCompile(`[\t\p{Zs}]#.*`)
	expand := func(value string, quoted bool) string {
		return reference.ReplaceAllStringFunc(value, func(match string) string {
			if match[0] == '\\' {
				if !quoted && match != `\$` {
					return match
				}
				return strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\\`, `\`, `\`, "").Replace(match)
			}
			parts := reference.FindStringSubmatch(match)
			name := parts[1] + parts[3]
			if known, set := env.Lookup(name); set || variables.Get(name) != "" {
				return cmp.Or(known, variables.Get(name), parts[2])
			}
			if parts[3] != "" {
				return match // more likely part of a password than a reference
			}
			return parts[2]
		})
	}

	for rest := source; ; {
		if rest = strings.TrimLeftFunc(rest, unicode.IsSpace); rest == "" {
			return variables, nil
		}
		// The line itself is never shown: it may hold a secret.
		start := len(source) - len(rest)
		fail := func(format string, args ...any) error {
			return position{file: file, line: 1 + strings.Count(source[:start], "\n"), column: 1}.errorf(format, args...)
		}
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		match := assignment.FindStringSubmatch(rest)
		if match == nil {
			return nil, fail("expected NAME=value; mend this line, or start it with # to skip it")
		}
		name := match[1]
		var value, after string
		rest = rest[len(match[0]):]
		if quoted := strings.TrimLeft(rest, " \t"); quoted != "" && (quoted[0] == '"' || quoted[0] == '\'') {
			end := closingQuote(quoted)
			if end < 0 {
				return nil, fail("the quote that opens the value of %s is never closed; close it", name)
			}
			if value = quoted[1:end]; quoted[0] == '"' {
				value = expand(value, true)
			}
			after, rest, _ = strings.Cut(quoted[end+1:], "\n")
		} else {
			value, rest, _ = strings.Cut(rest, "\n")
			value = expand(strings.TrimSpace(comment.ReplaceAllString(value, "")), false)
		}
		if after = strings.TrimSpace(after); after != "" && after[0] != '#' || strings.ContainsRune(value, 0) {
			return nil, fail("the value of %s has text after its closing quote, or a NUL; put all of it in one pair of quotes", name)
		}
		variables = append(variables, name+"="+value)
	}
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
