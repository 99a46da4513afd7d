package settings

import (
	"cmp"
	"strconv"
	"strings"

	"devtask/config"
	"devtask/internal/proc"
)

// OfCall checks the flags that were given, by name, and the variables. It ignores a variable
// whose flag was given. Viper's BindEnv is of no use here: it reads the environment of the process.
func OfCall(flags map[string]string, env proc.Env, dir string) (Layer, error) {
	call := Layer{}
	for _, o := range Table {
		origin := "--" + o.Flag
		value, isGiven := flags[o.Flag]
		if !isGiven && !o.flagOnly {
			origin = o.Variable()
			value = strings.TrimSpace(env.Get(origin))
		}
		if !isGiven && value == "" {
			continue
		}
		if on, err := ParseBool(value); o.negated && err == nil {
			value = strconv.FormatBool(!on)
		}
		if err := call.Set(o, value, dir, env.Get("HOME")); err != nil {
			return nil, &config.Error{Message: origin + ": " + err.Error()}
		}
	}
	reconcileInPlace(call, flags)
	reconcileHot(call, flags)
	return call, cmp.Or(reconcileParallel(call, flags), reconcileAfter(call, flags), reconcileMirror(call, flags))
}

// keyAndFlag names a setting that may contradict another.
type keyAndFlag struct{ key, flag string }

// reconcileInPlace lets either flag for running in place override the other's variable, and the config.
func reconcileInPlace(values Layer, flags map[string]string) {
	_, long := flags["no-worktree-isolation"]
	_, short := flags["in-place"]
	switch {
	case long && !short:
		delete(values, "in_place")
	case short && !long:
		inPlace, _ := ParseBool(values["in_place"]) // it was checked when it was set
		values["isolate"] = strconv.FormatBool(!inPlace)
	}
}

// reconcileHot lets a flag override a variable that contradicts it. A plan refuses two that are equally strong.
func reconcileHot(values Layer, flags map[string]string) {
	_, byFlag := flags["hot"]
	for _, other := range []keyAndFlag{
		{"from", "from"}, {"each", "each"}, {"watch", "watch"}, {"after", "after"}, {"runner", "on"},
		{"mirror", "mirror"}, {"no_mirror", "no-mirror"},
	} {
		_, otherByFlag := flags[other.flag]
		switch clash := IsTrue(values["hot"]) && (Layer{other.key: values[other.key]}).rulesOutHot(); {
		case !clash || byFlag == otherByFlag:
		case byFlag:
			delete(values, other.key)
		default:
			values["hot"] = "false"
		}
	}
}

// reconcileParallel lets the flag --jobs imply --parallel, and that flag override the variable for --serial.
func reconcileParallel(values Layer, flags map[string]string) error {
	switch {
	case IsTrue(flags["parallel"]) && IsTrue(flags["serial"]):
		return config.Errorf("--serial uses one worktree, and --parallel one for each task; drop one of the two")
	case IsTrue(flags["parallel"]):
		delete(values, "serial")
	case flags["jobs"] != "" && flags["parallel"] == "":
		values["parallel"] = "true"
	}
	return nil
}

// reconcileAfter refuses the flags that choose other code than --after does, and lets it override their variables.
func reconcileAfter(values Layer, flags map[string]string) error {
	if values["after"] == "" {
		return nil
	}
	if _, given := flags["from"]; !given { // only the flag asks to carry the result over to another base
		delete(values, "from")
	}
	for _, other := range []keyAndFlag{
		{"each", "each"}, {"watch", "watch"}, {"in_place", "in-place"}, {"isolate", "no-worktree-isolation"},
	} {
		value, given := flags[other.flag]
		on, notASwitch := ParseBool(value)
		if given && (on || notASwitch != nil) {
			return config.Errorf("--after runs in a worktree of that run's result, "+
				"so it does not go with --%s; drop one of the two", other.flag)
		}
		delete(values, other.key)
	}
	values["isolate"] = "true"
	if _, given := flags["fail-fast"]; !given && strings.Contains(values["after"], "\n") {
		values["fail_fast"] = "false" // one run's failure says nothing about the others
	}
	return nil
}

// reconcileMirror lets a flag override a variable that contradicts it, and refuses two that are equally strong.
func reconcileMirror(values Layer, flags map[string]string) error {
	_, byFlag := flags["mirror"]
	for _, other := range []keyAndFlag{{"no_mirror", "no-mirror"}, {"from", "from"}, {"each", "each"}} {
		_, otherByFlag := flags[other.flag]
		pair := Layer{"mirror": values["mirror"], other.key: values[other.key]}
		switch clash := pair.MirrorsAnotherBase() || IsTrue(pair["mirror"]) && IsTrue(pair["no_mirror"]); {
		case !clash:
		case byFlag == otherByFlag:
			return config.Errorf("--mirror runs on a copy of your checkout as it is now, "+
				"so it does not go with --%s; drop one of the two", other.flag)
		case byFlag:
			delete(values, other.key)
		default:
			delete(values, "mirror")
		}
	}
	return nil
}

// From is the base that the layer asks for, if any.
func (l Layer) From() config.From { return config.From(l["from"]) }

// Mirror is what the layer says about a mirror.
func (l Layer) Mirror() config.Choice {
	if IsTrue(l["no_mirror"]) {
		return config.Off
	}
	if choice, err := parseSwitch(l["mirror"]); err == nil {
		return choice
	}
	return config.Auto
}

// NamesRunner reports whether the layer says where to run.
func (l Layer) NamesRunner() bool { return l["runner"] != "" }

// WithFrom is a copy of the layer that names another base.
func (l Layer) WithFrom(from config.From) Layer { return Layer{"from": string(from)}.Over(l) }

// Isolated is a copy of the layer that asks for a worktree.
func (l Layer) Isolated() Layer { return Layer{"isolate": "true", "in_place": "false"}.Over(l) }
