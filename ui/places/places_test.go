package places

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func own(printed string) (found []string) {
	files := []string{"x_test.go", "lib/x_test.go", "src/a.ts", "my dir/b.c", "run.sh", "t.py", "node_modules/m.js"}
	for _, file := range files {
		if strings.HasSuffix("/top/"+file, "/"+strings.TrimPrefix(printed, "/")) {
			found = append(found, file)
		}
	}
	return found
}

func TestFind(t *testing.T) {
	for output, want := range map[string]string{
		"src/a.ts:3:7 - error TS1\nsrc/a.ts:3:7 again":                  "src/a.ts 3 7 error TS1",
		"src/a.ts(3,7): error":                                          "src/a.ts 3 7 error",
		"  --> src/a.ts:3:7":                                            "src/a.ts 3 7 ",
		"    at f (file:///top/src/a.ts:3:7)":                           "src/a.ts 3 7 ",
		"    at f (/top/my dir/b.c:3:7)":                                "my dir/b.c 3 7 ",
		`  File "/top/t.py", line 9, in f`:                              "t.py 9 0 in f",
		"Trace\n  File \"t.py\", line 1\n  File \"t.py\", line 2\nOops": "t.py 2 0 Oops|t.py 1 0 Oops",
		"Error: no\n    at f (src/a.ts:3:7)":                            "src/a.ts 3 7 Error: no",
		"run.sh: line 2: x: command not found":                          "run.sh 2 0 x: command not found",
		"my dir/b.c:4:1: error":                                         "my dir/b.c 4 1 error",
		"/top/src/a.ts\n  1:2  error  no":                               "src/a.ts 1 2 error  no",
		"    x_test.go:5: no\nFAIL\nFAIL    example.com/m/lib 1s":       "lib/x_test.go 5 0 no",
		"    x_test.go:5: no\nFAIL    m 1s\nok  m/lib":                  "x_test.go 5 0 no",
		"12:30:01 localhost:8080 gone.c:1 node_modules/m.js:1:1":        "",
	} {
		var got []string
		for _, p := range Find(strings.Split(output, "\n"), own) {
			got = append(got, fmt.Sprintf("%s %d %d %s", p.File, p.Line, p.Column, p.Message))
		}
		require.Equal(t, want, strings.Join(got, "|"), output)
	}
}

func TestEditorArgs(t *testing.T) {
	for editor, want := range map[string]string{
		"nvim": "+3 /f", "/usr/bin/code --wait": "--goto /f:3:1", "hx": "/f:3:1", "idea": "--line 3 /f",
	} {
		require.Equal(t, want, strings.Join(EditorArgs(editor, "/f", 3, 0), " "))
	}
}
