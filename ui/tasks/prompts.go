package tasks

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/ui/screen"
)

const (
	promptsKept = 50
	// longestPrompt is a little less than Linux allows one argument.
	longestPrompt = 120 << 10
)

// prompts are the texts that the prompt field can recall.
type prompts struct {
	// sent are those sent since the dashboard opened, which may have failed to start. Both are newest first.
	sent   []string
	stored storedPrompts
	// offered takes the place of a draft, until the panel is reset.
	offered string
	// drafts are by task.
	drafts map[string]string
}

type storedPrompts []string

func (p *prompts) earlier() (all []string) {
	for _, prompt := range slices.Concat(p.sent, p.stored) {
		if !slices.Contains(all, prompt) {
			all = append(all, prompt)
		}
	}
	return all
}

func (p *prompts) remember(sent string) {
	p.sent = slices.Insert(p.sent[:min(len(p.sent), promptsKept)], 0, sent)
}

// readPrompts finds the runs of a task, and then of others, that had one argument.
func (p *Panel) readPrompts(name string) screen.Intent {
	engine, stored := p.engine, p.state.Stored
	return screen.Work(func() tea.Msg {
		var found storedPrompts
		for _, isOwn := range []bool{true, false} {
			for _, e := range stored {
				if len(found) == promptsKept || (e.Task == name) != isOwn || len(e.Args.List()) != 1 {
					continue
				}
				// A summary has only the start of a long one.
				if run, err := engine.Load(e.ID); err == nil && len(run.Call.Args) == 1 {
					found = append(found, run.Call.Args[0])
				}
			}
		}
		return found
	})
}
