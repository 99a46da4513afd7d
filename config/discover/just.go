package discover

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/text"
)

func justfileNames() []string { return []string{"justfile", "Justfile", "JUSTFILE", ".justfile"} }

func justTask(name, desc string) Task { return viaTool("just", name, "", desc) }

// justfile collects the items of a justfile, its imports and its modules, by their whole
// names, such as db::reset.
type justfile struct {
	budget *budget
	// read holds the files that were read, and open those that are being read.
	read      map[justFileKey]bool
	open      map[string]bool
	recipes   []*recipe
	byName    map[string]*recipe
	aliases   []justAlias
	modules   map[string]bool
	variables map[string]bool
	// hasUnparsed is set if an item was not understood.
	hasUnparsed bool
}

// justFileKey is a file with the module that it was read for.
type justFileKey struct{ path, module string }

type recipe struct {
	name, desc          string
	private             bool
	parameters, aliases []string
	// depth counts the imports that lead to it. Of two with one name, the shallower wins.
	depth int
}

type justAlias struct {
	name, target string
	private      bool
}

// justScope is the context in which a file is read.
type justScope struct {
	dir, module string
	depth       int
	private     bool
}

// preamble is what the comment and the attributes above an item say of it.
type preamble struct {
	doc     string
	private bool
	systems []string
}

func parseJustfile(path string, b *budget) (*justfile, error) {
	j := &justfile{
		budget: b, read: map[justFileKey]bool{}, open: map[string]bool{}, byName: map[string]*recipe{},
		modules: map[string]bool{}, variables: map[string]bool{},
	}
	return j, j.scan(path, justScope{})
}

func readJustfile(dir, file, _ string, b *budget) (taskList, error) {
	j, err := parseJustfile(filepath.Join(dir, file), b)
	for _, alias := range j.aliases {
		if target, found := j.byName[alias.target]; found && !alias.private {
			target.aliases = append(target.aliases, alias.name)
		}
	}
	found := taskList{unlisted: j.find}
	found.probe = func(name string) string {
		if _, isShown := j.find(name); isShown || !j.hasUnparsed {
			return ""
		}
		return "{ ! just --summary || just --show " + text.SingleQuote(name) + "; } >/dev/null 2>&1"
	}
	for _, r := range j.recipes {
		if !r.private {
			task := justTask(r.name, r.desc)
			task.Aliases = r.aliases
			found.tasks = append(found.tasks, task)
		}
	}
	return found, err
}

// find knows the private recipes and aliases, and the modules, which run their default recipe.
func (j *justfile) find(name string) (Task, bool) {
	if r, found := j.recipe(name); found {
		return justTask(name, r.desc), true
	}
	return justTask(name, ""), j.modules[name] || j.modules[j.targetOf(name)]
}

func (j *justfile) recipe(name string) (*recipe, bool) {
	r := cmp.Or(j.byName[name], j.byName[j.targetOf(name)])
	return r, r != nil
}

func (j *justfile) targetOf(alias string) string {
	if i := slices.IndexFunc(j.aliases, func(a justAlias) bool { return a.name == alias }); i >= 0 {
		return j.aliases[i].target
	}
	return ""
}

func (j *justfile) scan(path string, scope justScope) error {
	this := justFileKey{path, scope.module}
	if j.open[path] || j.read[this] {
		return nil
	}
	j.open[path], j.read[this] = true, true
	defer delete(j.open, path)
	source, err := j.budget.read(path)
	if err != nil {
		return err
	}
	scope.dir = filepath.Dir(path)
	var above preamble
	lexer := justLexer{rest: source}
	for lexer.rest != "" && j.budget.err() == nil {
		tokens, comment := lexer.item()
		switch {
		case comment != "" && !strings.HasPrefix(comment, "#!"):
			above.doc = strings.TrimLeft(comment, "# ")
		case len(tokens) > 0 && tokens[0].is("["):
			above.addAttributes(tokens)
		default:
			if len(tokens) > 1 && above.isEnabled() {
				j.item(tokens, above, scope)
			}
			j.hasUnparsed = j.hasUnparsed || len(tokens) == 1
			above = preamble{}
		}
	}
	j.hasUnparsed = j.hasUnparsed || lexer.isUnclosed
	return nil
}

func (p *preamble) addAttributes(attributes []justToken) {
	for i, token := range attributes {
		if token.kind != justName || token.depth != 1 {
			continue
		}
		switch token.text {
		case "private":
			p.private = true
		case "doc":
			p.doc = ""
			if rest := attributes[i+1:]; len(rest) > 1 && rest[1].kind == justString {
				p.doc = rest[1].text
			}
		case "unix", "linux", "macos", "windows", "android", "dragonfly", "freebsd", "netbsd", "openbsd":
			p.systems = append(p.systems, strings.Replace(token.text, "macos", "darwin", 1))
		}
	}
}

