package tasks

import (
	"maps"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/internal/dialog"
	"devtask/ui/internal/screen"
)

const (
	promptsKept = 50
	// longestPrompt is a little less than Linux allows one argument.
	longestPrompt = 120 << 10
)

// prompts are the texts that the box can bring back.
type prompts struct {
	// sent are those of this session, which may have failed to start. Both are newest first.
	sent   []string
	stored storedPrompts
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

// chosen are the marked tasks, or else the one under the cursor.
func (p *Panel) chosen() (names []string, params []config.Param) {
	names = p.marked
	if one, has := p.current(); len(names) == 0 && has {
		names = []string{one.Name}
	}
	for _, name := range names {
		one, _ := p.engine.Project.Listed(name)
		for _, param := range p.describe(one).bound.Params {
			if !slices.Contains(config.ParamNames(params), param.Name) {
				params = append(params, param)
			}
		}
	}
	return names, params
}

func (p *Panel) start() screen.Intent {
	names, params := p.chosen()
	// A base of the remote's may still come with the fetch.
	if one, has := p.current(); has && p.modes[flagFrom] != "" && !strings.ContainsAny(p.modes[flagFrom], "/@") {
		if err := p.preview.bases[p.baseKey(p.describe(one))].err; err != nil && p.modes[flagFrom] != "upstream" {
			return screen.Say(err.Error())
		}
	}
	if len(params) > 0 {
		return p.askToStart(false)
	}
	return p.started(screen.Start{Flags: p.modes, Words: names, Args: p.args})
}

// started readies the panel for the next start. Only the base stays, as the others are easy to forget.
func (p *Panel) started(start screen.Start) screen.Intent {
	from := p.modes[flagFrom]
	p.reset()
	if from != "" {
		p.modes = p.modes.with(flagFrom, from)
	}
	p.clearFilter()
	return start
}

// FollowUp has the next start go on from a run's result. If its task takes input, it asks for that.
func (p *Panel) FollowUp(run record.Run) screen.Intent {
	p.reset()
	p.clearFilter()
	p.modes = p.modes.with(flagAfter, string(run.ID))
	p.pointAt(run.Task)
	if one, has := p.current(); has && one.Name == run.Task && p.describe(one).takesArgs {
		return p.askToStart(true)
	}
	return screen.Say("Choose the task to run on that result.")
}

// askToStart opens the form, with the keys on its prompt or else on its first field.
func (p *Panel) askToStart(withPrompt bool) screen.Intent {
	names, params := p.chosen()
	title := text.Safe(strings.Join(names, ", "))
	form := &dialog.Form{Heading: "Run " + title, Left: func() {}}
	if after := p.modes[flagAfter]; after != "" {
		form.Heading += " on the result of " + after
	}
	for _, param := range params {
		form.Fields = append(form.Fields, fieldOf(param))
	}
	var prompt dialog.Field
	if withPrompt {
		label := dialog.Label{Name: "Prompt", About: "reaches the task as one argument"}
		prompt = dialog.Prompt(label, p.prompts.drafts[title], p.prompts.earlier)
		form.Fields = append(form.Fields, prompt)
		form.Left = func() { p.prompts.drafts[title] = prompt.Value() }
	}
	name := dialog.Text(dialog.Label{Name: "Name", About: "what to call the run, if you like"}, "")
	form.Fields = append(form.Fields, name)
	form.Send = func() (screen.Intent, error) {
		start := screen.Start{Flags: maps.Clone(p.modes), Words: slices.Clone(names), Args: p.args}
		for i, param := range params {
			switch value := form.Fields[i].Value(); {
			case value == "" && param.Required:
				form.Point(form.Fields[i])
				return nil, dialog.Complaint(param.Name + " is required.")
			case value != defaultOf(param):
				start.Words = append(start.Words, param.Name+"="+value)
			}
		}
		start.Flags["name"] = strings.TrimSpace(name.Value())
		if _, err := p.engine.With(start.Flags); err != nil {
			return nil, err
		}
		if withPrompt && len(prompt.Value()) > longestPrompt {
			return nil, dialog.Complaint("A prompt can have " + text.Bytes(longestPrompt) + "; put the rest in a file.")
		}
		if withPrompt && strings.TrimSpace(prompt.Value()) != "" {
			start.Args = append(slices.Clone(p.args), prompt.Value())
			p.prompts.sent = slices.Insert(p.prompts.sent[:min(len(p.prompts.sent), promptsKept)], 0, prompt.Value())
			form.Left = func() { delete(p.prompts.drafts, title) }
		}
		return p.started(start), nil
	}
	if !withPrompt {
		return form.Open(nil)
	}
	return screen.All{form.Open(prompt), p.readPrompts(names[0])}
}

func defaultOf(param config.Param) string {
	if param.Default == nil {
		return ""
	}
	return *param.Default
}

func fieldOf(param config.Param) dialog.Field {
	label := dialog.Label{Name: param.Name, About: param.Desc}
	if param.Required {
		label.About = strings.TrimSpace(label.About + " (required)")
	}
	if len(param.Choices) > 0 {
		return dialog.Choice(label, param.Choices, defaultOf(param))
	}
	return dialog.Text(label, defaultOf(param))
}
