package board

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/ui/plain"
)

// History is the stored runs, with what is worked out from all of them.
type History struct {
	// Stored is newest first.
	Stored []*Entry
	// LastRun and LastPass are by task. A pass that was only remembered does not count.
	LastRun  map[string]*Entry
	LastPass map[string]record.Millis
	// Verification is the latest of each run that has one.
	Verification map[record.ID]*Entry
	// Continued are the runs that another has resumed, retried or followed up.
	Continued map[record.ID]bool

	byID map[record.ID]*Entry
	// checks are by the run that they checked, newest first.
	checks map[record.ID][]*Entry
}

// Entry is a run as a list shows it.
type Entry struct {
	history.Summary
	// Label is its title, and Words all that a filter looks at, in lower case.
	Label, Words string
}

func entryOf(s history.Summary) *Entry {
	call := record.Call{Params: s.Params.List(), Args: s.Args.List(), Argv: s.Argv.List(), With: s.With}
	e := &Entry{Summary: s, Label: labelOf(s.Task, s.Name, call)}
	e.Words = strings.ToLower(strings.Join([]string{
		string(s.ID), e.Label, s.Task, string(s.Args), string(s.Status), s.Place(),
		s.Result.Branch, plain.Outcome(s.Result, s.HasResult),
	}, " "))
	return e
}

// labelOf is a run's name, or else the words of its call. A prompt reads better without the
// quotes that a shell would need.
func labelOf(task, name string, call record.Call) string {
	const longest = 120
	oneLine := func(words []string) string {
		line := strings.Join(text.MaskSecrets(words), " ")
		return strings.Join(strings.Fields(line[:min(len(line), 8*longest)]), " ")
	}
	switch argv := call.Argv; {
	case name == "" && len(argv) == 3 && argv[1] == "-c" && filepath.IsAbs(argv[0]) && strings.HasSuffix(argv[0], "sh"):
		name = "! " + oneLine(strings.Fields(argv[2]))
	case name == "":
		name = strings.TrimSpace(task + " " + oneLine(slices.Concat(call.Params, call.Args, argv)))
	default:
		name = record.Run{Task: task, Name: name, Call: call}.Called()
	}
	return ansi.Truncate(text.Safe(name), longest, "…")
}

// Label is what lists call the run. It has no control characters.
func (r *Run) Label() string { return labelOf(r.Task, r.Name, r.Call) }

// LabelOf is Label for a record.
func LabelOf(r record.Run) string { return labelOf(r.Task, r.Name, r.Call) }

// Entry is the run as a list shows it, which is newer than what the history has of it.
func (r *Run) Entry() *Entry {
	s := history.Summarize(r.Run)
	s.Status = r.Shown()
	return entryOf(s)
}

// IsLive is true of a run that waits for its turn, too.
func (e *Entry) IsLive() bool { return e.Status == record.Running || e.Status == record.Pending }

// HasChanges reports whether there is a difference to show or apply.
func (e *Entry) HasChanges() bool { return e.Result.Commit != "" || e.Result.Patch != "" }

// IsUndecided reports whether a run has left work that nobody has applied, pushed, discarded or continued.
func (h *History) IsUndecided(e *Entry) bool {
	r := e.Result
	isDecided := r.Applied || r.Discarded || r.Pushed != "" || h.Continued[e.ID]
	return e.HasChanges() && !isDecided && e.Status != record.Running && e.Verified == ""
}

// historyOf keeps the entries of the last history whose records have not changed.
func historyOf(runs []history.Summary, last *History) *History {
	h := &History{
		LastRun: map[string]*Entry{}, LastPass: map[string]record.Millis{},
		Verification: map[record.ID]*Entry{}, Continued: map[record.ID]bool{},
		byID: make(map[record.ID]*Entry, len(runs)), checks: map[record.ID][]*Entry{},
	}
	for _, s := range runs {
		e := last.byID[s.ID]
		if e == nil || e.File != s.File || e.Status != s.Status || e.Waiting != s.Waiting {
			e = entryOf(s)
		}
		h.Stored = append(h.Stored, e)
		h.byID[s.ID] = e
		if s.IsCheck() {
			h.checks[s.Checked.Run] = append(h.checks[s.Checked.Run], e)
		}
		h.Continued[s.Continues] = true
		if h.LastRun[s.Task] == nil && s.Status != record.Running && !s.IsSavedEdit() {
			h.LastRun[s.Task] = e
		}
		if h.LastPass[s.Task] == 0 && s.Status == record.Pass && s.MemoOf == "" {
			h.LastPass[s.Task] = s.Duration
		}
		if h.Verification[s.Verifies] == nil {
			h.Verification[s.Verifies] = e
		}
	}
	return h
}
