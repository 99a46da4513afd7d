package plan

import (
	"cmp"
	"fmt"
	"path"

	"devtask/config"
	"devtask/config/settings"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/record"
)

// Followed is a run that --after names, with the commit that it ended at, or a snapshot if it is live.
type Followed struct {
	Run    record.Run
	Commit git.Commit
	Tree   git.Tree
	// isOneOfSeveral is set if the call has other runs, and so gives its stdin to none.
	isOneOfSeveral bool
}

// ForEach plans a call on each of the runs, or once on none. With several runs, no plan waits for another.
func ForEach(runs []Followed, planOn func(*Followed) ([]Planned, error)) ([]Planned, error) {
	switch len(runs) {
	case 0:
		return planOn(nil)
	case 1:
		return planOn(&runs[0])
	}
	var all []Planned
	for i := range runs {
		runs[i].isOneOfSeveral = true
		plans, err := planOn(&runs[i])
		if err != nil {
			return nil, err
		}
		all = append(all, plans...)
	}
	for i := range all {
		all[i].Turn, all[i].With = 0, all[0].ID
	}
	return all, nil
}

// apply turns a request into a follow-up of the run. A nil Followed leaves it unchanged.
func (f *Followed) apply(r request) (request, error) {
	if f == nil {
		return r, nil
	}
	run, proj := f.Run, r.proj
	if err := f.check(r); err != nil {
		return r, err
	}
	if run.Call.Jailed && !r.settings.Jail {
		r.notices = append(r.notices, fmt.Sprintf("Run %s was jailed, so this one is too: it runs that code.", run.ID))
	}
	r.earlier.Path, r.followsLiveRun = run.PathToFollow(), run.Status == record.Running
	r.settings = Isolated(r.settings, run.Call)
	if run.Result != nil && len(run.Result.Extras) > 0 {
		r.warnings = append(r.warnings, fmt.Sprintf(
			"Run %s also kept what its commit cannot hold, which stays with it: devtask show %[1]s", run.ID))
	}
	r.fixed = nil
	r.isAlone = r.isAlone && !f.isOneOfSeveral
	var called string
	if run.Name != "" {
		called = run.Called()
	}
	// A check has no result of its own, so what follows it follows the run that it checked.
	if run.IsCheck() && !f.hasChanges() {
		run.ID, called = run.Checked.Run, run.Checked.Name
	}
	if proj.Flags["from"] != "" {
		return f.carriedOver(r, run.ID)
	}
	r.settings.From = cmp.Or(config.From(run.Call.From), config.FromUpstream)
	base := ResultOf(run, f.Commit)
	if run.Status == record.Running {
		base.Ref = "the files of " + string(run.ID)
	}
	base.Mirror = isMirror(r)
	if proj.Overrides.Mirror() == config.On && !base.Mirror {
		return r, record.CodeUsage.Errorf("--mirror is for runs on your work, and run %s was not; drop it", run.ID)
	}
	// With --apply the result is wanted, even if the task adds nothing to it.
	if !settings.IsTrue(proj.Flags["apply"]) {
		r.earlier.Checked = &record.Checked{Run: run.ID, Tree: f.Tree, Name: called}
	}
	r.fixed = &base
	return r.after(run.ID, f.origin())
}

// checkedIn is what the request checks, if anything, with the directory that it starts in below a project's.
func (r request) checkedIn(folder string) *record.Checked {
	if r.earlier.Checked == nil {
		return nil
	}
	checked, below := *r.earlier.Checked, r.start
	if len(r.argv) > 0 {
		below = r.phases[0][0].Dir
	}
	if checked.Dir = path.Join(folder, below); checked.Dir == "." {
		checked.Dir = ""
	}
	return &checked
}

// carriedOver leaves the request its own base, to which the changes are carried over when the run starts.
func (f *Followed) carriedOver(r request, run record.ID) (request, error) {
	origin := f.origin()
	r, err := r.after(run, origin)
	r.earlier.Origin = nil
	if origin != nil {
		r.earlier.Carry = &Carry{
			Origin: *origin, Commit: f.Commit, IsOnSnapshot: f.Run.Base.Snapshot, Subject: f.Run.Subject(),
		}
	}
	return r, err
}

