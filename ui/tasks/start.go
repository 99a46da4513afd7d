package tasks

import (
	"slices"
	"strings"

	"devtask/config"
	"devtask/task/record"
	"devtask/ui/screen"
)

// chosen are the marked tasks, or else the one under the cursor.
func (p *Panel) chosen() (names []string, params []config.Param) {
	names = p.marked
	if one, has := p.current(); len(names) == 0 && has {
		names = []string{one.Name}
	}
	for _, name := range names {
		one, _ := p.engine.Config.Listed(name)
		for _, param := range p.describe(one).bound.Params {
			if !slices.Contains(config.ParamNames(params), param.Name) {
				params = append(params, param)
			}
		}
	}
	return names, params
}

// chosenTakeArgs goes by the marks if there are any, since marking moves the cursor on to another task.
func (p *Panel) chosenTakeArgs() bool {
	names, _ := p.chosen()
	return slices.ContainsFunc(names, func(name string) bool {
		one, _ := p.engine.Config.Listed(name)
		return p.describe(one).takesArgs
	})
}

func (p *Panel) start() screen.Intent {
	names, params := p.chosen()
	if err := p.wrongBase(); err != nil {
		return screen.Status(err.Error())
	}
	if len(params) > 0 {
		return p.askToStart()
	}
	return p.started(screen.Start{Flags: p.modes, Words: names, Args: p.args})
}

// wrongBase is the preview's error for a base that was chosen here.
func (p *Panel) wrongBase() error {
	one, has := p.current()
	from := p.modes[flagFrom]
	mayComeWithFetch := config.From(from) == config.FromUpstream || strings.ContainsAny(from, "/@")
	if !has || from == "" || mayComeWithFetch {
		return nil
	}
	return p.preview.bases[p.baseKey(p.describe(one))].err
}

// started readies the panel for the next start. Only the base stays, as the others are easy to forget.
func (p *Panel) started(start screen.Start) screen.Intent {
	from := p.modes[flagFrom]
	marked, chosenModes, args := p.marked, p.modes, p.args
	keepPrompt := start.Refused
	start.Refused = func() {
		if keepPrompt != nil {
			keepPrompt()
		}
		if len(p.marked)+len(p.args) == 0 { // else the user has begun to choose again
			p.marked, p.modes, p.args = marked, chosenModes, args
		}
	}
	p.reset()
	if from != "" {
		p.modes = p.modes.with(flagFrom, from)
	}
	p.clearFilter()
	start.Flags = modes(start.Flags).with("parallel", "true") // marked tasks have no order
	return start
}

// FollowUp has the next start go on from a run's result. If its task takes input, it asks for that,
// starting with a prompt that may be empty.
func (p *Panel) FollowUp(run record.Run, prompt string) screen.Intent {
	p.reset()
	p.prompts.offered = prompt
	p.clearFilter()
	p.modes = p.modes.with(flagAfter, string(run.ID))
	p.pointAt(run.Task)
	if one, has := p.current(); has && one.Name == run.Task && p.describe(one).takesArgs {
		return p.askForPrompt()
	}
	if prompt != "" {
		return screen.Status("Choose the task that is to fix it, and press P: the prompt is filled in.")
	}
	return screen.Status("Choose the task to run on that result.")
}
