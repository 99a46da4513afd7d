package tasks

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

// startForm asks for the parameters of the chosen tasks, perhaps a prompt, and a name for the run.
type startForm struct {
	dialog.Form
	panel *Panel
	tasks []string
	// params have the first fields, in their order.
	params []config.Param
	// prompt is nil unless it is asked for.
	prompt, name dialog.Field
}

func (p *Panel) newStartForm() *startForm {
	f := &startForm{panel: p}
	f.tasks, f.params = p.chosen()
	f.Heading, f.Send = "Run "+f.title(), f.send
	if after := p.modes[flagAfter]; after != "" {
		f.Heading += " on the result of " + after
	}
	for _, param := range f.params {
		f.Fields = append(f.Fields, fieldOf(param))
	}
	f.name = dialog.Text(dialog.Label{Name: "Name", About: "what to call the run, if you like"}, "")
	f.Fields = append(f.Fields, f.name)
	return f
}

func (p *Panel) askToStart() screen.Intent {
	f := p.newStartForm()
	return f.Open(f.Fields[0])
}

// askForPrompt keeps a prompt that is not sent as a draft.
func (p *Panel) askForPrompt() screen.Intent {
	f := p.newStartForm()
	label := dialog.Label{Name: "Prompt", About: "reaches the task as one argument"}
	f.prompt = dialog.Prompt(label, cmp.Or(p.prompts.offered, p.prompts.drafts[f.title()]), p.prompts.earlier)
	f.Fields = slices.Insert(f.Fields, len(f.params), f.prompt)
	f.Cancelled = func() { p.prompts.drafts[f.title()] = f.prompt.Value() }
	if p.prompts.offered != "" {
		f.Cancelled = func() { p.prompts.offered = f.prompt.Value() }
	}
	return screen.All{f.Open(f.prompt), p.readPrompts(f.tasks[0])}
}

func (f *startForm) title() string { return text.Safe(strings.Join(f.tasks, ", ")) }

func (f *startForm) send() (screen.Intent, error) {
	p := f.panel
	start := screen.Start{Flags: maps.Clone(p.modes), Words: slices.Clone(f.tasks), Args: p.args}
	values, err := valuesOf(&f.Form, f.params)
	if err != nil {
		return nil, err
	}
	start.Words = append(start.Words, values...)
	start.Flags["name"] = strings.TrimSpace(f.name.Value())
	if _, err = p.engine.With(start.Flags); err != nil {
		return nil, err
	}
	if f.prompt == nil {
		return p.started(start), nil
	}
	prompt := f.prompt.Value()
	if len(prompt) > longestPrompt {
		return nil, dialog.InputError("A prompt can have " + text.Bytes(longestPrompt) + "; put the rest in a file.")
	}
	if strings.TrimSpace(prompt) != "" {
		start.Args = append(slices.Clone(p.args), prompt)
		start.Flags["name"] = cmp.Or(start.Flags["name"], record.NameFromPrompt(prompt))
		p.prompts.remember(prompt)
	}
	delete(p.prompts.drafts, f.title())
	start.Refused = func() { p.prompts.drafts[f.title()] = prompt }
	return p.started(start), nil
}

// valuesOf reads a form whose first fields are those of params. It leaves out the defaults.
func valuesOf(form *dialog.Form, params []config.Param) (words []string, err error) {
	for i, param := range params {
		switch value := form.Fields[i].Value(); {
		case value == "" && param.Required:
			form.Focus(form.Fields[i])
			return nil, dialog.InputError(param.Name + " is required.")
		case value != defaultOf(param):
			words = append(words, param.Name+"="+value)
		}
	}
	return words, nil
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
