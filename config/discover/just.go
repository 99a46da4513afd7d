package discover

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
)

// justfile collects the recipes of a justfile, its imports and its modules.
type justfile struct {
	budget      *budget
	read, named map[string]bool
	tasks       []Task

	quoted, recipe, doc, private, imported, submodule, multiline *regexp.Regexp
}

func readJustfile(path, _ string, b *budget) ([]Task, error) {
	j := justfile{
		budget: b,
		read:   map[string]bool{},
		named:  map[string]bool{},
		// A quote that stays open takes the rest of the line, which is then not searched again.
		quoted:    regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|'[^']*'?|` + "`[^`]*`?"),
		recipe:    regexp.MustCompile(`^@?([A-Za-z_][\w-]*)(\s[^:]*)?:($|[^=])`),
		doc:       regexp.MustCompile(`\bdoc\s*[(:]\s*["'](.*?)["']\s*[),\]]`),
		private:   regexp.MustCompile(`[\[,]\s*private\s*[,\]]`),
		imported:  regexp.MustCompile(`^import\??\s+["'](.+?)["']`),
		submodule: regexp.MustCompile(`^mod\??\s+([\w-]+)(?:\s+["'](.+?)["'])?\s*(#.*)?$`),
		multiline: regexp.MustCompile(
			"(?s):=\\s*(?:'{3}.*?'{3}|\"{3}.*?\"{3}|`{3}.*?`{3}|'[^']*'|\"(?:[^\"\\\\]|\\\\.)*\")"),
	}
	err := j.scan(path, "")
	return j.tasks, err
}

func (j *justfile) scan(path, module string) error {
	if j.read[path] {
		return nil
	}
	j.read[path] = true
	source, err := j.budget.read(path)
	if err != nil {
		return err
	}
	desc, hidden, dir := "", false, filepath.Dir(path)
	for line := range strings.SplitSeq(j.multiline.ReplaceAllString(source, ":= x"), "\n") {
		if j.budget.err() != nil {
			break
		}
		if strings.HasPrefix(line, "#") {
			desc = strings.TrimLeft(line, "# ")
			continue
		}
		if strings.HasPrefix(line, "[") {
			if match := j.doc.FindStringSubmatch(line); match != nil {
				desc = match[1]
			}
			hidden = hidden || j.private.MatchString(line)
			continue
		}
		// An optional import or module may be absent.
		if match := j.imported.FindStringSubmatch(line); match != nil {
			_ = j.scan(filepath.Join(dir, match[1]), module)
		} else if match := j.submodule.FindStringSubmatch(line); match != nil {
			j.budget.files++ // looking for it costs as much as reading it
			_ = j.scan(justModule(dir, match[1], match[2]), module+match[1]+"::")
		} else if !hidden {
			j.addRecipe(line, module, desc)
		}
		desc, hidden = "", false
	}
	return nil
}

func (j *justfile) addRecipe(line, module, desc string) {
	if line == "" || line[0] == ' ' || line[0] == '\t' {
		return
	}
	if strings.ContainsAny(line, "\"'`") {
		line = j.quoted.ReplaceAllString(line, "x")
	}
	match := j.recipe.FindStringSubmatch(line)
	if match == nil || match[1][0] == '_' {
		return
	}
	// One recipe may stand once for each platform.
	name := module + match[1]
	fits := j.budget.admit(name)
	if fits && !j.named[name] {
		j.named[name] = true
		j.tasks = append(j.tasks, viaTool("just", name, "", desc))
	}
}

func justModule(dir, name, path string) string {
	if strings.HasSuffix(path, "just") || strings.HasSuffix(path, "justfile") {
		return filepath.Join(dir, path)
	}
	folder := cmp.Or(path, name)
	return firstIn(dir, []string{name + ".just", folder + "/mod.just", folder + "/justfile", folder + "/.justfile"})
}
