package deps

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/text"
)

type uvNeed struct{ Name, Version, Marker string }

type uvPackage struct {
	Name         string
	Source       struct{ Editable, Virtual string }
	Dependencies []uvNeed
	Extras       map[string][]uvNeed `toml:"optional-dependencies"`
	Groups       map[string][]uvNeed `toml:"dev-dependencies"`
}

// LikeUsers is the command with the extras and groups of uv that the user has installed in their copy
// of the project. uv keeps no record of those, so they are told from the packages.
func (i Install) LikeUsers(theirs, folder string) string {
	if i.Tool != "uv" {
		return i.Command
	}
	have := installedVersions(filepath.Join(theirs, folder))
	offered, chosen := uvOptions(i.Dir, have)
	_, chosenThere := uvOptions(theirs, have)
	options := slices.DeleteFunc(slices.Sorted(maps.Keys(offered)), func(option string) bool {
		return !chosen[option] && !chosenThere[option]
	})
	return strings.TrimSpace(i.Command + " " + text.Quote(options...))
}

// uvOptions lists the options of `uv sync` that the lockfile in dir allows, and those that the installed
// packages show: all that one adds is there, or something that nothing else would bring.
func uvOptions(dir string, have map[string]string) (offered, chosen map[string]bool) {
	isInstalled := func(need uvNeed) bool {
		version := have[distribution(need.Name)]
		return version != "" && (need.Version == "" || need.Version == version)
	}
	adds, uses := map[string][]uvNeed{}, map[uvNeed]int{}
	for _, pkg := range readTOML[struct{ Package []uvPackage }](dir, uvLock).Package {
		place := pkg.Source.Editable + pkg.Source.Virtual
		isMember := filepath.IsLocal(place) && place != "."
		if isMember {
			adds["--all-packages"] = append(adds["--all-packages"], uvNeed{Name: pkg.Name})
		}
		all := slices.Clone(pkg.Dependencies)
		for flag, sets := range map[string]map[string][]uvNeed{"--extra=": pkg.Extras, "--group=": pkg.Groups} {
			for name, needs := range sets {
				if all = append(all, needs...); place == "." {
					adds[flag+name] = needs
				}
			}
		}
		for _, need := range all {
			uses[uvNeed{Name: need.Name, Version: need.Version}]++
		}
	}
	offered, chosen = map[string]bool{}, map[string]bool{}
	for option, needs := range adds {
		isMissing := func(need uvNeed) bool { return need.Marker == "" && !isInstalled(need) }
		isTelling := func(need uvNeed) bool {
			return isInstalled(need) && uses[uvNeed{Name: need.Name, Version: need.Version}] == 1 &&
				option != "--all-packages"
		}
		offered[option] = true
		chosen[option] = slices.ContainsFunc(needs, isInstalled) && !slices.ContainsFunc(needs, isMissing) ||
			slices.ContainsFunc(needs, isTelling)
	}
	return offered, chosen
}
