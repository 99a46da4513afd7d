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
	"devtask/preserve/apply"
	"devtask/task/history"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/sweep"
	"devtask/worktree"
)

// Health is the outcome of one check.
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
	// Fix says what to do about it.
	Fix string `json:"mend,omitempty"`
}

// Diagnose checks what devtask depends on. It changes nothing here, and goes on as far
// as it can after a failure.
func Diagnose(ctx context.Context, options project.Options) []Finding {
	findings := []Finding{checkGit(ctx, git.NewClient(options.Procs, options.Env))}
	proj, err := project.Open(ctx, options)
	if err != nil {
		problem := record.Classify(err, record.CodeInfra)
		if problem.Code != record.CodeConfig {
			const fix = "Fix that, and run devtask doctor again."
			return append(findings, Finding{"repository", Broken, problem.Message, fix})
		}
		const fix = "Fix that line; devtask schema describes every key."
		findings = append(findings, Finding{"config", Broken, problem.Message, fix})
		options.Lenient = true
		proj, err = project.Open(ctx, options)
		if err != nil {
			return findings
		}
	} else {
		findings = append(findings, checkConfig(proj))
	}
	if proj.Repo == nil || proj.Repo.Head == "" {
		const detail = "there is no repository with a commit here, so tasks run in place"
		findings = append(findings, Finding{"repository", Warning, detail, "git init, then git commit"})
	} else {
		findings = append(findings, checkRemote(ctx, proj))
		findings = append(findings, checkWorktrees(proj)...)
	}
	findings = append(findings, checkHistory(ctx, proj), checkOrphans(proj), checkJail(proj))
	return slices.Concat(findings, checkRunners(ctx, proj), checkApplies(proj))
}

func checkGit(ctx context.Context, client *git.Client) Finding {
	const fix = "Install git 2.39 or newer."
	version, err := client.Version(ctx)
	switch {
	case err != nil:
		return Finding{"git", Broken, err.Error(), fix}
	case !git.IsNewEnough(version):
		return Finding{"git", Broken, version + " is too old", fix}
	}
	return Finding{"git", Healthy, version, ""}
}

func checkConfig(proj *project.Project) Finding {
	p := proj.Config
	switch {
	case len(p.Warnings) > 0:
		return Finding{"config", Warning, strings.Join(p.Warnings, "; "), "Fix that file."}
	case len(p.Tasks) == 0:
		return Finding{"config", Warning, "no tasks were found", "devtask init"}
	}
	detail := cmp.Or(p.Path, "no "+config.FileName) + ", " + text.Count(len(p.Tasks), "task")
	return Finding{"config", Healthy, detail, ""}
}

func checkRemote(ctx context.Context, proj *project.Project) Finding {
	settings := proj.Settings()
	source, err := proj.Repo.ReadOnlySource()
	var remote string
	if err == nil {
		remote, err = source.Remote(ctx, settings.Remote)
	}
	switch {
	case err != nil:
		return Finding{"remote", Broken, err.Error(), "Set remote in " + config.FileName + "."}
	case remote == "":
		const detail = "there is none, so upstream means a local branch"
		return Finding{"remote", Warning, detail, "git remote add origin URL"}
	}
	branch, err := proj.Repo.DefaultBranch(ctx, remote)
	if err != nil {
		detail := fmt.Sprintf("%s does not answer, so bases may be stale: %v", remote, err)
		return Finding{"remote", Warning, detail, "Make git ls-remote " + remote + " work without a prompt."}
	}
	branch = cmp.Or(settings.Target, branch)
	if commit, _ := proj.Repo.RemoteBranch(ctx, remote, branch); commit == "" {
		detail := fmt.Sprintf("%s answers, and has no branch %q", remote, branch)
		return Finding{"remote", Warning, detail, "Set target in " + config.FileName + "."}
	}
	return Finding{"remote", Healthy, fmt.Sprintf("%s answers; upstream is %s/%s", remote, remote, branch), ""}
}

