package history

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/task/record"
)

// cacheName holds the summaries, so that a listing need not parse every record. An entry is valid while its
// record's file is unchanged.
const cacheName = "summaries-5.cache"

// Summary is what a list needs to know about a run.
type Summary struct {
	ID     record.ID
	Kind   record.Kind
	Task   string
	Status record.Status
	// Waiting is set while a stage seems to wait for keys. It counts only while Status is Running.
	Waiting   bool
	StartedAt time.Time
	Duration  record.Millis
	// Name is what the user called the run. Params, Args and Argv are those of its call, cut short if long.
	Name               string
	Params, Args, Argv Words
	// Project, GitDir, Detached and With are those of its call too.
	Project, GitDir string
	Detached        bool
	With            record.ID
	// IsDiscarded and IsApplied hold for its result or its outputs.
	IsDiscarded, IsApplied bool
	// HasOutputs is set for a run with ignored files to apply, and HoldsOutputs while its directory has
	// the only copy of some.
	HasOutputs, HoldsOutputs bool
	// TaskKey is the same for runs of which the newer supersedes the older. It is empty if none does.
	TaskKey string
	// ReplacedAt is when its apply last replaced one of the user's files. It is zero after an undo.
	ReplacedAt time.Time
	// Verifies is the run whose result this one checked.
	Verifies record.ID
	// Continues is the run that this one resumes, retries or follows up.
	Continues record.ID
	// Checked is zero unless it is a check, which continues nothing.
	Checked record.Checked
	// Base is zero for a run in place, and Result for one that changed nothing.
	Base   record.Base
	Result record.Result
	Repo   string
	Runner string
	// Unsaved is set while the run's worktree is kept.
	Unsaved                     bool
	Isolated, HasResult, Jailed bool
	// OnlyCopy is set while the directory holds files of the user's that are nowhere else.
	OnlyCopy bool
	// Pins is set when the run may have refs.
	Pins    bool
	MemoKey string
	MemoOf  record.ID
	// Verified is the tree and plan of a verification.
	Verified string
	// Bytes is the size of the directory. NewData bounds that of the objects which the run pins.
	Bytes, NewData int64

	File scan.Stat
}

// Title is what a list calls the run: see record.Run.Title.
func (s Summary) Title() string {
	return record.Run{Task: s.Task, Name: s.Name, Call: s.call()}.Title()
}

// IsSavedEdit reports whether the run is an edit that was saved: see record.Run.IsEdit.
func (s Summary) IsSavedEdit() bool {
	return s.Status == record.Pass && record.Run{Kind: s.Kind, Task: s.Task}.IsEdit()
}

func (s Summary) call() record.Call {
	return record.Call{Params: s.Params.List(), Args: s.Args.List(), Argv: s.Argv.List(), With: s.With}
}

// Place names the run's base and its runner, or says that it had no worktree.
func (s Summary) Place() string {
	if !s.Isolated {
		return "in place"
	}
	if s.Runner != "" {
		return strings.TrimSpace(s.Base.Ref + " at " + s.Runner)
	}
	return s.Base.Ref
}

// Verified is the key under which a tree that was checked by a plan is found.
func Verified(tree git.Tree, plan string) string { return string(tree) + " " + plan }

// summarize adds to Summarize what retention needs, which takes a look at the run's directory.
func summarize(run record.Run, file scan.Stat) Summary {
	s := Summarize(run)
	s.Bytes, s.File = disk.Size(run.Dir), file
	if o := run.Outputs; o != nil && !run.IsDiscarded() && (!o.Applied || len(o.Kept) > 0) {
		s.HoldsOutputs = disk.Exists(filepath.Join(run.Dir, outputsName))
	}
	if run.CanBeSuperseded() && run.Outputs != nil && !run.IsDiscarded() {
		s.TaskKey = run.TaskKey()
	}
	if info, err := os.Stat(filepath.Join(run.Dir, replacedName)); err == nil && run.IsApplied() && !run.IsDiscarded() {
		s.ReplacedAt = info.ModTime()
	}
	return s
}

