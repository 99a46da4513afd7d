package ui

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/board"
)

const (
	// bellPause is the least time between two bells. A call that is over sooner rings none,
	// since its user is still looking.
	bellPause = time.Second

	saveTitle, restoreTitle = "\x1b[22;0t", "\x1b[23;0t"
)

// notifier rings the terminal's bell, and sets its title.
type notifier struct {
	to     io.Writer
	title  string
	alerts int
	rangAt time.Time
}

func (n *notifier) setTitle(title string) {
	if title == n.title {
		return
	}
	sequence := "\x1b]2;" + title + "\x1b\\"
	if n.title == "" {
		sequence = saveTitle + sequence
	}
	n.title = title
	_, _ = io.WriteString(n.to, sequence)
}

// restore clears the title first, for a terminal that keeps no earlier one.
func (n *notifier) restore() {
	if n.title != "" {
		n.title = ""
		_, _ = io.WriteString(n.to, "\x1b]2;\x1b\\"+restoreTitle)
	}
}

func (a *app) notify() {
	n, alert := &a.notifier, a.state.Alert
	isNew := alert.Count > n.alerts
	n.alerts = alert.Count
	if !a.state.Engine.Settings().Notify {
		n.restore()
		return
	}
	if title := titleOf(a.state); title != "" || n.title != "" {
		n.setTitle(strings.TrimSuffix("devtask: "+title, ": "))
	}
	if !isNew || time.Since(n.rangAt) < bellPause {
		return
	}
	isQuick := !a.isDashboard() && !alert.Run.IsLive() && alert.Run.Duration.Duration() < bellPause
	if page := a.typingPage(); !isQuick && (page == nil || page.Current() != alert.Run.ID || !page.HasTyped()) {
		n.rangAt = time.Now()
		_, _ = io.WriteString(n.to, "\a")
	}
}

// titleOf names a run that waits, or else the last that has ended, and counts the live ones.
func titleOf(s *board.State) string {
	var parts []string
	live := s.Live()
	for _, run := range live {
		if run.Waiting {
			return text.Safe(run.Called()) + " waits for you"
		}
	}
	if run := s.Alert.Run; run != nil && !run.IsLive() {
		endings := map[record.Status]string{record.Pass: "passed", record.Fail: "failed", record.Timeout: "timed out"}
		ending := cmp.Or(endings[run.Status], "ended ("+string(run.Status)+")")
		parts = append(parts, text.Safe(run.Called())+" "+ending)
	}
	if len(live) > 0 {
		parts = append(parts, fmt.Sprintf("%d running", len(live)))
	}
	return strings.Join(parts, ", ")
}
