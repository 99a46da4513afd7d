package settings

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/spf13/viper"

	"devtask/config"
)

// Layer is the settings of one source, by key. The values are checked, but kept as text: viper's
// conversions read "yes" as false and "abc" as 0, so each Option parses its own.
type Layer map[string]string

// For returns the settings in force for a task. The zero Task gives those of the call as a whole.
func For(p *config.Project, t config.Task, call Layer) config.Settings {
	v := viper.New()
	for _, l := range []Layer{p.UserSettings, p.Shared.Settings, t.Settings, call} {
		values := make(map[string]any, len(l))
		for key, value := range l {
			values[key] = value
		}
		if l.impliesWork() {
			values["from"] = string(config.FromWork)
		}
		if IsTrue(l["hot"]) && l["mirror"] == "" {
			values["mirror"] = "true"
		} else if l["hot"] == "" && l.rulesOutHot() && IsTrue(v.GetString("hot")) {
			values["hot"] = "false"
		}
		_ = v.MergeConfigMap(values) // it cannot fail
	}
	s, given := defaults(), v.AllSettings()
	for _, o := range Table {
		if value, isGiven := given[o.Key].(string); isGiven {
			_ = o.assign(&s, value) // Set has checked it
		}
	}
	_, s.TimeoutForced = call["timeout"]
	s.TimeoutIsDefault = given["timeout"] == nil
	// A check runs on the user's work, unless the task or the call names a branch to run on.
	namesBranch := t.Settings["target"]+t.Settings["remote"]+call["target"]+call["remote"] != ""
	if given["from"] == nil && t.Repo == "" && !namesBranch && IsCheck(t) {
		s.From = config.FromWork
	}
	return s
}

var defaults = sync.OnceValue(func() (s config.Settings) {
	for _, o := range Table {
		if o.byDefault != "" {
			_ = o.assign(&s, o.byDefault) // a test checks them
		}
	}
	return s
})

var checkWords = []string{"test", "lint", "check", "vet", "typecheck"}

// IsCheck reports whether one of the task's names contains one of checkWords, as test:unit does. The
// directory in a name such as ./test:seed does not count.
func IsCheck(t config.Task) bool {
	return slices.ContainsFunc(append([]string{t.Name}, t.Aliases...), func(name string) bool {
		if address, isAddress := config.ParseAddress(name); isAddress {
			name = address.Task
		}
		words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(checkWords, word) })
	})
}

// Set checks a value. A relative path starts at dir.
func (l Layer) Set(o Option, value, dir, home string) error {
	if err := o.assign(new(config.Settings), value); err != nil {
		return err
	}
	if o.isPath {
		value = Absolute(value, dir, home)
	}
	l[o.Key] = value
	return nil
}

// Over returns the weaker layer with this one's values on top. It changes neither.
func (l Layer) Over(weaker Layer) Layer {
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

// impliesWork reports whether the layer asks for a mirror, and names no base.
func (l Layer) impliesWork() bool {
	return (IsTrue(l["mirror"]) || IsTrue(l["hot"])) && l["from"] == ""
}

// rulesOutHot reports whether the layer asks for what a hot run cannot be. It then overrides a weaker layer's hot.
func (l Layer) rulesOutHot() bool {
	return l["after"]+l["each"] != "" || IsTrue(l["watch"]) || l.Mirror() == config.Off ||
		l["from"] != "" && l.From() != config.FromWork || l["runner"] != "" && l["runner"] != config.Local
}

// MirrorsAnotherBase reports whether the layer combines mirror with each, or with a base other than work.
func (l Layer) MirrorsAnotherBase() bool {
	return IsTrue(l["mirror"]) && (l["each"] != "" || l["from"] != "" && config.From(l["from"]) != config.FromWork)
}
