package mirror

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
)

func TestAGoProgramNamesTheSourcesOfItsNewTree(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only ELF programs are patched")
	}
	const source = `package main
import "runtime"
var data string
func main() { _, file, line, _ := runtime.Caller(0); println(file, line, data) }`
	checkout := disk.Resolve(t.TempDir())
	require.NoError(t, os.WriteFile(checkout+"/main.go", []byte(source), 0o600))
	build := func(flag string) string {
		program := filepath.Join(t.TempDir(), "program")
		command := exec.CommandContext(t.Context(), "go", "build", "-trimpath=false", flag, "-o", program, "main.go")
		command.Dir = checkout
		out, err := command.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return program
	}
	copyTo := func(r Relocation, from string) (string, error) {
		to := filepath.Join(t.TempDir(), "copy")
		return to, r.CopyFile(from, to, to)
	}
	prints := func(program, want string) {
		out, err := exec.CommandContext(t.Context(), program).CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Equal(t, want+"/main.go 4 \n", string(out))
	}
	tree, plain := "/"+strings.Repeat("t", 2*len(checkout)), build("-ldflags=-s")

	mirrored, err := copyTo(FromCheckout(checkout, tree), plain)
	require.NoError(t, err)
	prints(mirrored, tree)
	applied, err := copyTo(FromWorktree(tree, checkout), mirrored)
	require.NoError(t, err)
	prints(applied, checkout)

	_, err = copyTo(FromCheckout(checkout, strings.Repeat(tree, 1000)), plain)
	require.ErrorIs(t, err, ErrNotRelocatable, "the table has no room")
	_, err = copyTo(FromCheckout(checkout, tree), build("-ldflags=-X 'main.data="+checkout+"/data'"))
	require.ErrorIs(t, err, ErrNotRelocatable, "the path is also outside the table")
}