// Summarize reads no file, and so is cheap enough for a run that is being drawn.
func Summarize(run record.Run) Summary {
	s := Summary{
		ID: run.ID, Task: run.Task, Status: run.Status, StartedAt: run.StartedAt, Duration: run.Duration,
		Repo: run.Call.Repo, Unsaved: run.Worktree != "", Jailed: run.Call.Jailed,
		MemoKey: run.MemoKey, MemoOf: run.MemoOf,
		Isolated: run.Isolated, NewData: run.NewData,
		Name: run.Name, Params: wordsOf(run.Call.Params), Args: wordsOf(run.Call.Args), Argv: wordsOf(run.Call.Argv),
		Waiting: run.Waiting && run.Status == record.Running, HasOutputs: run.Outputs.CanBeApplied(),
		Runner: run.Runner, Continues: cmp.Or(run.ResumeOf, run.RetryOf, run.FollowUpOf),
		Kind: run.KindOrInferred(), Project: run.Call.Project, GitDir: run.Call.GitDir, Detached: run.Call.Detached,
		IsDiscarded: run.IsDiscarded(), IsApplied: run.IsApplied(), With: run.Call.With,
	}
	if run.IsCheck() {
		s.Checked, s.Continues = *run.Checked, ""
	}
	if run.Base != nil {
		s.Base = *run.Base
	}
	if run.Result != nil {
		s.Result = *run.Result
		s.HasResult = true
	}
	if v := run.Verification; v != nil {
		s.Verified, s.Verifies = Verified(v.Tree, v.Plan), v.Of
	}
	followsAnother := run.Is(record.KindResume) || run.Is(record.KindInspect) || run.FollowUpOf != ""
	hasCommits := s.HasResult || run.Outputs != nil || s.Base.Snapshot || s.Verified != "" || run.Checkpoint != nil
	isFetched := run.Base != nil && run.Base.PullRequest
	s.Pins = run.Isolated && (run.Status != record.Pass || hasCommits || followsAnother || isFetched)
	return s
}

// List returns the runs, newest first. A damaged record is reported and skipped.
func (s Store) List() (runs []Summary, problems []string) {
	var cached map[record.ID]*Summary
	var reading sync.WaitGroup
	reading.Go(func() { cached = s.readCache() })
	ids := s.IDs()
	files := make([]scan.Stat, len(ids))
	for i, id := range ids {
		files[i] = scan.Lstat(s.path(id, recordName))
	}
	reading.Wait()

	// A summary is large, so these are sorted by reference.
	found := make([]*Summary, 0, len(ids))
	var missed []*Summary
	for i, id := range ids {
		if hit := cached[id]; hit != nil && hit.File == files[i] && hit.Status != record.Running {
			found = append(found, hit)
			continue
		}
		switch run, err := s.Load(id); {
		case err == nil:
			summary := new(summarize(run, files[i]))
			found = append(found, summary)
			if run.Status != record.Running { // the cache is no help with those
				missed = append(missed, summary)
			}
		case !errors.Is(err, fs.ErrNotExist): // else it is being made or dropped
			problems = append(problems, "Skipped a run: "+err.Error()+".")
		}
	}
	slices.SortFunc(found, func(a, b *Summary) int {
		return cmp.Or(b.StartedAt.Compare(a.StartedAt), cmp.Compare(a.ID, b.ID))
	})
	runs = slices.Grow(runs, len(found))
	for _, run := range found { // this can change while the record does not
		run.OnlyCopy = (run.HasResult || run.Pins) && scan.Lstat(s.path(run.ID, onlyCopyName)) != scan.Stat{}
		runs = append(runs, *run)
	}
	if isWorthCaching(missed) {
		s.writeCache(runs)
	}
	return runs, problems
}

// isWorthCaching reports whether making these summaries again would cost more than writing the cache. A few
// records cost less, but an apply's journal or a run's outputs may be thousands of files to weigh.
func isWorthCaching(missed []*Summary) bool {
	const tolerated = 6
	return len(missed) > tolerated ||
		slices.ContainsFunc(missed, func(s *Summary) bool { return s.IsApplied || s.HoldsOutputs })
}

// readCache returns nil if the cache is missing or damaged. The records are then read instead.
func (s Store) readCache() map[record.ID]*Summary {
	var cached []Summary
	if disk.ReadGob(s.home.Path(cacheName), &cached) != nil {
		return nil
	}
	byID := make(map[record.ID]*Summary, len(cached))
	for i := range cached {
		byID[cached[i].ID] = &cached[i]
	}
	return byID
}

func (s Store) writeCache(runs []Summary) { _ = disk.WriteGob(s.home.Path(cacheName), runs) }

// longestWords bounds what a summary keeps of a list, in bytes. An argument may be a whole prompt.
const longestWords = 1024

// Words is a list of words in one string, so that two lists can be compared with ==.
type Words string

// wordsOf ends each word with a NUL, which no argument can hold.
func wordsOf(list []string) Words {
	if len(list) == 0 {
		return ""
	}
	joined := strings.Join(list, "\x00")
	if len(joined) > longestWords {
		joined = strings.ToValidUTF8(joined[:longestWords], "") + "…"
	}
	return Words(joined + "\x00")
}

// List returns the words.
func (w Words) List() []string {
	if w == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(w), "\x00"), "\x00")
}
