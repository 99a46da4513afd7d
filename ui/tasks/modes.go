package tasks

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"devtask/config"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

// modes are flags for the next start, by name. An empty value takes away one of the call's own.
type modes map[string]string

// The flags that choose where and how a task runs.
const (
	flagFrom    = "from"
	flagWatch   = "watch"
	flagEach    = "each"
	flagMirror  = "mirror"
	flagHot     = "hot"
	flagInPlace = "no-worktree-isolation"
	flagAfter   = "after"
	flagOn      = "on"
	// These come only from the command line.
	flagInPlaceShort = "in-place"
	flagNoMirror     = "no-mirror"
)

// with sets a flag, and drops those that do not go with it.
func (m modes) with(flag, value string) modes {
	rivals := map[string][]string{
		flagFrom:    {flagWatch, flagEach, flagMirror, flagInPlace, flagInPlaceShort, flagAfter},
		flagWatch:   {flagFrom, flagEach, flagInPlace, flagInPlaceShort, flagAfter},
		flagEach:    {flagFrom, flagWatch, flagMirror, flagInPlace, flagInPlaceShort, flagAfter},
		flagMirror:  {flagFrom, flagEach, flagInPlace, flagInPlaceShort, flagNoMirror},
		flagInPlace: {flagFrom, flagWatch, flagEach, flagMirror, flagInPlaceShort, flagAfter},
		flagAfter:   {flagFrom, flagWatch, flagEach, flagMirror, flagInPlace, flagInPlaceShort},
		flagHot: {
			flagFrom, flagWatch, flagEach, flagInPlace, flagInPlaceShort, flagAfter, flagNoMirror, flagMirror,
		},
	}
	next := maps.Clone(m)
	for _, rival := range rivals[flag] {
		next[rival] = ""
	}
	if flag != flagMirror && (slices.Contains(rivals[flagHot], flag) || flag == flagOn) && next[flagHot] != "false" {
		next[flagHot] = ""
	}
	next[flag] = value
	return next
}

// without removes a mode that was set here.
func (m modes) without(flag string) modes {
	next := maps.Clone(m)
	delete(next, flag)
	maps.DeleteFunc(next, func(_, value string) bool { return value == "" })
	return next
}

// toggled inverts a switch, or removes an earlier inversion. Turning one off drops no other flag.
func (m modes) toggled(flag string, isOn bool) modes {
	switch {
	case m[flag] != "":
		return m.without(flag)
	case !isOn:
		return m.with(flag, "true")
	}
	next := maps.Clone(m)
	next[flag] = "false"
	if flag == flagInPlace {
		next[flagInPlaceShort] = ""
	}
	if flag == flagMirror {
		next[flagHot] = ""
	}
	return next
}

// nextBase goes from a task's own base through your work and upstream, and back to it.
func (m modes) nextBase(own config.From) modes {
	switch now := config.From(m[flagFrom]); {
	case now == "" && own != config.FromWork:
		return m.with(flagFrom, string(config.FromWork))
	case (now == "" || now == config.FromWork) && own != config.FromUpstream:
		return m.with(flagFrom, string(config.FromUpstream))
	}
	return m.without(flagFrom)
}

func (p *Panel) modeBindings(one config.Task) (b screen.Bindings) {
	d := p.describe(one)
	toggle := func(key, help, flag string, isOn bool) {
		b.Change(true, key, help, "", func() { p.modes = p.modes.toggled(flag, isOn) })
	}
	b.Change(true, "tab", "change the base: your work, upstream, the task's own", "base", func() {
		p.modes = p.modes.nextBase(p.engine.SettingsOf(one).From)
	})
	toggle("W", "watch: run again after each save", flagWatch, d.settings.Watch)
	toggle("M", "mirror: with your ignored files, or without", flagMirror, d.isMirror())
	toggle("L", "hot: copy your saves into the running task", flagHot, d.isHot)
	toggle("I", "in place: run in your checkout", flagInPlace, !d.settings.Isolate)
	b.Change(len(p.engine.Config.Runners()) > 0, "O", "change the runner", "runner", func() {
		names := []string{config.Local}
		for _, runner := range p.engine.Config.Runners() {
			names = append(names, runner.Name)
		}
		next := (slices.Index(names, cmp.Or(d.settings.Runner, config.Local)) + 1) % len(names)
		p.modes = p.modes.with(flagOn, names[next])
	})
	b.Add("E", "each commit of a range", "", func() screen.Intent {
		const question = "Run on every commit of a range, such as main..HEAD. Leave it empty to run once."
		return p.askMode(flagEach, "Each commit", question)
	})
	b.Add("B", "name a base", "", func() screen.Intent {
		const question = "Run on upstream, work, staged or a git revision. Leave it empty for the task's own base."
		return p.askMode(flagFrom, "Base", question)
	})
	return b
}

func (p *Panel) askMode(flag, heading, question string) screen.Intent {
	set := func(answer string) (screen.Intent, error) {
		next := p.modes.without(flag)
		answer = strings.TrimSpace(answer)
		if answer != "" {
			next = next.with(flag, answer)
		}
		if _, err := p.engine.With(next); err != nil {
			return nil, err
		}
		p.modes = next
		return nil, nil //nolint:nilnil // the preview shows it
	}
	return dialog.Ask(dialog.Line{Heading: heading, Question: question, OnSubmit: set}, p.modes[flag])
}
