package plain

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/ui/theme"
)

// labelOf tells a stage from those of other runs. The address of a task in another folder
// ends in the task's name, which a stage of that name does not repeat.
func labelOf(run record.Run, stageName string) string {
	label := run.Task + ":" + stageName
	if address, isAddress := config.ParseAddress(run.Task); isAddress && address.Task == stageName {
		label = run.Task
	}
	if run.Is(record.KindEach) {
		label = run.Base.Commit.Short() + " " + label
	}
	return text.Safe(followedPrefix(run) + label)
}

// followedPrefix tells apart the runs of one call that may each follow another run.
func followedPrefix(run record.Run) string {
	if run.FollowUpOf == "" || run.Call.With == "" {
		return ""
	}
	return string(run.FollowUpOf) + " "
}

func (p *Printer) event(e record.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.runs[e.Run]
	t := p.options.Theme
	run := before.After(e)
	p.runs[e.Run] = run
	if p.options.Events {
		printJSON(p, e)
	}
	switch e.Type {
	case record.RunStarted:
		if !run.Isolated || run.Base != nil {
			p.announce(run)
		}
		for _, notice := range run.Notices {
			p.message(run, t.Dim, notice)
		}
		for _, warning := range run.Warnings {
			p.message(run, t.Warn, "Warning: "+warning)
		}
	case record.BaseResolved:
		if before.Base == nil {
			p.announce(run)
		}
	case record.StepChanged:
		if e.Step.Status != record.Running {
			p.progress("")
		}
	case record.Noticed:
		p.message(run, t.Dim, e.Message)
	case record.Warned:
		p.message(run, t.Warn, "Warning: "+e.Message)
	case record.StageChanged, record.SetupChanged:
		p.stageChanged(before, *e.Stage, e.Type == record.SetupChanged)
	case record.RunEnded:
		p.runEnded(before, run)
	case record.CheckpointTaken, record.Amended, record.WorktreeMade:
	}
}

func printJSON[T record.Event | record.Run](p *Printer, value T) {
	p.out.enqueue(func() {
		line, _ := json.Marshal(value)
		p.out.write(p.options.Stdout, append(line, '\n'))
	})
}

func (p *Printer) announce(run record.Run) {
	t := p.options.Theme
	name := t.Bold(text.Safe(run.Called()))
	p.out.say(fmt.Sprintf("%s %s %s %s", t.Mark(record.Running), name, Where(run), t.Dim("run "+string(run.ID))))
}

func (p *Printer) message(run record.Run, style theme.Style, message string) {
	if p.several {
		message = followedPrefix(run) + run.Task + ": " + message
	}
	p.out.say("  " + style(text.Safe(message)))
}

func (p *Printer) stageChanged(run record.Run, s record.Stage, isSetup bool) {
	t := p.options.Theme
	name := s.Name
	if p.several || p.groups {
		name = labelOf(run, s.Name)
	}
	// A stage may have the name of a setup command.
	peers := run.Stages
	if isSetup {
		peers = run.Setup
	}
	i := slices.IndexFunc(peers, func(old record.Stage) bool { return old.Name == s.Name })
	if i >= 0 && (peers[i].Status == s.Status || s.Status == record.Pending) {
		return
	}
	listed := len(run.AllStages()) > 1 || isSetup
	group := "::group::" + strings.ReplaceAll(text.Safe(name), "%", "%25")
	switch {
	case s.Status == record.Running && p.groups && !p.overlapping:
		p.out.say(group)
		return
	case s.Status == record.Running:
		if listed {
			p.out.say("  " + t.Mark(s.Status) + " " + text.Safe(name))
		}
		return
	case !p.groups || s.Log == "" || s.CarriedFrom != "":
	case p.overlapping:
		p.out.enqueue(func() { p.replay(group, s.Log) })
	case i < 0 || peers[i].Status == record.Running:
		p.out.say("::endgroup::")
	}
	if !s.Service || s.Status != record.Pass {
		p.finishLines(stageKey{run.ID, s.Name})
	}
	if listed {
		p.out.say("  " + StageLine(t, name, s))
	}
}

func (p *Printer) finishLines(key stageKey) {
	for _, stream := range p.open[key] {
		stream.finish()
	}
	delete(p.open, key)
}

func (p *Printer) replay(group, log string) {
	w := p.stdout()
	p.out.write(w, []byte(group+"\n"))
	follower := stage.Follow(log)
	defer follower.Close()
	_ = follower.CopyTo(w, 0) // the next write reports a closed pipe
	p.out.write(w, []byte("\n::endgroup::\n"))
}

func (p *Printer) runEnded(before, run record.Run) {
	for _, s := range run.AllStages() {
		p.finishLines(stageKey{run.ID, s.Name})
	}
	for _, warning := range run.Warnings[min(len(before.Warnings), len(run.Warnings)):] {
		p.message(run, p.options.Theme.Warn, "Warning: "+warning)
	}
	if run.Dir != "" || !run.Is(record.KindEach) || run.Error != nil {
		// Output is hard to read among that of other stages, and the summary of --each offers the log that matters.
		p.out.say(verdict(p.options.Theme, run, form{sawOutput: !p.overlapping || run.Is(record.KindEach)})...)
	}
	for len(p.order) > 0 && p.runs[p.order[0]].Status != record.Running {
		if p.options.Records {
			printJSON(p, p.runs[p.order[0]])
		}
		p.order = p.order[1:]
	}
}
