package deps

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// workspaceOf is the nearest folder whose workspaces have dir, or else dir.
func (n Node) workspaceOf(dir, root string) string {
	for _, above := range upward(dir, root)[1:] {
		var manifest struct{ Workspaces workspaceGlobs }
		_ = json.Unmarshal([]byte(textOf(above, n.Manifest())), &manifest) // any other has none
		rel, _ := filepath.Rel(above, dir)
		if manifest.Workspaces.have(rel) {
			return above
		}
	}
	return dir
}

// isInOuterWorkspace reports whether the package at the top of a repository is part of a workspace above that.
func (n Node) isInOuterWorkspace(root string) bool { return n.workspaceOf(root, "/") != root }

// workspaceGlobs are the workspaces of a package.json: a list, or a list under "packages".
type workspaceGlobs []string

// UnmarshalJSON implements json.Unmarshaler.
func (w *workspaceGlobs) UnmarshalJSON(data []byte) error {
	var nested struct{ Packages []string }
	if json.Unmarshal(data, &nested) == nil {
		*w = nested.Packages
		return nil
	}
	return json.Unmarshal(data, (*[]string)(w))
}

// have follows npm: a glob with "!" excludes wherever it stands, unless it matches a later glob.
// It is false beside an exclusion that only npm can read. Called in the folder itself, that finds
// the top on its own.
func (w workspaceGlobs) have(folder string) bool {
	extended := regexp.MustCompile(`[@?*+!]\(`)
	var included, excluded []string
	for _, written := range w {
		glob, isNegated := readWorkspaceGlob(written)
		switch {
		case isNegated && extended.MatchString(glob):
			return false
		case isNegated:
			excluded = append(excluded, glob)
		default:
			included = append(included, glob)
			excluded = slices.DeleteFunc(excluded, matcherOf(glob))
		}
	}
	includes := func(glob string) bool { return matcherOf(folder)(glob) && namesHiddenParts(glob, folder) }
	return slices.ContainsFunc(included, includes) && !slices.ContainsFunc(excluded, matcherOf(folder))
}

func readWorkspaceGlob(written string) (glob string, isNegated bool) {
	glob = strings.TrimLeft(written, "!")
	isNegated = (len(written)-len(glob))%2 == 1
	oneOf := regexp.MustCompile(`@\([^()]*\)`) // @(a|b) means {a,b}
	glob = oneOf.ReplaceAllStringFunc(glob, strings.NewReplacer("@(", "{", "|", ",", ")", "}").Replace)
	return filepath.Join(".", strings.ReplaceAll(glob, `\`, "/")), isNegated
}

// namesHiddenParts is false if a wildcard would have to match a name that starts with a dot.
func namesHiddenParts(glob, folder string) bool {
	named := strings.Split(glob, "/")
	isUnnamed := func(part string) bool { return strings.HasPrefix(part, ".") && !slices.Contains(named, part) }
	return !slices.ContainsFunc(strings.Split(folder, "/"), isUnnamed)
}

func matcherOf(path string) func(glob string) bool {
	return func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) }
}
