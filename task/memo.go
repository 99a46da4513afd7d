package task

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/task/stage"
)

// errRemembered ends a run early, and as a pass.
var errRemembered = errors.New("this has passed before")

// recall ends the run if the same task has passed on the same everything.
func (r *run) recall(ctx context.Context) error {
	if r.task.Memo == nil || r.resumed != nil {
		return nil
	}
	if slices.ContainsFunc(r.Stages(), func(s config.Stage) bool { return s.Interactive }) {
		r.notice("This pass is not remembered, since an interactive stage depends on its input.")
		return nil
	}
	key, err := r.memoKey(ctx)
	if err != nil {
		r.warn("This pass cannot be remembered: %v.", err)
		return nil
	}
	if r.outcome.memoKey = key; r.Settings.NoCache {
		return nil
	}
	runs, _ := r.engine.store.List()
	for _, summary := range runs {
		if summary.MemoKey != key {
			continue
		}
		if summary.Status != record.Pass {
			return nil // it has failed since, so the pass is in doubt
		}
		earlier, loadErr := r.engine.store.Load(summary.ID)
		if loadErr != nil || r.Settings.Fresh && !ranCold(earlier) {
			continue
		}
		if r.repeat(ctx, earlier) == nil {
			return errRemembered
		}
	}
	return nil
}

// ranCold reports whether a run began with nothing from any other.
func ranCold(run record.Run) bool {
	return slices.ContainsFunc(run.Steps, func(s record.Step) bool { return s.Name == record.StepCheckout && s.Detail == "cold" })
}

// recheckMemoKey drops the key if the user changed a file before it was copied.
func (r *run) recheckMemoKey() {
	if r.outcome.memoKey == "" {
		return
	}
	if now, err := r.providedDigest(); err != nil || now != r.outcome.provided {
		r.outcome.memoKey = ""
	}
}

// repeat takes over an earlier pass, with its artifacts.
func (r *run) repeat(ctx context.Context, earlier record.Run) error {
	into := filepath.Join(r.state().Dir, "artifacts")
	for _, artifact := range earlier.Artifacts {
		if err := disk.CopyTree(ctx, filepath.Join(earlier.Dir, "artifacts", artifact), filepath.Join(into, artifact), nil); err != nil {
			return errors.Join(err, r.engine.home.Remove(into))
		}
	}
	r.outcome.memoOf, r.outcome.artifacts = cmp.Or(earlier.MemoOf, earlier.ID), earlier.Artifacts
	for _, s := range earlier.Stages {
		s.CarriedFrom = r.outcome.memoOf
		r.emit(record.Event{Type: record.StageChanged, Stage: &s})
	}
	return nil
}

func (r *run) memoKey(ctx context.Context) (_ string, err error) {
	tree := r.baseTree
	if tree == "" {
		if tree, err = r.site.repo.TreeOf(ctx, r.state().Base.Commit); err != nil {
			return "", err
		}
	}
	if r.outcome.provided, err = r.providedDigest(); err != nil {
		return "", err
	}
	stages := r.Stages()
	for _, setup := range r.Setups() {
		stages = append(stages, setup.Stage)
	}
	var outputs []string
	for _, command := range r.task.Memo.Key {
		output, commandErr := r.keyOutput(ctx, command)
		if commandErr != nil {
			return "", commandErr
		}
		outputs = append(outputs, output)
	}
	call := r.Record.Call
	return digest([]string{
		string(tree), r.task.Name, call.Folder, call.Repo, digest(r.Record.Stages), r.outcome.provided,
		programsDigest(stages, r.baseEnv()), digest([][]string{call.Args, call.Artifacts, call.Scope, call.Only, outputs}),
	}), nil
}

// providedDigest covers all that the stages would be given. Dependencies are too
// many to read, so their files' identities stand for their contents.
func (r *run) providedDigest() (string, error) {
	root := r.site.repo.Root
	paths, err := r.copied()
	if err != nil {
		return "", err
	}
	conditions, err := r.conditions(root, paths)
	digests := []string{digest(conditions)}
	if node, found := r.node(); found && err == nil {
		var folders []scan.Entry
		top := []scan.Entry{{Path: node.Dir, Now: scan.Lstat(filepath.Join(root, node.Dir))}}
		folders, err = scan.List(root, top, func(e scan.Entry) bool { return filepath.Base(e.Path) != ".git" })
		digests = append(digests, digest(slices.DeleteFunc(folders, func(e scan.Entry) bool { return !strings.Contains(e.Path, nodeModules+"/") })))
	}
	return digest(digests), err
}

// keyOutput runs a key command in the config's folder: a hit has no worktree.
func (r *run) keyOutput(ctx context.Context, command string) (string, error) {
	s := r.engine.Project.Inherit(config.Stage{Name: "memo", Run: command})
	stdout, stderr := sha256.New(), sha256.New()
	env := r.baseEnv().With(s.Env...)
	result := r.engine.options.Procs.Run(ctx, proc.Spec{
		Argv: stage.Argv(s, nil, env), Dir: r.engine.Project.Dir, Env: env, Stdout: stdout, Stderr: stderr,
		Timeout: time.Minute, Grace: r.Settings.Grace, Hurry: r.control.hurry,
	})
	if result.Status != proc.Pass {
		return "", fmt.Errorf("the key command %s did not succeed", text.Quote(command))
	}
	return fmt.Sprintf("%q %x %x", command, stdout.Sum(nil), stderr.Sum(nil)), nil
}
