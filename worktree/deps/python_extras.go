package deps

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/text"
)

type uvRequirement struct{ Name, Version, Marker string }

type uvPackage struct {
	Name         string
	Source       struct{ Editable, Virtual string }
	Dependencies []uvRequirement
	Extras       map[string][]uvRequirement `toml:"optional-dependencies"`
	Groups       map[string][]uvRequirement `toml:"dev-dependencies"`
}

// WithUsersExtras is the command with the extras and groups of uv that the user has installed in their copy
// of the project. uv keeps no record of those, so they are told from the packages.
func (i Install) WithUsersExtras(theirs, folder string) string {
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
	isInstalled := func(need uvRequirement) bool {
		version := have[distribution(need.Name)]
		return version != "" && (need.Version == "" || need.Version == version)
	}
	adds, uses := map[string][]uvRequirement{}, map[uvRequirement]int{}
	for _, pkg := range readTOML[struct{ Package []uvPackage }](dir, uvLock).Package {
		place := pkg.Source.Editable + pkg.Source.Virtual
		isMember := filepath.IsLocal(place) && place != "."
		if isMember {
			adds["--all-packages"] = append(adds["--all-packages"], uvRequirement{Name: pkg.Name})
		}
		all := slices.Clone(pkg.Dependencies)
		for flag, sets := range map[string]map[string][]uvRequirement{"--extra=": pkg.Extras, "--group=": pkg.Groups} {
			for name, needs := range sets {
				if all = append(all, needs...); place == "." {
					adds[flag+name] = needs
				}
			}
		}
		for _, need := range all {
			uses[uvRequirement{Name: need.Name, Version: need.Version}]++
		}
	}
	offered, chosen = map[string]bool{}, map[string]bool{}
	for option, needs := range adds {
		isMissing := func(need uvRequirement) bool { return need.Marker == "" && !isInstalled(need) }
		isTelling := func(need uvRequirement) bool {
			return isInstalled(need) && uses[uvRequirement{Name: need.Name, Version: need.Version}] == 1 &&
				option != "--all-packages"
		}
		offered[option] = true
		chosen[option] = slices.ContainsFunc(needs, isInstalled) && !slices.ContainsFunc(needs, isMissing) ||
			slices.ContainsFunc(needs, isTelling)
	}
	return offered, chosen
}
