package places

import (
	"path"
	"strconv"
	"strings"
)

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