func (p *preamble) isEnabled() bool {
	return len(p.systems) == 0 || slices.Contains(p.systems, "unix") || slices.Contains(p.systems, runtime.GOOS)
}

// item takes two tokens or more. A recipe may be named like a keyword, so its colon decides first.
func (j *justfile) item(tokens []justToken, above preamble, scope justScope) {
	outermost := func(mark string) int {
		return slices.IndexFunc(tokens, func(t justToken) bool { return t.is(mark) && t.depth == 0 })
	}
	colon, assigns := outermost(":"), outermost(":=")
	switch first := tokens[0]; {
	case colon > 0:
		j.addRecipe(tokens[:colon], above, scope)
	case first.is("alias") && assigns == 2:
		path := []string{scope.module}
		for _, token := range tokens[assigns+1:] {
			path = append(path, token.text)
		}
		target := strings.Join(path, "")
		name := scope.module + tokens[1].text
		private := above.private || strings.HasPrefix(tokens[1].text, "_")
		if j.budget.spend(len(name) + len(target)) {
			j.aliases = append(j.aliases, justAlias{name, target, private})
		}
	case assigns == 1 || assigns > 1 && !first.is("set"):
		name := scope.module + tokens[assigns-1].text
		if j.budget.spend(len(name)) {
			j.variables[name] = true
		}
	case first.is("import"):
		scope.depth++
		err := j.scan(disk.From(scope.dir, justPath(tokens)), scope)
		isOptional := slices.ContainsFunc(tokens, func(t justToken) bool { return t.is("?") })
		j.hasUnparsed = j.hasUnparsed || err != nil && !isOptional
	case first.is("mod"):
		j.addModule(slices.DeleteFunc(tokens[1:], func(t justToken) bool { return t.is("?") }), above, scope)
	case !first.is("set") && !first.is("unexport"):
		j.hasUnparsed = true
	}
}

func (j *justfile) addRecipe(signature []justToken, above preamble, scope justScope) {
	if signature[0].is("@") {
		signature = signature[1:]
	}
	if len(signature) == 0 || signature[0].kind != justName {
		return
	}
	r := recipe{name: scope.module + signature[0].text, desc: above.doc, depth: scope.depth}
	r.private = above.private || scope.private || signature[0].text[0] == '_'
	for i, token := range signature[1:] {
		if token.kind == justName && token.depth == 0 && !signature[i].is("=") {
			r.parameters = append(r.parameters, token.text)
		}
	}
	if !j.budget.admit(r.name) {
		return
	}
	earlier, isTaken := j.byName[r.name]
	switch {
	case !isTaken:
		j.recipes = append(j.recipes, &r)
		j.byName[r.name] = &r
	case r.depth <= earlier.depth:
		*earlier = r
	}
}

func (j *justfile) addModule(tokens []justToken, above preamble, scope justScope) {
	if len(tokens) == 0 {
		return
	}
	j.budget.files++ // looking for it costs as much as reading it
	name := tokens[0].text
	inner := justScope{module: scope.module + name + "::"}
	inner.private = scope.private || above.private || strings.HasPrefix(name, "_")
	path := justModule(scope.dir, name, justPath(tokens[1:]))
	if path == "" {
		return
	}
	if err := j.scan(path, inner); err == nil {
		j.modules[scope.module+name] = true
	}
}

// justPath is the string at the end of an import or a mod, if there is one.
func justPath(tokens []justToken) string {
	last := len(tokens) - 1
	if last < 0 || tokens[last].kind != justString {
		return ""
	}
	if last > 0 && tokens[last-1].is("x") {
		return withHome(os.Expand(tokens[last].text, func(reference string) string {
			name, fallback, _ := strings.Cut(reference, ":-")
			return cmp.Or(os.Getenv(name), fallback)
		}))
	}
	return withHome(tokens[last].text)
}

func justModule(dir, name, path string) string {
	if path == "" {
		if file := firstIn(dir, []string{name + ".just"}); file != "" {
			return file
		}
	} else if !isDir(disk.From(dir, path)) {
		return disk.From(dir, path)
	}
	return firstIn(disk.From(dir, cmp.Or(path, name)), append([]string{"mod.just"}, justfileNames()...))
}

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

// justNotices warns about the pairs that name a variable or a parameter, which just would treat as plain text.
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
