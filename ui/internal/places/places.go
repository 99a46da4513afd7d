// Package places finds the file:line places in a tool's output, and opens an editor at one.
package places

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	mostPlaces = 500
	// longestLine is as far as a line is searched.
	longestLine = 500
)

// Place is a line of one of the user's files.
type Place struct {
	// File starts at the top of the checkout.
	File         string
	Line, Column int
	// Row is the index of the line of output, and Says the rest of that.
	Row  int
	Says string
}

const name = `([^\s:"'()<>\[\]|,]+)`

// Each pattern has the file, the line, and perhaps the column.
var patterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`File "([^"]+)", line (\d+)()`),              // Python
		regexp.MustCompile(`(?:file://)?` + name + `:(\d+)(?::(\d+))?`), // most tools
		regexp.MustCompile(name + `\((\d+),(\d+)\)`),                    // tsc
		regexp.MustCompile(name + `:\[(\d+),(\d+)\]`),                   // Maven
		regexp.MustCompile(name + `:? line (\d+)()`),                    // shells and Perl
		regexp.MustCompile(`^\s*([^:]+):(\d+)(?::(\d+))?`),              // a path with spaces
		regexp.MustCompile(`\((?:file://)?(/[^():]+):(\d+)(?::(\d+))?`), // the same in a stack trace
	}
})

// underHeading is a place whose file stands on a line above, as ESLint prints it.
var underHeading = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^()\s+(\d+):(\d+)\s`) })

// Find lists the places in lines of plain text, each once. Own returns the files that a printed
// path may mean, the likeliest first.
func Find(lines []string, own func(printed string) []string) (found []Place) {
	known := map[string][]string{}
	seen := map[Place]bool{}
	heading, headingRow := "", -1
	for row, line := range lines {
		line = line[:min(len(line), longestLine)]
		if line != "" && !strings.HasPrefix(line, " ") {
			heading, headingRow = line, row
		}
		for _, m := range matches(line) {
			printed := cmp.Or(line[m[2]:m[3]], heading)
			if _, has := known[printed]; !has {
				known[printed] = slices.DeleteFunc(own(printed), isDependency)
			}
			if len(known[printed]) == 0 {
				continue
			}
			place := Place{File: likeliest(known[printed], lines[row:])}
			place.Line, _ = strconv.Atoi(line[m[4]:m[5]])
			if seen[place] || place.Line == 0 {
				break
			}
			seen[place] = true
			if m[6] >= 0 {
				place.Column, _ = strconv.Atoi(line[m[6]:m[7]])
			}
			place.Row, place.Says = row, strings.Trim(line[m[1]:], " \t:,-)]")
			isFrame := strings.HasPrefix(strings.TrimSpace(line), `File "`)
			if isFrame {
				place.Says = cmp.Or(raised(lines[row:]), place.Says)
			} else if place.Says == "" && heading != line {
				place.Says = heading
			}
			// Python prints the frame that raised last, and that is the one to see first.
			at := len(found)
			for isFrame && at > 0 && found[at-1].Row > headingRow {
				at--
			}
			found = slices.Insert(found, at, place)
			break
		}
		if len(found) == mostPlaces {
			break
		}
	}
	return found
}

func matches(line string) (all [][]int) {
	if !strings.ContainsAny(line, "123456789") ||
		!strings.ContainsAny(line, ":(") && !strings.Contains(line, " line ") {
		return nil
	}
	for _, pattern := range append(patterns(), underHeading()) {
		all = append(all, pattern.FindAllStringSubmatchIndex(line, 3)...)
	}
	return all
}

// raised is the line that ends a traceback.
func raised(following []string) string {
	const reach = 200
	for _, line := range following[:min(len(following), reach)] {
		if line != "" && !strings.HasPrefix(line, " ") {
			return line
		}
	}
	return ""
}

func isDependency(file string) bool {
	return strings.Contains(file, "node_modules/") || strings.Contains(file, "site-packages/")
}

// likeliest settles between files of one name by the next line that ends a word in the folder
// of one, as go test names a package after its failures.
func likeliest(files, following []string) string {
	const reach = 200
	if len(files) == 1 {
		return files[0]
	}
	for _, line := range following[:min(len(following), reach)] {
		best := ""
		for word := range strings.FieldsSeq(line) {
			for _, file := range files {
				if strings.HasSuffix(strings.TrimRight(word, "'"), "/"+path.Dir(file)) && len(file) > len(best) {
					best = file
				}
			}
		}
		if best != "" || strings.HasPrefix(line, "FAIL ") {
			return cmp.Or(best, files[0])
		}
	}
	return files[0]
}

// EditorArgs are the arguments that open a file at a line, for the command in $EDITOR.
func EditorArgs(editor, file string, line, column int) []string {
	if line == 0 {
		return []string{file}
	}
	number := strconv.Itoa(line)
	place := file + ":" + number + ":" + strconv.Itoa(max(1, column))
	for word := range strings.FieldsSeq(editor) {
		switch path.Base(strings.Trim(word, `"'`)) {
		case "code", "code-insiders", "codium", "cursor", "windsurf":
			return []string{"--goto", place}
		case "subl", "zed", "hx", "helix":
			return []string{place}
		case "idea", "goland", "pycharm", "webstorm", "clion", "rustrover", "kate", "mate":
			return []string{"--line", number, file}
		}
	}
	return []string{"+" + number, file}
}
