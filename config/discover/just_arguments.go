package discover

import (
	"fmt"
	"slices"
	"strings"

	"devtask/internal/text"
)

// justOverrides spells NAME=value pairs so that they reach the module of a recipe.
func justOverrides(t Task, pairs []string) []string {
	j, _ := parseJustfile(t.file, &budget{})
	overrides := make([]string, len(pairs))
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		name, _ = j.variableFor(t.Name, name)
		overrides[i] = name + "=" + value
	}
	return overrides
}

// justNotices tells of the pairs that name a variable or a parameter, and are only text to just.
func justNotices(t Task, name string, pairs, args []string) (notices []string) {
	j, _ := parseJustfile(t.file, &budget{})
	r, isRecipe := j.recipe(t.Name)
	var variables []string
	for _, pair := range pairs {
		variable, value, _ := strings.Cut(pair, "=")
		if isRecipe && slices.Contains(r.parameters, variable) {
			const form = "just takes arguments by position (%s), so %s is one value. To give %s, write only %s"
			order := strings.Join(r.parameters, ", ")
			notices = append(notices, fmt.Sprintf(form, order, text.Quote(pair), variable, text.Quote(value)))
		} else if _, found := j.variableFor(t.Name, variable); found {
			variables = append(variables, pair)
		}
	}
	return append(notices, notVariables("just", name, variables, args)...)
}

// variableFor is the whole name of the variable that a recipe would mean: its module's, or else the top one.
func (j *justfile) variableFor(recipe, name string) (whole string, found bool) {
	if r, isRecipe := j.recipe(recipe); isRecipe {
		recipe = r.name
	} else {
		recipe += "::"
	}
	own := recipe[:strings.LastIndexByte(recipe, ':')+1] + name
	if j.variables[own] {
		return own, true
	}
	return name, j.variables[name]
}
