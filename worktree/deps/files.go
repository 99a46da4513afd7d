package deps

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"devtask/internal/disk"
	"devtask/internal/text"
)

func readText(path string) (string, error) {
	const longest = 4 << 20
	data, err := disk.ReadRegular(path, longest)
	return text.Decode(data), err
}

// textOf is empty for a file that cannot be read. Lockfiles are among the files, and are large.
func textOf(parts ...string) string {
	const longest = 64 << 20
	data, _ := disk.ReadRegular(filepath.Join(parts...), longest)
	return text.Decode(data)
}

// readTOML leaves empty what it cannot read: the tool itself will say what is wrong.
func readTOML[T any](parts ...string) (value T) {
	_ = toml.Unmarshal([]byte(textOf(parts...)), &value)
	return value
}

// readJSON is readTOML for JSON. A field of the wrong type stays empty, and the others are read.
func readJSON[T any](parts ...string) (value T) {
	_ = json.Unmarshal([]byte(textOf(parts...)), &value)
	return value
}

// decodeTOML and decodeJSON give the line of a mistake.
func decodeTOML(source string, into any) error {
	err := toml.Unmarshal([]byte(source), into)
	if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := mistake.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func decodeJSON(source string, into any) error {
	err := json.Unmarshal([]byte(source), into)
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err); isMismatch {
		offset, err = mismatch.Offset, fmt.Errorf("unexpected %s", mismatch.Value)
	} else {
		return err
	}
	return fmt.Errorf("line %d: %w", 1+strings.Count(source[:max(0, offset-1)], "\n"), err)
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// matching lists the paths in dir that a glob matches, whatever characters dir has.
func matching(dir, glob string) []string {
	matches, _ := fs.Glob(os.DirFS(dir), glob)
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches
}

// upward lists dir and the directories above it, as far as root.
func upward(dir, root string) []string {
	dirs := []string{dir}
	for root != "" && dir != root && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

func hasMatch(pattern, source string) bool { return regexp.MustCompile(pattern).MatchString(source) }

// captures lists what the first group of a pattern matches.
func captures(pattern, source string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(source, -1) {
		found = append(found, match[1])
	}
	return found
}

// literal is a glob that matches only this path.
func literal(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace(path)
}

// modified is the zero time for what is not there.
func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func hasAny(dir string, names ...string) bool { return firstOf(dir, names...) != "" }

// firstOf is the first of these names that dir has. One that starts with * stands for any with its ending.
func firstOf(dir string, names ...string) string {
	for _, name := range names {
		if strings.HasPrefix(name, "*") {
			if found := matching(dir, name); len(found) > 0 {
				return filepath.Base(found[0])
			}
		} else if disk.Exists(filepath.Join(dir, name)) {
			return name
		}
	}
	return ""
}

// tomlPath matches the key path, in whatever table, outside a comment.
const tomlPath = `(?m)^[^#\n]*\bpath\s*=\s*["']([^"'\n]+)`

func keysInOrder(object json.RawMessage) []string {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, err := decoder.Token(); err != nil || opening != json.Delim('{') {
		return nil
	}
	var keys []string
	for decoder.More() {
		token, _ := decoder.Token()
		if key, ok := token.(string); ok && decoder.Decode(new(json.RawMessage)) == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
