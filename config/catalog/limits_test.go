package catalog_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/config/catalog"
	"devtask/config/dotenv"
)

const mainFile = config.FileName

// numbered repeats a format, in which %[1]d counts from 0 and %[2]d from 1.
func numbered(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("%[1]d", fmt.Sprint(i), "%[2]d", fmt.Sprint(i+1)).Replace(format))
	}
	return b.String()
}

// large is a file that is far larger or deeper than usual. Says is the refusal or
// the warning that it gets, if any.
type large struct{ name, file, content, says string }

func largeInputs() []large {
	chain := func(n int) string {
		return "tasks:\n" + numbered(n, " t%[1]d: [{task: t%[2]d}]\n") + fmt.Sprintf(" t%d: x\n", n)
	}
	glob := func(pattern string) string { return fmt.Sprintf("artifacts: %q", pattern) }
	wide := "tasks:\n w:\n" + strings.Repeat("  - {run: x, needs: []}\n", 2400)
	return []large{
		{"chain at the limit", mainFile, chain(config.MaxNesting), ""},
		{"deep chain", mainFile, chain(3000), "nested more than 100 deep"},
		{"diamonds", mainFile, "tasks:\n" + numbered(40, " t%[1]d: [{task: t%[2]d}, {task: t%[2]d}]\n") + " t40: x",
			"5000 stages"},
		{"wide needs", mainFile, wide + " t: [{task: w}, {task: w}]\n u: [{task: t}]\n v: [{task: u}]", "256 MiB"},
		{"many includers", mainFile, wide + numbered(9000, " t%[1]d: [{task: w}]\n"), "256 MiB"},
		{"needs chain", mainFile, "tasks:\n t:\n" + numbered(4999, " - {name: s%[1]d, run: x, needs: s%[2]d}\n") +
			" - {name: s4999, run: x, needs: []}", ""},
		{"many stages", mainFile, "tasks:\n t:\n" + strings.Repeat(" - x\n", 100_000), "5000 stages"},
		{"many setups", mainFile, "workspace:\n setup:\n" + strings.Repeat(" - x\n", 30_000), ""},
		{"tasks and variables", mainFile, "env:\n" + numbered(config.MaxVariables, " V%[1]d: x\n") + "tasks:\n" +
			numbered(20_000, " t%[1]d: x\n") + "aliases:\n" + numbered(20_000, " a%[1]d: t%[1]d\n"), ""},
		{"one line", mainFile, "tasks: {" + numbered(30_000, "t%[1]d: x, ") + "}", ""},
		{"unknown keys", mainFile, numbered(30_000, "key%[1]d: x\n"), "unknown key"},
		{"long word", mainFile, "tasks:\n" + numbered(9000, " t%[1]d: x\n") + " u: [{task: " +
			strings.Repeat("y", 60_000) + "}]", "there is no task"},
		{"merge keys", mainFile, "env: " + strings.Repeat("{<<: ", 5000) + "{" + numbered(30_000, "V%[1]d: x, ") +
			strings.Repeat("}", 5001), "nested more than 100 deep"},
		{"late syntax error", mainFile, "tasks:\n" + numbered(30_000, " t%[1]d: x\n") + " u: a: b", ":30002:2:"},
		{"braces at the limit", mainFile, glob(strings.Repeat("{a,b}", 10)), ""},
		{"braces", mainFile, glob(strings.Repeat("{a,b}", 30)), "1024 forms"},
		{"nested braces", mainFile, glob("[{]" + strings.Repeat("{a,{b,c}}[,]", 7) + "[}]"), "1024 forms"},
		{"one descent written often", mainFile, glob(strings.Repeat("**/", 30) + "x"), ""},
		{"descents side by side", mainFile, glob("{" + strings.Repeat("**/a,", 30) + "b}"), ""},
		{"descents", mainFile, glob(strings.Repeat("**/*/", 30) + "x"), "more than 5 times"},
		{"many variables", mainFile, "env:\n" + numbered(20_000, " V%[1]d: x\n"), "more than 10000 variables"},
		{"long dotenv", ".env", strings.Repeat(numbered(config.MaxVariables, "V%[2]d=${V%[1]d:-x}\n"), 4), ""},
		{"many names in a dotenv", ".env", numbered(40_000, "V%[1]d=x\n"), ":10001:1: this makes more than 10000"},
		{"doubling dotenv", ".env", "A=xxxxxxxx\n" + strings.Repeat("A=$A$A\n", 40), "expand to over 4 MiB"},
		{"open braces in a dotenv", ".env", "A=" + strings.Repeat("${a:-$b", 50_000), ""},
		{"long justfile", "justfile", numbered(60_000, "r%[1]d:\n  echo\n"), ""},
		{"open quotes in a justfile", "justfile", "r " + strings.Repeat(`\"'a'`, 50_000), ""},
		{"long Makefile", "Makefile", numbered(110_000, "t%[1]d ") + ": ## " + strings.Repeat("x ", 50_000),
			"100000 tasks"},
		{"many includes", "Makefile", strings.Repeat("include *\n", 50_000), "1000 files"},
		{"long Taskfile", "Taskfile.yml", "tasks:\n" + numbered(30_000, " t%[1]d: {desc: x}\n"), ""},
		{"aliases in a Taskfile", "Taskfile.yml", "x: &x {" + numbered(9000, "k%[1]d: x, ") + "}\ntasks:\n" +
			numbered(9000, " t%[1]d: *x\n"), "8 MiB"},
		{"Taskfile that merges itself", "Taskfile.yml", "tasks: {t: &t {<<: *t}}", "8 MiB"},
		{"long package.json", "package.json", `{"scripts": {` + numbered(60_000, `"s%[1]d": "x", `) + `"z": "x"}}`, ""},
	}
}

