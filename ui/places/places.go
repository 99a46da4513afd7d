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
	// contextLines is how many of the following lines can say more of a place.
	contextLines = 200
)

// Place is a line of one of the project's files.
type Place struct {
	// File starts at the top of the checkout.
	File         string
	Line, Column int
	// Row is the index of the line of output, and Message the rest of that line.
	Row     int
	Message string
}

const name = `([^\s:"'()<>\[\]|,]+)`

// Each pattern has three groups: the file, the line and the column. The first and the last may be empty.
var patterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`File "([^"]+)", line (\d+)()`),              // Python
		regexp.MustCompile(`(?:file://)?` + name + `:(\d+)(?::(\d+))?`), // most tools
		regexp.MustCompile(name + `\((\d+),(\d+)\)`),                    // tsc
		regexp.MustCompile(name + `:\[(\d+),(\d+)\]`),                   // Maven
		regexp.MustCompile(name + `:? line (\d+)()`),                    // shells and Perl
		regexp.MustCompile(`^\s*([^:]+):(\d+)(?::(\d+))?`),              // a path with spaces
		regexp.MustCompile(`\((?:file://)?(/[^():]+):(\d+)(?::(\d+))?`), // the same in a stack trace
		regexp.MustCompile(`^()\s+(\d+):(\d+)\s`),                       // ESLint, whose file is a heading above
	}
})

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
		for _, m := range mentionsIn(line) {
			printed := cmp.Or(m.file, heading)
			if _, has := known[printed]; !has {
				known[printed] = slices.DeleteFunc(own(printed), isDependency)
			}
			if len(known[printed]) == 0 {
				continue
			}
			place := Place{File: likeliest(known[printed], lines[row:]), Line: m.line}
			if seen[place] || place.Line == 0 {
				break
			}
			seen[place] = true
			place.Column, place.Row = m.column, row
			place.Message = strings.Trim(m.rest, " \t:,-)]")
			isFrame := strings.HasPrefix(strings.TrimSpace(line), `File "`)
			if isFrame {
				place.Message = cmp.Or(raised(lines[row:]), place.Message)
			} else if place.Message == "" && heading != line {
				place.Message = heading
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

// mention is what looks like a place in a line of output. Rest is what follows it there.
type mention struct {
	file, rest   string
	line, column int
}

func mentionsIn(line string) (all []mention) {
	// Most lines are ruled out without a pattern.
	hasSeparator := strings.ContainsAny(line, ":(") || strings.Contains(line, " line ")
	if !hasSeparator || !strings.ContainsAny(line, "123456789") {
		return nil
	}
	for _, pattern := range patterns() {
		for _, at := range pattern.FindAllStringSubmatchIndex(line, 3) {
			m := mention{file: line[at[2]:at[3]], rest: line[at[1]:]}
			m.line, _ = strconv.Atoi(line[at[4]:at[5]])
			if at[6] >= 0 {
				m.column, _ = strconv.Atoi(line[at[6]:at[7]])
			}
			all = append(all, m)
		}
	}
	return all
}

// raised is the line that ends a traceback.
func raised(following []string) string {
	for _, line := range following[:min(len(following), contextLines)] {
		if line != "" && !strings.HasPrefix(line, " ") {
			return line
		}
	}
	return ""
}

func isDependency(file string) bool {
	return strings.Contains(file, "node_modules/") || strings.Contains(file, "site-packages/")
}

// likeliest chooses among files of one name. Go's tests print only that name, and the package
// further down, so the first of the following lines that names the folder of one decides.
func likeliest(files, following []string) string {
	if len(files) == 1 {
		return files[0]
	}
	for _, line := range following[:min(len(following), contextLines)] {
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

// WaitArgs make an editor with a window of its own return only when the file is closed.
func WaitArgs(editor string) []string {
	for word := range strings.FieldsSeq(editor) {
		switch path.Base(strings.Trim(word, `"'`)) {
		case "code", "code-insiders", "codium", "cursor", "windsurf", "subl", "zed", "mate",
			"idea", "goland", "pycharm", "webstorm", "clion", "rustrover":
			return []string{"--wait"}
		case "kate":
			return []string{"--block"}
		case "gvim", "mvim":
			return []string{"--nofork"}
		}
	}
	return nil
}
