package discover

import (
	"os"
	"slices"
)

type variable struct {
	// parts are joined by spaces, so that += copies nothing. An undefined variable has none.
	parts []string
	// simple is set once the value has been expanded.
	simple   bool
	override bool
	// uncertain is set if make may have another value.
	uncertain bool
	// origin is the $(origin) of one that no Makefile set.
	origin string
}

func (v variable) isDefined() bool { return len(v.parts) > 0 }

// variables are a Makefile's variables, on top of the environment's. Changes can be undone.
type variables struct {
	byName map[string]variable
	// incomplete is set once a file could not be read, which may define anything.
	incomplete bool
	// journal holds the earlier values while a transaction is open.
	journal      []change
	transactions int
}

type change struct {
	name string
	old  variable
}

func newVariables(dir string) variables {
	known := func(value string) variable { return variable{parts: []string{value}, simple: true} }
	guessed := func(value string) variable { return variable{parts: []string{value}, simple: true, uncertain: true} }
	return variables{byName: map[string]variable{
		"CURDIR": known(dir), "PWD": known(dir), "MAKE": known("make"), "SHELL": known("/bin/sh"),
		"MAKEFILE_LIST": {simple: true}, "MAKELEVEL": guessed("0"), "MAKE_VERSION": guessed("4.3"),
		"MAKECMDGOALS": guessed(""), "MAKEFLAGS": guessed(""), "MAKE_HOST": guessed(unknown),
		".FEATURES": guessed(unknown), ".VARIABLES": guessed(unknown),
	}}
}

func (all *variables) get(name string) variable {
	v, isSet := all.byName[name]
	if !isSet {
		v = inherited(name)
	}
	v.uncertain = v.uncertain || all.incomplete && !v.isDefined() && !v.simple
	return v
}

func inherited(name string) variable {
	if value, isSet := os.LookupEnv(name); isSet {
		return variable{parts: []string{value}, origin: "environment"}
	}
	if slices.Contains([]string{"AR", "AS", "CC", "CPP", "CXX", "FC", "LD", "LEX", "RM", "YACC"}, name) {
		return variable{parts: []string{unknown}, uncertain: true, origin: "default"}
	}
	return variable{}
}

func (all *variables) set(name string, v variable) {
	if all.transactions > 0 {
		all.journal = append(all.journal, change{name, all.get(name)})
	}
	all.byName[name] = v
}

// begin opens a transaction, which undo rolls back.
func (all *variables) begin() (mark int) {
	all.transactions++
	return len(all.journal)
}

func (all *variables) undo(mark int) (changed []string) {
	for _, c := range slices.Backward(all.journal[mark:]) {
		all.byName[c.name] = c.old
		changed = append(changed, c.name)
	}
	all.journal = all.journal[:mark]
	all.transactions--
	return changed
}

func (all *variables) markUncertain(names []string) {
	for _, name := range names {
		v := all.get(name)
		v.uncertain = true
		all.set(name, v)
	}
}
