package ecosystem

import (
	"encoding/json"
	"path/filepath"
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
func (w workspaceGlobs) have(folder string) bool {
	var included, excluded []string
	for _, glob := range w {
		if negated, isNegated := strings.CutPrefix(glob, "!"); isNegated {
			excluded = append(excluded, negated)
			continue
		}
		included = append(included, glob)
		excluded = slices.DeleteFunc(excluded, matcherOf(filepath.Clean(glob)))
	}
	return slices.ContainsFunc(included, matcherOf(folder)) && !slices.ContainsFunc(excluded, matcherOf(folder))
}

func matcherOf(path string) func(glob string) bool {
	return func(glob string) bool { return doublestar.MatchUnvalidated(filepath.Clean(glob), path) }
}
