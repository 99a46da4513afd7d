package run

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/config"
)

// globSet has globs by the folder that each starts in. A large repository has many
// packages, and a file need not be tried against the globs of the others.
type globSet map[string][]string

func newGlobSet(globs []string) globSet {
	set := globSet{}
	for _, glob := range globs {
		folder, _ := doublestar.SplitPattern(glob)
		if strings.Contains(glob, `\`) { // its folder may still be escaped
			folder = "."
		}
		set[folder] = append(set[folder], glob)
	}
	return set
}

// matches is config.Matches.
func (s globSet) matches(file string) bool {
	for dir := file; ; dir = path.Dir(dir) {
		if len(s[dir]) > 0 && config.Matches(s[dir], file) {
			return true
		}
		if dir == "." {
			return false
		}
	}
}
