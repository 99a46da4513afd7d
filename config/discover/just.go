package discover

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func readJustfile(path, _ string) ([]Task, error) {
	return scanJustfile(path, "", map[string]bool{})
}

func scanJustfile(path, module string, read map[string]bool) ([]Task, error) {
	if read[path] || len(read) > maxIncludes {
		return nil, nil
	}
	read[path] = true
	source, err := readText(path)
	if err != nil {
		return nil, err
	}
	var (
		quoted    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|` + "`[^`]*`")
		recipe    = regexp.MustCompile(`^@?([A-Za-z_][\w-]*)(\s[^:]*)?:($|[^=])`)
		doc       = regexp.MustCompile(`\bdoc\s*[(:]\s*["'](.*?)["']\s*[),\]]`)
		private   = regexp.MustCompile(`[\[,]\s*private\s*[,\]]`)
		imported  = regexp.MustCompile(`^import\??\s+["'](.+?)["']`)
		submodule = regexp.MustCompile(`^mod\??\s+([\w-]+)(?:\s+["'](.+?)["'])?\s*(#.*)?$`)
		multiline = regexp.MustCompile("(?s):=\\s*(?:'''.*?'''|\"\"\".*?\"\"\"|```.*?```|'[^']*'|\"(?:[^\"\\\\]|\\\\.)*\")")
	)
	var tasks []Task
	desc, hidden, dir := "", false, filepath.Dir(path)
	for line := range strings.SplitSeq(multiline.ReplaceAllString(source, ":= x"), "\n") {
		if strings.HasPrefix(line, "#") {
			desc = strings.TrimLeft(line, "# ")
			continue
		}
		if strings.HasPrefix(line, "[") {
			if match := doc.FindStringSubmatch(line); match != nil {
				desc = match[1]
			}
			hidden = hidden || private.MatchString(line)
			continue
		}
		var nested []Task // an optional import or module may be absent
		if match := imported.FindStringSubmatch(line); match != nil {
			nested, _ = scanJustfile(filepath.Join(dir, match[1]), module, read)
		} else if match := submodule.FindStringSubmatch(line); match != nil {
			nested, _ = scanJustfile(justModule(dir, match[1], match[2]), module+match[1]+"::", read)
		} else if match := recipe.FindStringSubmatch(quoted.ReplaceAllString(line, "x")); match != nil && !hidden && match[1][0] != '_' {
			// One recipe may stand once for each platform.
			if name := module + match[1]; !slices.ContainsFunc(tasks, func(t Task) bool { return t.Name == name }) {
				tasks = append(tasks, viaTool("just", "", name, "", desc))
			}
		}
		tasks, desc, hidden = append(tasks, nested...), "", false
	}
	return tasks, nil
}

func justModule(dir, name, path string) string {
	if strings.HasSuffix(path, "just") || strings.HasSuffix(path, "justfile") {
		return filepath.Join(dir, path)
	}
	folder := cmp.Or(path, name)
	return firstIn(dir, []string{name + ".just", folder + "/mod.just", folder + "/justfile", folder + "/.justfile"})
}
