package deps

import (
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// HasRelativePaths reports whether a generated file of this name leads out of its project by paths that start at its
// own directory. Yarn's Plug'n'Play finds the user's package cache that way.
func HasRelativePaths(name string) bool {
	return name == ".pnp.cjs" || name == ".pnp.js" || name == ".pnp.data.json"
}

// MoveRelativePaths replaces the upward paths in the text of such a file. Move gets each from the file's directory.
func MoveRelativePaths(text string, move func(rel string) string) string {
	location := regexp.MustCompile(`("packageLocation": ?")([^"]+)/"`)
	// A package with peer dependencies is at BASE/__virtual__/HASH/N/REST, which stands for REST, N levels above BASE.
	virtual := regexp.MustCompile(`^(.*)(/(?:__virtual__|\$\$virtual)/[^/]+/)(\d{1,3})/(.*)$`)
	return location.ReplaceAllStringFunc(text, func(entry string) string {
		parts := location.FindStringSubmatch(entry)
		key, rel := parts[1], parts[2]
		if v := virtual.FindStringSubmatch(rel); v != nil {
			base := v[1]
			levels, _ := strconv.Atoi(v[3])
			rest, _ := filepath.Rel(base, move(path.Join(base, strings.Repeat("../", levels), v[4])))
			for levels = 0; strings.HasPrefix(rest, "../"); levels++ {
				rest = rest[len("../"):]
			}
			rel = base + v[2] + strconv.Itoa(levels) + "/" + rest
		} else if strings.HasPrefix(rel, "../") {
			rel = move(rel)
		}
		return key + rel + `/"`
	})
}
