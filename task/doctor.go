package task

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/jail"
	"devtask/internal/text"
	"devtask/sync"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/worktree"
)

// Health is how a check of the doctor came out.
type Health string

// A warning leaves devtask usable; a failure does not.
const (
	Healthy Health = "ok"
	Warning Health = "warn"
	Broken  Health = "fail"
)

// Finding is one check of the doctor.
type Finding struct {
	Check  string `json:"check"`
	Health Health `json:"status"`
	Detail string `json:"detail"`
	// Mend says what to do about it.
	Mend string `json:"mend,omitempty"`
}

// Diagnose checks what devtask depends on. It changes nothing, and goes on as far
// as it can after a failure.
func Diagnose(ctx context.Context, options Options) []Finding {
	findings := []Finding{checkGit(ctx, git.NewClient(options.Procs, options.Env))}
	e, err := Open(ctx, options)
	if err != nil {
		problem := Classify(err)
		if problem.Code != record.CodeConfig {
			return append(findings, Finding{"repository", Broken, problem.Message, "Mend that, and run devtask doctor again."})
		}
		findings = append(findings, Finding{"config", Broken, problem.Message, "Mend that line; devtask schema describes every key."})
		options.Lenient = true
		if e, err = Open(ctx, options); err != nil {
			return findings
		}
	} else {
		findings = append(findings, e.checkConfig())
	}
	if e.site == nil || e.site.head == "" {
		findings = append(findings, Finding{"repository", Warning, "there is no repository with a commit here, so tasks run in place", "git init, then git commit"})
	} else {
		findings = append(findings, e.checkRemote(ctx))
		findings = append(findings, e.checkWorktrees()...)
	}
	findings = append(findings, e.checkHistory(ctx), e.checkOrphans(), e.checkJail())
	return append(findings, e.checkApplies()...)
}

func checkGit(ctx context.Context, client *git.Client) Finding {
	version, err := client.Version(ctx)
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	switch {
	case err != nil:
		return Finding{"git", Broken, err.Error(), "Install git 2.39 or newer."}
	case slices.Compare([]int{major, minor}, []int{2, 39}) < 0:
		return Finding{"git", Broken, version + " is too old", "Install git 2.39 or newer."}
	}
	return Finding{"git", Healthy, version, ""}
}

func (e *Engine) checkConfig() Finding {
	p := e.Project
	switch {
	case len(p.Warnings) > 0:
		return Finding{"config", Warning, strings.Join(p.Warnings, "; "), "Mend that file."}
	case len(p.Tasks) == 0:
		return Finding{"config", Warning, "no tasks were found", "devtask init"}
	}
	return Finding{"config", Healthy, fmt.Sprintf("%s, %s", cmp.Or(p.Path, "no "+config.FileName), text.Count(len(p.Tasks), "task")), ""}
}

func (e *Engine) checkRemote(ctx context.Context) Finding {
	s := e.Settings()
	gitConfig, err := e.site.config()
	source := sync.Source{Repo: e.site.repo, Head: e.site.head, Config: gitConfig}
	var remote string
	if err == nil {
		remote, err = source.Remote(ctx, s.Remote)
	}
	switch {
	case err != nil:
		return Finding{"remote", Broken, err.Error(), "Set remote in " + config.FileName + "."}
	case remote == "":
		return Finding{"remote", Warning, "there is none, so upstream means a local branch", "git remote add origin URL"}
	}
	branch, err := e.site.repo.DefaultBranch(ctx, remote)
	if err != nil {
		return Finding{"remote", Warning, fmt.Sprintf("%s does not answer, so bases may be stale: %v", remote, err), "Make git ls-remote " + remote + " work without a prompt."}
	}
	branch = cmp.Or(s.Target, branch)
	if commit, _ := e.site.repo.RemoteBranch(ctx, remote, branch); commit == "" {
		return Finding{"remote", Warning, fmt.Sprintf("%s answers, and has no branch %q", remote, branch), "Set target in " + config.FileName + "."}
	}
	return Finding{"remote", Healthy, fmt.Sprintf("%s answers; upstream is %s/%s", remote, remote, branch), ""}
}