func (f *Followed) hasChanges() bool { return f.Commit != f.Run.Base.Commit }

// origin is originAfter for a run that may be live, whose work has not passed.
func (f *Followed) origin() *record.Origin {
	if f.Run.Status == record.Running && f.hasChanges() {
		run := f.Run
		return &record.Origin{Commit: run.Since(), BrokeGuard: run.BrokeGuard(), Submodules: run.HasSubmoduleCommits()}
	}
	return originAfter(f.Run)
}

func (f *Followed) check(r request) error {
	run := f.Run
	switch {
	case run.Is(record.KindVerify):
		return record.CodeRefused.Errorf(
			"run %s only verified a result; name the run that made it. To see them all: devtask runs", run.ID)
	case !run.Isolated:
		return record.CodeRefused.Errorf(
			"run %s ran in place, so its changes are in your checkout; use --from work in place of --after", run.ID)
	case run.Base == nil:
		return record.CodeRefused.Errorf(
			"run %s ended before it had a base, so there is nothing to build on: devtask retry %[1]s", run.ID)
	case run.Result != nil && run.Result.Discarded:
		return record.CodeRefused.Errorf(
			"the result of run %s was discarded. To make it again: devtask retry %[1]s", run.ID)
	case run.Base.PullRequest && r.proj.Flags["from"] != "":
		return record.CodeRefused.Errorf("run %s has the code of a pull request, which on another base would get "+
			"your secrets. To run it on the pull request as it is now: devtask retry %[1]s", run.ID)
	case !isSameRepo(r.task.Repo, run.Call.Repo):
		return record.CodeRefused.Errorf("run %s was in %s, and task %q runs in %s; choose a task of the same one",
			run.ID, repoName(run.Call.Repo), r.task.Name, repoName(r.task.Repo))
	}
	return nil
}

// originAfter returns where the changes began that a follow-up of run inherits, or nil if there are none.
func originAfter(run record.Run) *record.Origin {
	if !run.HasChanges() {
		return run.Origin
	}
	return originOf(run)
}

func originOf(run record.Run) *record.Origin {
	return &record.Origin{
		Commit: run.Since(), Passed: run.Passed(), BrokeGuard: run.BrokeGuard(), Submodules: run.HasSubmoduleCommits(),
	}
}

// after makes the request a follow-up of a run. It refuses --apply if that holds work which has not passed.
func (r request) after(run record.ID, origin *record.Origin) (request, error) {
	r.earlier.After, r.earlier.Origin = run, origin
	if origin != nil && !origin.Passed && settings.IsTrue(r.proj.Flags["apply"]) {
		return r, record.CodeRefused.Errorf("run %s holds work that has not passed; drop --apply", run)
	}
	return r, nil
}

// repeatFollowUp keeps a repeated follow-up on its original base, which its own refs pin. A retry with --from
// drops that base.
func repeatFollowUp(run record.Run, r request) (request, error) {
	if run.FollowUpOf == "" {
		return r, nil
	}
	if from := r.proj.Flags["from"]; from != "" && r.kind == record.KindRetry {
		r.warnings = append(r.warnings, fmt.Sprintf(
			"Run %s built on the result of %s, which this one has only if %s does.",
			run.ID, run.FollowUpOf, text.Quote("--from", from)))
		return r, nil
	}
	r.settings.From = config.From(run.Call.From)
	r.fixed = run.Base
	if !settings.IsTrue(r.proj.Flags["apply"]) {
		r.earlier.Checked = run.Checked
	}
	return r.after(run.FollowUpOf, run.Origin)
}

// ResultOf is the base of a run that starts where another ended.
func ResultOf(run record.Run, commit git.Commit) record.Base {
	return record.Base{
		From: string(commit), Ref: "the result of " + string(run.ID), Commit: commit,
		Snapshot: run.Base != nil && run.Base.Snapshot, PullRequest: run.Base != nil && run.Base.PullRequest,
	}
}
