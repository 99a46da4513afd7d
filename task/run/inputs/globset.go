package inputs

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/config"
)

// GlobSet indexes globs by their literal directory, so that in a large repository a file is not tried
// against the globs of other packages.
type GlobSet map[string][]string

// NewGlobSet indexes globs that are relative to the root of a tree.
func NewGlobSet(globs []string) GlobSet {
	set := GlobSet{}
	for _, glob := range globs {
		dir, _ := doublestar.SplitPattern(glob)
		if strings.Contains(glob, `\`) { // its directory may still be escaped
			dir = "."
		}
		set[dir] = append(set[dir], glob)
	}
	return set
}

// Matches gives the same answer as config.Matches.
func (s GlobSet) Matches(file string) bool {
	for dir := file; ; dir = path.Dir(dir) {
		if len(s[dir]) > 0 && config.Matches(s[dir], file) {
			return true
		}
		if dir == "." {
			return false
		}
	}
}
