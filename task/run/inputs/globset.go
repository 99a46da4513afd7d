package inputs

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/config"
)

// GlobSet has globs by the folder that each starts in. A large repository has many
// packages, and a file need not be tried against the globs of the others.
type GlobSet map[string][]string

func NewGlobSet(globs []string) GlobSet {
	set := GlobSet{}
	for _, glob := range globs {
		dir, _ := doublestar.SplitPattern(glob)
		if strings.Contains(glob, `\`) { // its folder may still be escaped
			dir = "."
		}
		set[dir] = append(set[dir], glob)
	}
	return set
}

// Matches is config.Matches.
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
