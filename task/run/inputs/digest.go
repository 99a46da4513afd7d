package inputs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"devtask/config"
	"devtask/config/settings"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
)

// This file digests what a command's outcome depends on, besides the tree and the
// command itself. A remembered pass, a setup's stamp and a checkpoint are only
// reused while these stay the same.

// isVolatile reports whether a variable differs between shells without affecting a task.
func isVolatile(name string) bool {
	switch name {
	case "_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "WINDOWID", "TERM_SESSION_ID", "TMUX", "TMUX_PANE", "STY",
		"GPG_TTY", "XDG_SESSION_ID", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY",
		"TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLORTERM":
		return true
	}
	terminals := []string{
		"VSCODE_", "ITERM_", "KITTY_", "WEZTERM_", "ALACRITTY_", "GNOME_TERMINAL_", "ZELLIJ", "STARSHIP_", "ATUIN_",
	}
	if slices.ContainsFunc(terminals, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return true
	}
	setting, ours := strings.CutPrefix(name, "DEVTASK_")
	// A stage is given its own value of each of these.
	given := []string{
		"RUN_ID", "TASK", "STAGE", "BASE", "BRANCH", "CHECKOUT", "WORKTREE", "ARTIFACTS", "SCOPE",
		"PORT", "PORT_2", "PORT_3",
		"PARENT", "FAMILY",
	}
	return ours && (slices.Contains(given, setting) ||
		slices.ContainsFunc(settings.Table, func(o settings.Option) bool { return o.Variable() == name }))
}

// environmentDigest leaves out volatile variables and, on a worker, those that its engine sets for each start.
func environmentDigest(env proc.Env, onWorker bool) string {
	deciding := slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		isEngines := name == "HOSTNAME" || strings.HasPrefix(name, "SLURM") || strings.HasPrefix(name, "SRUN_")
		return isVolatile(name) || onWorker && isEngines
	})
	slices.Sort(deciding)
	return plan.Hash(deciding)
}

// WordsOf lists, each once, the words of a command that may name a program or a file.
func WordsOf(s config.Stage, env proc.Env) []string {
	words := strings.FieldsFunc(s.Command(), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\"'`;&|()<>=", r)
	})
	words = append(words, s.Tool, stage.Argv(s, nil, env)[0])
	slices.Sort(words)
	return slices.Compact(words)
}

// ProgramsDigest changes when any of the programs is replaced.
func ProgramsDigest(programs []string) string {
	var identities []string
	for _, path := range programs {
		stat := scan.Lstat(disk.Resolve(path))
		identities = append(identities, fmt.Sprint(path, stat.Size, stat.MTime, stat.Inode))
	}
	return plan.Hash(identities)
}

// NamedPrograms lists the programs that the stages name, and the scripts outside the tree.
func NamedPrograms(stages []config.Stage, inherited proc.Env) (programs []string) {
	type lookup struct{ path, word string }
	seen := map[lookup]bool{}
	for _, s := range stages {
		env := inherited.With(s.Env...)
		for _, word := range WordsOf(s, env) {
			key := lookup{env.Get("PATH"), word}
			if seen[key] {
				continue
			}
			seen[key] = true
			path := word
			if !filepath.IsAbs(word) {
				path, _ = env.Find(word, "/nonexistent")
			}
			if path != "" && scan.Lstat(disk.Resolve(path)).IsRegular() {
				programs = append(programs, path)
			}
		}
	}
	return programs
}

// PathDigest changes when any program on the stages' PATH is added, removed or replaced, since one
// that they name may start any other.
func PathDigest(stages []config.Stage, inherited proc.Env, onWorker bool) string {
	sum, seen := sha256.New(), scan.Set{}
	// Each container gets a new copy of devtask, alone in a directory that is named after its build.
	if self, err := os.Executable(); onWorker && err == nil && len(disk.List(filepath.Dir(self))) == 1 {
		seen[disk.Resolve(filepath.Dir(self))] = true
	}
	for _, s := range stages {
		for _, dir := range filepath.SplitList(inherited.With(s.Env...).Get("PATH")) {
			if resolved := disk.Resolve(dir); filepath.IsAbs(dir) && !seen[resolved] {
				seen[resolved] = true
				entries, _ := os.ReadDir(dir) // one that cannot be read has no programs
				for _, entry := range entries {
					var stat unix.Stat_t
					if unix.Stat(filepath.Join(dir, entry.Name()), &stat) == nil &&
						stat.Mode&unix.S_IFMT == unix.S_IFREG {
						_, _ = fmt.Fprintln(sum, dir, entry.Name(), stat.Mode, stat.Size, stat.Mtim, stat.Ino)
					}
				}
			}
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Conditions digests all that every command of the run depends on.
func (in Inputs) Conditions(ctx context.Context, repo *project.Repo) (record.Conditions, error) {
	gitConfig, err := repo.GitConfig()
	if err != nil {
		return record.Conditions{}, err
	}
	copied, err := in.CopiedPaths(ctx, repo)
	if err != nil {
		return record.Conditions{}, err
	}
	copies, err := DigestCopies(ctx, repo.Root, copied)
	guards, workspace := in.Plan.Guards, config.Workspace(in.Plan.Provided.Workspace)
	rules := in.CheckoutRules(repo, gitConfig).CheckoutRules()
	place := []string{runtime.GOOS, runtime.GOARCH, rules}
	if in.Plan.Place.IsRemote {
		place = append(place, "far") // stored checkpoints have this word in their digest
	}
	return record.Conditions{
		Environment: environmentDigest(in.Env, in.Plan.Place.IsRemote),
		Copies:      plan.Hash([]string{copies, plan.Hash(guards.Inputs)}),
		Workspace:   plan.Hash([]string{plan.Hash(workspace), fmt.Sprint(guards.Jail, guards.Allow)}),
		Checkout:    plan.Hash(place),
	}, err
}

// DigestCopies digests the files' contents, or their stat data if they are too many or too large.
func DigestCopies(ctx context.Context, root string, paths []string) (string, error) {
	const maxFiles, maxBytes = 2000, 16 << 20
	entries, err := scan.Below(ctx, root, paths)
	var size int64
	for _, entry := range entries {
		size += entry.Now.Size
	}
	if err != nil || len(entries) > maxFiles || size > maxBytes {
		return plan.Hash(entries), err
	}
	return worktree.DigestPaths(ctx, root, paths)
}

// variablesName, in a run's directory, lets a resume say which variables have changed.
const variablesName = "variables.json"

// fingerprints hashes each variable. The hashes are too short to reveal a value.
func fingerprints(env proc.Env) map[string]string {
	prints := map[string]string{}
	for _, pair := range env {
		if name, _, _ := strings.Cut(pair, "="); !isVolatile(name) {
			prints[name] = plan.Hash(pair)[:3]
		}
	}
	return prints
}

// SaveVariables stores hashes of the variables in a run's directory.
func SaveVariables(dir string, env proc.Env) {
	data, _ := json.Marshal(fingerprints(env))
	_ = os.WriteFile(filepath.Join(dir, variablesName), data, 0o600) // it only improves a notice
}

// ChangedVariables names the variables that differ from those that SaveVariables stored.
func ChangedVariables(dir string, env proc.Env) []string {
	var before map[string]string
	data, err := os.ReadFile(filepath.Join(dir, variablesName))
	if err != nil || json.Unmarshal(data, &before) != nil {
		return nil
	}
	now := fingerprints(env)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return before[name] == now[name] })
}
