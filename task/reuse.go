package task

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
)

// This file digests what a command's outcome depends on, besides the tree and the
// command itself. A remembered pass, a setup's stamp and a checkpoint are only
// reused while these stay the same.

// isVolatile reports whether a variable differs between two shells, and decides
// nothing. docs/config.md lists them.
func isVolatile(name string) bool {
	switch name {
	case "_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "WINDOWID", "TERM_SESSION_ID", "TMUX", "TMUX_PANE", "STY",
		"GPG_TTY", "XDG_SESSION_ID", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY",
		"ITERM_SESSION_ID", "KITTY_WINDOW_ID", "WEZTERM_PANE", "ZELLIJ_PANE_ID", "GNOME_TERMINAL_SCREEN",
		"STARSHIP_SESSION_KEY", "ATUIN_SESSION", "ATUIN_HISTORY_ID":
		return true
	}
	setting, ours := strings.CutPrefix(name, "DEVTASK_")
	// A stage is given its own value of each of these.
	given := []string{
		"RUN_ID", "TASK", "STAGE", "BASE", "CHECKOUT", "WORKTREE", "ARTIFACTS", "SCOPE", "PORT", "PORT_2", "PORT_3",
		"PARENT", "FAMILY",
	}
	return ours && (slices.Contains(given, setting) ||
		slices.ContainsFunc(config.Options(), func(o config.Option) bool { return o.Variable() == name }))
}

func environmentDigest(env proc.Env) string {
	deciding := slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return isVolatile(name)
	})
	slices.Sort(deciding)
	return digest(deciding)
}

// wordsOf lists, each once, the words of commands that may name a program or a file.
func wordsOf(stages []config.Stage, env proc.Env) []string {
	const most = 500
	var words []string
	for _, s := range stages {
		words = append(words, s.Tool, stage.Argv(s, nil, env)[0])
		words = append(words, strings.FieldsFunc(s.Command(), func(r rune) bool {
			return unicode.IsSpace(r) || strings.ContainsRune("\"'`;&|()<>=", r)
		})...)
	}
	slices.Sort(words)
	words = slices.Compact(words)
	return words[:min(len(words), most)]
}

// programsDigest changes when a program that the stages name is replaced.
func programsDigest(stages []config.Stage, env proc.Env) string {
	var programs []string
	for _, word := range wordsOf(stages, env) {
		if path, err := env.Find(word, "/nonexistent"); err == nil {
			stat := scan.Lstat(disk.Resolve(path))
			programs = append(programs, fmt.Sprint(path, stat.Size, stat.MTime, stat.Inode))
		}
	}
	return digest(programs)
}

// scriptsDigest changes with the files of the tree, caches apart, that a stage names.
func (r *run) scriptsDigest(s config.Stage) string {
	var scripts []string
	for _, word := range wordsOf([]config.Stage{s}, r.baseEnv()) {
		path := filepath.Join(r.site.folder, s.Dir, word)
		if !filepath.IsLocal(path) || filepath.IsAbs(word) || config.Matches(r.tree.Caches, path) {
			continue
		}
		if content, err := disk.Digest(filepath.Join(r.tree.Dir, path)); err == nil {
			scripts = append(scripts, word+content)
		}
	}
	return digest(scripts)
}

// conditions digests all that every command of the run depends on. CopiesIn is the
// folder that the copied files come from.
func (r *run) conditions(copiesIn string, copied []string) (record.Conditions, error) {
	gitConfig, configErr := r.site.config()
	copies, err := worktree.DigestPaths(copiesIn, copied)
	return record.Conditions{
		Environment: environmentDigest(r.baseEnv()),
		Copies:      digest([]string{copies, digest(r.task.Inputs)}),
		Workspace:   digest([]string{digest(r.workspace()), fmt.Sprint(r.Settings.Jail, r.task.Allow)}),
		Checkout:    digest([]string{runtime.GOOS, runtime.GOARCH, r.treeSpec(gitConfig).CheckoutRules()}),
	}, cmp.Or(configErr, err)
}
