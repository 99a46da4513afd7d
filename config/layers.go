package config

import (
	"maps"
	"sync"

	"github.com/spf13/viper"
)

// From the weakest to the strongest, a setting comes from its default, the user's
// file, the top of devtask.yaml, the task, a variable and a flag. Viper stacks the
// first three as a project loads, and the last two as a call starts, so asking for
// a task's settings only lays the task's own keys between the two.
//
// Viper's conversions read "yes" as false and "abc" as 0, so it holds strings, and
// each Option parses its own.

// layer is the checked settings of one source, by key.
type layer map[string]string

// set checks a value. A relative path starts at dir.
func (l layer) set(o Option, value, dir, home string) error {
	if err := o.assign(new(Settings), value); err != nil {
		return err
	}
	if o.isPath {
		value = absolute(value, dir, home)
	}
	l[o.key] = value
	return nil
}

// over lays a layer over a weaker one.
func (l layer) over(weaker layer) layer {
	if len(weaker) == 0 {
		return l
	}
	both := maps.Clone(weaker)
	if l.impliesWork() {
		delete(both, "from")
	}
	maps.Copy(both, l)
	return both
}

// applyTo overwrites the settings that the layer has.
func (l layer) applyTo(s *Settings) {
	for _, o := range options() {
		if value, given := l[o.key]; given {
			_ = o.assign(s, value) // set has checked it
		}
	}
	if l.impliesWork() {
		s.From = FromWork
	}
}

// impliesWork reports whether the layer asks for a mirror, and names no base.
func (l layer) impliesWork() bool { return IsTrue(l["mirror"]) && l["from"] == "" }

// mirrorsAnotherBase reports whether the layer asks for a mirror of what is not the user's work.
func (l layer) mirrorsAnotherBase() bool {
	return IsTrue(l["mirror"]) && (l["each"] != "" || l["from"] != "" && From(l["from"]) != FromWork)
}

// mergeInto lays the layer over those that v has, and below its flags.
func (l layer) mergeInto(v *viper.Viper) {
	values := make(map[string]any, len(l))
	for key, value := range l {
		values[key] = value
	}
	_ = v.MergeConfigMap(values) // it has no way to fail
}

// bindFiles stacks the defaults and the files, of which the last wins.
func bindFiles(files ...layer) *Settings {
	v := viper.New()
	for _, o := range options() {
		v.SetDefault(o.key, o.fallback)
	}
	for _, file := range files {
		file.mergeInto(v)
		if file.impliesWork() {
			layer{"from": string(FromWork)}.mergeInto(v)
		}
	}
	var s Settings
	for _, o := range options() {
		if value := v.GetString(o.key); value != "" {
			_ = o.assign(&s, value) // layer.set has checked it
		}
	}
	return &s
}

var defaultSettings = sync.OnceValue(func() *Settings { return bindFiles() })

// Settings returns what is in force for a task; the zero Task gives what is in
// force for the call as a whole.
func (p *Project) Settings(t Task, o Overrides) Settings {
	fromFiles := p.fromFiles
	if fromFiles == nil { // a Project that was not loaded
		fromFiles = defaultSettings()
	}
	s := *fromFiles
	t.settings.applyTo(&s)
	o.values.applyTo(&s)
	_, s.TimeoutForced = o.values["timeout"]
	inFiles := func(key string) bool { return p.user[key]+p.top[key]+t.settings[key] != "" }
	s.TimeoutIsDefault = !s.TimeoutForced && !inFiles("timeout")
	// A branch that the task or the call names is one to run on.
	namesBranch := t.settings["target"]+t.settings["remote"]+o.values["target"]+o.values["remote"] != ""
	if t.isCheck() && t.Repo == "" && !inFiles("from") && o.From() == "" && !namesBranch {
		s.From = FromWork
	}
	return s
}
