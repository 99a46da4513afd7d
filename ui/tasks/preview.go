package tasks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"devtask/config"
	"devtask/config/expand"
	"devtask/config/shell"
	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/ui/look"
	"devtask/ui/plain"
	"devtask/ui/screen"
)

// preview holds what the preview has worked out, so that no key does that again.
type preview struct {
	offset int
	// described are by task and modes.
	described map[string]described
	// bases are by baseKey. One that is being looked for is empty.
	bases map[string]foundBase
	// age tells an answer to a question that was asked before the bases were forgotten.
	age int
}

// described is a task under the present modes.
type described struct {
	task      config.Task
	bound     config.Bound
	settings  config.Settings
	takesArgs bool
	isHot     bool
	err       error
}

func (v *preview) forget() {
	v.described, v.bases = map[string]described{}, map[string]foundBase{}
	v.age++
}

func (v *preview) take(found foundBase) {
	if found.age == v.age {
		v.bases[found.key] = found
	}
}

func (v *preview) scroll(rows int) { v.offset = max(0, v.offset+rows) }

func (p *Panel) describe(one config.Task) described {
	key := fmt.Sprint(one.Name, p.modes)
	if known, isKnown := p.preview.described[key]; isKnown {
		return known
	}
	d := described{task: one}
	d.bound, d.err = expand.Describe(p.engine.Config.Project, one)
	d.takesArgs = slices.ContainsFunc(d.bound.Stages, shell.TakesArgs)
	if e, err := p.engine.With(p.modes); err == nil {
		d.settings, d.isHot = e.SettingsOf(one), plan.IsHot(e.Project, one)
	}
	p.preview.described[key] = d
	return d
}

func (d described) isMirror() bool {
	s := d.settings
	isUsual := s.Mirror == config.Auto && (s.From == config.FromWork || s.Watch)
	return s.Isolate && s.Runner == "" && s.Each == "" && (s.Mirror == config.On || isUsual)
}

// Preview draws the task under the cursor.
func (p *Panel) Preview(c screen.Canvas, area look.Rect) string {
	one, has := p.current()
	box := screen.Box{Title: c.Bold(text.Safe(one.Name)), Note: c.Dim(text.Safe(one.Source))}
	var lines []string
	if err := p.state.ConfigErr; err != nil {
		for line := range strings.SplitSeq(text.SafeLines(err.Error()), "\n") {
			lines = append(lines, " "+c.Bad(line))
		}
		lines = append(lines, "", " Nothing can start until that is fixed.", "")
	}
	if has {
		lines = append(lines, p.previewLines(c, p.describe(one), area.Inner().Width)...)
	} else {
		box.Title = ""
	}
	lines = look.Wrap(lines, area.Width-3)
	c.OnWheel(area, p.preview.scroll)
	p.preview.offset = min(p.preview.offset, max(0, len(lines)-area.Inner().Height))
	if p.preview.offset+area.Inner().Height < len(lines) {
		box.Note = c.Dim("⇧↓ more")
	}
	return c.Box(box, lines[p.preview.offset:], area)
}

func (p *Panel) previewLines(c screen.Canvas, d described, width int) (lines []string) {
	add := func(when bool, line string) {
		if when {
			lines = append(lines, " "+line)
		}
	}
	add(d.task.Desc != "", text.Safe(d.task.Desc))
	switch base := p.preview.bases[p.baseKey(d)]; {
	case cmp.Or(d.err, base.err) != nil:
		add(true, c.Bad(text.Safe(text.FirstLine(cmp.Or(d.err, base.err).Error()))))
	case !d.settings.Isolate:
		add(true, "It runs "+c.Selected(" IN PLACE ")+", and edits your files.")
	default:
		add(true, "It runs "+c.Accent(cmp.Or(base.where, "…")))
	}
	add(p.modes[flagAfter] != "", c.Warn("It follows up on run "+p.modes[flagAfter]+"."))
	add(len(p.args) > 0, "Arguments: "+text.Safe(text.Quote(p.args...)))
	if last := p.state.LastRun[d.task.Name]; last != nil {
		add(true, fmt.Sprintf("Last run: %s %s in %s, %s", c.Mark(last.Status), last.Status,
			text.Duration(last.Duration.Duration()), text.Ago(time.Since(last.StartedAt))))
		where := plain.Where(record.Run{Isolated: last.Isolated, Base: &last.Base, Runner: last.Runner})
		add(!last.Isolated || last.Base.Ref != "", "  "+c.Dim(where))
	}
	lines = slices.Concat(lines, []string{""}, switches(c, d, width))
	if len(d.bound.Params) > 0 {
		lines = append(lines, "", " "+c.Bold("Parameters"))
	}
	for _, param := range d.bound.Params {
		add(true, " "+c.Accent(text.Safe(param.Usage()))+"  "+text.Safe(param.Desc))
	}
	return slices.Concat(lines, []string{"", " " + c.Bold("Stages")}, plain.Stages(c.Theme, d.bound.Stages, nil))
}

// switches shows the modes with their keys.
func switches(c screen.Canvas, d described, width int) (lines []string) {
	const cell = 17
	one := func(key, name string, isOn bool) string {
		if isOn {
			return look.Fit(" "+c.Accent(key)+" "+c.Bold("● "+name), cell)
		}
		return look.Fit(" "+c.Accent(key)+" "+c.Dim("○")+" "+name, cell)
	}
	all := []string{
		one("W", "watch", d.settings.Watch), one("E", "each commit", d.settings.Each != ""),
		one("M", "mirror", d.isMirror()), one("I", "in place", !d.settings.Isolate), one("L", "hot", d.isHot),
	}
	for row := range slices.Chunk(all, max(2, (width-1)/cell)) {
		lines = append(lines, strings.TrimRight(strings.Join(row, ""), " "))
	}
	return lines
}
