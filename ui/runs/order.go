package runs

import (
	"cmp"
	"slices"
	"strings"

	"devtask/task/record"
	"devtask/ui/board"
)

// group is a part of the list.
type group int

const (
	needsYou group = iota
	running
	earlier
)

// row is a run. With no entry it is the review of the run above it, or else the heading of its group.
type row struct {
	*board.Entry
	group    group
	reviewOf *board.Entry
	// below counts, for the heading of needsYou, the results that had no room there.
	below int
}

// entriesOf lists all runs, newest first. The board's own record of a run outranks the history's.
func entriesOf(s *board.State) []*board.Entry {
	var fresh []*board.Entry
	isFresh := map[record.ID]bool{}
	for id, run := range s.Runs {
		// A long --each would fill the list with runs that have not started.
		isQueuedCell := run.Shown() == record.Pending && run.Is(record.KindEach)
		isFresh[id] = true
		if !isQueuedCell && (run.IsLive() || run.Dir != "") {
			fresh = append(fresh, run.Entry())
		}
	}
	newestFirst := func(a, b *board.Entry) int {
		return cmp.Or(b.StartedAt.Compare(a.StartedAt), cmp.Compare(a.ID, b.ID))
	}
	slices.SortFunc(fresh, newestFirst)
	all := make([]*board.Entry, 0, len(s.Stored)+len(fresh))
	for _, e := range s.Stored {
		for len(fresh) > 0 && newestFirst(fresh[0], e) <= 0 {
			all, fresh = append(all, fresh[0]), fresh[1:]
		}
		if !isFresh[e.ID] && s.Latest(e.ID) == e.ID {
			all = append(all, e)
		}
	}
	return append(all, fresh...)
}

func filtered(entries []*board.Entry, filter string) []*board.Entry {
	words := strings.Fields(strings.ToLower(filter))
	return slices.DeleteFunc(entries, func(e *board.Entry) bool {
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(e.Words, word) })
	})
}

// grouped puts first the runs that wait for an answer, and then the newest results that wait for
// a decision. Those are bounded, since the live runs must stay in sight.
func grouped(entries []*board.Entry, s *board.State, mostResults int) []row {
	var groups [earlier + 1][]row
	var results []row
	headings := [...]row{{group: needsYou}, {group: running}, {group: earlier}}
	for _, e := range entries {
		switch {
		case e.IsLive() && e.Waiting || e.Unsaved:
			groups[needsYou] = append(groups[needsYou], row{Entry: e, group: needsYou})
		case e.IsLive() || s.Runs[e.ID] != nil && s.IsWatched(e.ID):
			groups[running] = append(groups[running], row{Entry: e, group: running})
		case !s.IsUndecided(e):
			groups[earlier] = append(groups[earlier], row{Entry: e, group: earlier})
		case len(results) < mostResults:
			results = append(results, row{Entry: e, group: needsYou})
		default:
			headings[needsYou].below++
			groups[earlier] = append(groups[earlier], row{Entry: e, group: earlier})
		}
	}
	groups[needsYou] = append(groups[needsYou], results...)
	var rows []row
	for g, members := range groups {
		if len(members) > 0 && len(groups[earlier]) < len(entries) {
			rows = append(rows, headings[g])
		}
		rows = append(rows, members...)
	}
	return rows
}

// withReviews adds a row below each run that has checks or conflicts.
func withReviews(rows []row, s *board.State) []row {
	all := make([]row, 0, len(rows)+len(s.Reviews))
	for _, r := range rows {
		all = append(all, r)
		if r.Entry == nil {
			continue
		}
		if len(s.Reviews[r.ID].Checks) > 0 || hasConflicts(s, r.Entry) {
			all = append(all, row{group: r.group, reviewOf: r.Entry})
		}
	}
	return all
}

// hasConflicts is false for a result that the user has dealt with, of which that is no news.
func hasConflicts(s *board.State, e *board.Entry) bool {
	return s.Reviews[e.ID].Conflicts > 0 && (e.IsLive() || s.IsUndecided(e))
}
