package run

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// Compose names a project after its directory, which every worktree shares with the checkout. A task's
// `docker compose down` would then hit the user's own containers.
const composeVariable = "COMPOSE_PROJECT_NAME"

// withComposeName names the Compose project of a stage in dir, unless it has a name.
func withComposeName(env proc.Env, tree, dir string) proc.Env {
	if env.Get(composeVariable) != "" {
		return env
	}
	files := pathsFrom(dir, filepath.SplitList(env.Get("COMPOSE_FILE")))
	if len(files) == 0 {
		files = composeFiles(tree, dir)
	}
	if len(files) == 0 {
		return env
	}
	dotenvs := pathsFrom(dir, append(strings.Split(env.Get("COMPOSE_ENV_FILES"), ","), ".env"))
	for _, file := range files {
		dotenvs = append(dotenvs, filepath.Join(filepath.Dir(file), ".env"))
	}
	if slices.ContainsFunc(files, hasComposeName) || slices.ContainsFunc(dotenvs, setsComposeName) {
		return env
	}
	return env.With(composeVariable + "=" + composeName(tree))
}

func pathsFrom(dir string, paths []string) []string {
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			paths[i] = filepath.Join(dir, path)
		}
	}
	return paths
}

// composeFiles are those of the nearest directory that has any, or else those one directory down, where
// projects keep them for `docker compose -f`.
func composeFiles(tree, dir string) []string {
	const maxSubdirs = 100
	var subdirs []string
	for ; disk.Within(tree, dir); dir = filepath.Dir(dir) {
		var files []string
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			switch path := filepath.Join(dir, entry.Name()); {
			case entry.IsDir():
				subdirs = append(subdirs, path)
			case isComposeFile(entry.Name()):
				files = append(files, path)
			}
		}
		if len(files) > 0 {
			return files
		}
	}
	var files []string
	for _, subdir := range subdirs[:min(len(subdirs), maxSubdirs)] {
		usual := []string{"compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"}
		files = append(files, pathsFrom(subdir, usual)...)
	}
	return slices.DeleteFunc(files, func(file string) bool { return !disk.Exists(file) })
}

func isComposeFile(name string) bool {
	stem, _, _ := strings.Cut(strings.TrimPrefix(name, "docker-"), ".")
	isYAML := filepath.Ext(name) == ".yaml" || filepath.Ext(name) == ".yml"
	return isYAML && (stem == "compose" || strings.HasPrefix(stem, "compose-"))
}

const longestComposeFile = 1 << 20

func hasComposeName(file string) bool {
	data, _ := disk.ReadRegular(file, longestComposeFile)
	var top struct {
		Name string `yaml:"name"`
	}
	_ = yaml.Unmarshal(data, &top) // Compose reports a broken file
	return top.Name != ""
}

func setsComposeName(dotenv string) bool {
	data, _ := disk.ReadRegular(dotenv, longestComposeFile)
	return regexp.MustCompile(`(?m)^[ \t]*(export[ \t]+)?` + composeVariable + `[ \t]*[=:][ \t]*["']?[\w$]`).Match(data)
}

// composeName is the same for every run in a slot, so that images and volumes do not pile up.
func composeName(tree string) string {
	words := strings.FieldsFunc(strings.ToLower(filepath.Base(tree)), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	sum := sha256.Sum256([]byte(tree))
	return strings.Join(append(words, "devtask", fmt.Sprintf("%x", sum[:4])), "-")
}