// reading writes the file, and returns a function that reads it and says what was wrong.
func (l large) reading(tb testing.TB) func() string {
	tb.Helper()
	dir := tb.TempDir()
	require.NoError(tb, os.WriteFile(filepath.Join(dir, l.file), []byte(l.content), 0o600))
	return func() string {
		p, err := catalog.Load(catalog.Search{Dir: dir, Root: dir})
		if err == nil {
			_, err = dotenv.Read([]string{filepath.Join(dir, ".env")}, nil)
		}
		if err != nil {
			return err.Error()
		}
		return strings.Join(p.Warnings, "\n")
	}
}

func TestLargeInputsAreReadOrRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("the inputs are megabytes long")
	}
	for _, l := range largeInputs() {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			said := l.reading(t)()
			if l.says == "" {
				require.Empty(t, said)
			}
			require.Contains(t, said, l.says)
		})
	}
}

func BenchmarkLargeInputs(b *testing.B) {
	for _, l := range largeInputs() {
		b.Run(l.name, func(b *testing.B) {
			read := l.reading(b)
			for b.Loop() {
				read()
			}
		})
	}
}

func BenchmarkLoadingAThousandTasksOfAHundredFolders(b *testing.B) {
	root := b.TempDir()
	main := "include:\n"
	for folder := range 100 {
		name, content := fmt.Sprint("p", folder), "tasks:\n  t0: 'true'\n"
		for task := 1; task < 10; task++ {
			content += fmt.Sprintf("  t%d:\n    {desc: A task, deps: [t0], params: {a: b}, run: 'true'}\n", task)
		}
		main += fmt.Sprintf("  %s: %[1]s\n", name)
		require.NoError(b, os.Mkdir(filepath.Join(root, name), 0o700))
		require.NoError(b, os.WriteFile(filepath.Join(root, name, mainFile), []byte(content), 0o600))
	}
	require.NoError(b, os.WriteFile(filepath.Join(root, mainFile), []byte(main), 0o600))
	for b.Loop() {
		p, err := catalog.Load(catalog.Search{Dir: root, Root: root})
		require.NoError(b, err)
		require.Len(b, p.Tasks, 1000)
	}
}
