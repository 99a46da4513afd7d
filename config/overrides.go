package config

import (
	"maps"
	"strconv"
	"strings"

	"github.com/spf13/viper"

	"devtask/internal/proc"
)

// Overrides are the settings given by flags and variables.
type Overrides struct {
	values layer
	once   Once
}

// NewOverrides checks the flags that were given, by name, and the variables. A
// variable that a flag outranks is not looked at.
func NewOverrides(flags map[string]string, env proc.Env, dir string) (Overrides, error) {
	once, err := parseOnce(flags)
	if err != nil {
		return Overrides{}, err
	}
	v := bindCall(flags, env)
	values := layer{}
	for _, o := range options() {
		if !v.IsSet(o.key) {
			continue
		}
		value := v.GetString(o.key)
		if on, boolErr := parseBool(value); o.negated && boolErr == nil {
			value = strconv.FormatBool(!on)
		}
		if err = values.set(o, value, dir, env.Get("HOME")); err != nil {
			return Overrides{}, &Error{Message: origin(o, flags) + ": " + err.Error()}
		}
	}
	settleInPlace(values, flags)
	if err = settleParallel(values, flags); err != nil {
		return Overrides{}, err
	}
	if once.After != "" {
		if err = settleAfter(values, flags); err != nil {
			return Overrides{}, err
		}
	}
	return Overrides{values, once}, settleMirror(values, flags)
}

// rivalSetting is one that another may contradict.
type rivalSetting struct{ key, flag string }

// settleInPlace lets either flag for running in place outrank the other's variable, and the config.
func settleInPlace(values layer, flags map[string]string) {
	_, long := flags["no-worktree-isolation"]
	_, short := flags["in-place"]
	switch {
	case long && !short:
		delete(values, "in_place")
	case short && !long:
		inPlace, _ := parseBool(values["in_place"]) // it was checked when it was set
		values["isolate"] = strconv.FormatBool(!inPlace)
	}
}

// settleParallel lets the flag --jobs imply --parallel, and that flag outrank the variable for --serial.
func settleParallel(values layer, flags map[string]string) error {
	switch {
	case IsTrue(flags["parallel"]) && IsTrue(flags["serial"]):
		return &Error{Message: "--serial uses one worktree, and --parallel one for each task; drop one of the two"}
	case IsTrue(flags["parallel"]):
		delete(values, "serial")
	case flags["jobs"] != "" && flags["parallel"] == "":
		values["parallel"] = "true"
	}
	return nil
}

// settleMirror lets a flag outrank a variable that contradicts it, and refuses two
// that are equally strong.
func settleMirror(values layer, flags map[string]string) error {
	_, byFlag := flags["mirror"]
	for _, rival := range []rivalSetting{{"no_mirror", "no-mirror"}, {"from", "from"}, {"each", "each"}} {
		_, rivalByFlag := flags[rival.flag]
		pair := layer{"mirror": values["mirror"], rival.key: values[rival.key]}
		switch clash := pair.mirrorsAnotherBase() || IsTrue(pair["mirror"]) && IsTrue(pair["no_mirror"]); {
		case !clash:
		case byFlag == rivalByFlag:
			return &Error{Message: "--mirror runs on a copy of your checkout as it is now, so it does not go with --" +
				rival.flag + "; drop one of the two"}
		case byFlag:
			delete(values, rival.key)
		default:
			delete(values, "mirror")
		}
	}
	return nil
}

// Once is what was asked for this call only.
func (o Overrides) Once() Once { return o.once }

// Mirror is what the call itself says of a mirror.
func (o Overrides) Mirror() Choice {
	var s Settings
	o.values.applyTo(&s)
	return s.Mirror
}

// bindCall binds the flags over the variables. Those go in as a layer, because
// viper's BindEnv reads the environment of the process.
func bindCall(flags map[string]string, env proc.Env) *viper.Viper {
	v := viper.New()
	variables := layer{}
	for _, o := range options() {
		if value := strings.TrimSpace(env.Get(o.Variable())); value != "" {
			variables[o.key] = value
		}
		if value, given := flags[o.Flag]; given {
			_ = v.BindFlagValue(o.key, givenFlag{o.Flag, value}) // it refuses only nil
		}
	}
	variables.mergeInto(v)
	return v
}

// origin names the flag or the variable that gave a setting.
func origin(o Option, flags map[string]string) string {
	if _, given := flags[o.Flag]; given {
		return "--" + o.Flag
	}
	return o.Variable()
}

// givenFlag is a flag of the command line, as a viper.FlagValue.
type givenFlag struct{ name, value string }

func (f givenFlag) Name() string        { return f.name }
func (f givenFlag) ValueString() string { return f.value }
func (givenFlag) ValueType() string     { return "string" }
func (givenFlag) HasChanged() bool      { return true }

// WithFrom overrides the base too.
func (o Overrides) WithFrom(from From) Overrides { return o.with("from", string(from)) }

// Isolated asks for a worktree too.
func (o Overrides) Isolated() Overrides { return o.with("isolate", "true").with("in_place", "false") }

func (o Overrides) with(key, value string) Overrides {
	values := layer{}
	maps.Copy(values, o.values)
	values[key] = value
	return Overrides{values, o.once}
}

// NamesRunner reports whether the call itself says where to run.
func (o Overrides) NamesRunner() bool { return o.values["runner"] != "" }

// From is the base that was asked for, if any.
func (o Overrides) From() From { return From(o.values["from"]) }
