package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// layers lists the packages from the top down. A package imports only from lower
// layers, so those of one layer never import one another.
var layers = [][]string{
	{"devtask", "tools/manpage", "tools/bench", "tools/screenshot", "e2e"},
	{"ui/cli"},
	{"ui"},
	{"ui/tasks", "ui/runs", "ui/output", "ui/result", "ui/compare"},
	{"ui/dialog"},
	{"ui/screen", "ui/board"},
	{"ui/plain", "ui/look", "ui/places"},
	{"ui/logview"},
	{"ui/theme", "ui/background"},
	{"task"},
	{"task/remote/worker"},
	{"task/diff"},
	{"task/live"},
	{"task/sweep"},
	{"task/run"},
	{"task/remote/client"},
	{"task/memo", "task/run/finish"},
	{"task/run/outputs", "task/run/guard"},
	{"task/run/runstate", "task/run/inputs", "task/run/hints"},
	{"task/plan"},
	{"task/remote"},
	{"preserve/apply", "preserve/promote"},
	{"task/project"},
	{"task/stage", "sync/watch", "preserve/promote/policy", "task/history"},
	{"task/record"},
	{"config/dotenv", "config/configtest"},
	{"config/catalog"},
	{"config/file", "config/expand"},
	{"config/settings", "config/shell"},
	{"sync", "worktree", "preserve", "config"},
	{"config/discover"},
	{"worktree/hot"},
	{"worktree/mirror"},
	{"worktree/checkout", "preserve/promote/forge", "internal/gittest"},
	{"worktree/deps", "internal/git", "internal/scan", "internal/jail", "preserve/apply/rewrite"},
	{"internal/proc", "internal/disk", "internal/socket", "internal/emulator", "preserve/branchname"},
	{"internal/text", "internal/crash", "internal/pathswap", "internal/pty", "internal/self"},
}

func layerOf(pkg string) int {
	name := strings.TrimPrefix(pkg, "devtask/")
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestImportsPointDown(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	require.NoError(t, err)
	terminal := []string{
		"github.com/charmbracelet/bubble", "github.com/charmbracelet/lipgloss", "github.com/spf13/cobra",
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		pkg, imports := strings.Fields(line)[0], strings.Fields(line)[1:]
		require.GreaterOrEqual(t, layerOf(pkg), 0, "%s has no layer", pkg)
		for _, imported := range imports {
			if strings.HasPrefix(imported, "devtask/") {
				checked++
				require.Greater(t, layerOf(imported), layerOf(pkg), "%s must not import %s", pkg, imported)
			}
			if slices.ContainsFunc(terminal, func(prefix string) bool { return strings.HasPrefix(imported, prefix) }) {
				require.LessOrEqual(t, layerOf(pkg), layerOf("ui/theme"),
					"only ui knows the terminal, and %s imports %s", pkg, imported)
			}
		}
	}
	require.Greater(t, checked, 50)
}