func checkWorktrees(proj *project.Project) []Finding {
	root := proj.WorktreeRoot(proj.Repo, proj.Settings())
	cached, unsaved := worktree.Usage(root, proj.Home)
	holds := text.Count(cached, "cached worktree")
	if mirrors := worktree.Mirrors(root); mirrors > 0 {
		holds += " (" + text.Count(mirrors, "mirror") + ", with copies of your ignored files)"
	}
	finding := checkDir("worktrees", root, holds, "devtask sweep --pool, or set worktree_dir")
	if err := proj.CheckWorktreeRoot(proj.Repo, proj.Settings()); err != nil {
		finding = Finding{"worktrees", Broken, err.Error(), "Set worktree_dir."}
	}
	if len(unsaved) > 0 {
		const fix = "devtask sweep saves it, or says what is in the way."
		return []Finding{finding, {"unsaved work", Broken, text.List(unsaved), fix}}
	}
	return []Finding{finding, {"unsaved work", Healthy, "none", ""}}
}

// checkDir checks that dir is writable, or can be made. Fix is the advice for a nearly full disk.
func checkDir(check, dir, holds, fix string) Finding {
	const lowSpace = 512 << 20
	existing := dir
	for !disk.Exists(existing) {
		existing = filepath.Dir(existing)
	}
	space, err := disk.SpaceAt(existing)
	isWritable := disk.IsDir(disk.Resolve(existing)) && unix.Access(existing, unix.W_OK|unix.X_OK) == nil
	if err != nil || !isWritable {
		return Finding{check, Broken, dir + " cannot be written", "Check the permissions of " + existing + "."}
	}
	detail := fmt.Sprintf("%s: %s, %s used, %s free", dir, holds, text.Bytes(disk.Size(dir)), text.Bytes(space.Free))
	if space.Free < lowSpace {
		return Finding{check, Warning, detail, fix}
	}
	return Finding{check, Healthy, detail, ""}
}

func checkHistory(ctx context.Context, proj *project.Project) Finding {
	runs, problems := proj.Store.List()
	const fix = "devtask runs lists them, and devtask discard RUN drops one."
	finding := checkDir("history", string(proj.Home), text.Count(len(runs), "run"), fix)
	if finding.Health == Broken {
		return finding
	}
	if len(problems) > 0 {
		return Finding{"history", Warning, strings.Join(problems, " "), "Delete the folders of the damaged runs."}
	}
	pinned := sweep.PinnedBytes(ctx, proj, runs)
	finding.Detail += fmt.Sprintf("; the runs pin %s of git objects", text.Bytes(pinned))
	total := pinned
	for _, run := range runs {
		total += run.Bytes
	}
	// The newest run always stays.
	isOver := len(runs) > 1 && (len(runs) > proj.Settings().KeepRuns || total > history.MaxBytes)
	if finding.Health == Healthy && (isOver || pinned > history.MaxBytes) {
		finding.Health = Warning
		finding.Detail += "; that is beyond the limits"
		finding.Fix = "devtask sweep drops what it may, and git gc then frees the objects; " + fix
	}
	return finding
}

func checkOrphans(proj *project.Project) Finding {
	orphans, problems := worktree.Orphans(proj.Home)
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

func checkJail(proj *project.Project) Finding {
	err := jail.Available()
	if err == nil {
		return Finding{"jail", Healthy, "Landlock is available", ""}
	}
	health := Warning
	if slices.ContainsFunc(proj.Config.Tasks, func(t config.Task) bool { return proj.SettingsOf(t).Jail }) {
		health = Broken
	}
	return Finding{"jail", health, err.Error(), "Run tasks that ask for the jail on a machine that has it."}
}

// checkApplies has a finding for each apply or undo whose process has died.
func checkApplies(proj *project.Project) (findings []Finding) {
	for _, what := range apply.Interrupted(proj) {
		detail := fmt.Sprintf("the %s was interrupted, and may be half done", what)
		findings = append(findings, Finding{"apply", Warning, detail, "devtask sweep"})
	}
	return findings
}