func (e *Engine) checkWorktrees() []Finding {
	job := Job{engine: e, site: e.site, Settings: e.Settings()}
	root := e.worktreeRoot(e.site, job.Settings)
	parked, unsaved := worktree.Usage(root, e.home)
	folder := checkFolder("worktrees", root, text.Count(parked, "parked tree"), "devtask sweep --pool, or set worktree_dir")
	if err := job.checkWorktreeDir(); err != nil {
		folder = Finding{"worktrees", Broken, err.Error(), "Set worktree_dir."}
	}
	if len(unsaved) > 0 {
		return []Finding{folder, {"unsaved work", Broken, text.List(unsaved), "devtask sweep saves it, or says what is in the way."}}
	}
	return []Finding{folder, {"unsaved work", Healthy, "none", ""}}
}

func checkFolder(check, dir, holds, mend string) Finding {
	const lowSpace = 512 << 20
	existing := dir
	for !disk.Exists(existing) {
		existing = filepath.Dir(existing)
	}
	space, err := disk.SpaceAt(existing)
	if unix.Access(existing, unix.W_OK|unix.X_OK) != nil || !disk.IsDir(disk.Resolve(existing)) || err != nil {
		return Finding{check, Broken, dir + " cannot be written", "Check the permissions of " + existing + "."}
	}
	free := space.Free
	detail := fmt.Sprintf("%s: %s, %s used, %s free", dir, holds, text.Bytes(disk.Size(dir)), text.Bytes(free))
	if free < lowSpace {
		return Finding{check, Warning, detail, mend}
	}
	return Finding{check, Healthy, detail, ""}
}

func (e *Engine) checkHistory(ctx context.Context) Finding {
	runs, problems := e.store.List()
	const mend = "devtask runs lists them, and devtask discard RUN lets one go."
	finding := checkFolder("history", string(e.home), text.Count(len(runs), "run"), mend)
	if len(problems) > 0 {
		return Finding{"history", Warning, strings.Join(problems, " "), "Delete the folders of the damaged runs."}
	}
	pinned := e.pinnedBytes(ctx, runs)
	finding.Detail += fmt.Sprintf("; the runs pin %s of git objects", text.Bytes(pinned))
	over := history.Beyond(runs, e.Settings().KeepRuns, history.MaxBytes-pinned, true)
	if finding.Health == Healthy && (len(over) > 0 || pinned > history.MaxBytes) {
		finding.Health, finding.Detail = Warning, finding.Detail+"; that is beyond the limits"
		finding.Mend = "devtask sweep drops what it may, and git gc then frees the objects; " + mend
	}
	return finding
}

func (e *Engine) checkOrphans() Finding {
	orphans, problems := worktree.Orphans(e.home)
	ids := make([]string, len(orphans))
	for i, lease := range orphans {
		ids[i] = lease.Run
		lease.Unlock()
	}
	switch {
	case len(ids) > 0:
		return Finding{"orphans", Warning, "the devtask of these runs is gone: " + text.List(ids), "devtask sweep"}
	case len(problems) > 0:
		return Finding{"orphans", Warning, strings.Join(problems, " "), "Delete the damaged leases."}
	}
	return Finding{"orphans", Healthy, "none", ""}
}

func (e *Engine) checkJail() Finding {
	err := jail.Available()
	if err == nil {
		return Finding{"jail", Healthy, "Landlock is available", ""}
	}
	health := Warning
	if slices.ContainsFunc(e.Project.Tasks, func(t config.Task) bool { return e.SettingsOf(t).Jail }) {
		health = Broken
	}
	return Finding{"jail", health, err.Error(), "Run tasks that ask for the jail on a machine that has it."}
}
