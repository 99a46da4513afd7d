package deps

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

const miseTrusted = "MISE_TRUSTED_CONFIG_PATHS"

// miseAdapt lets mise trust those of the worktree's configs that the user trusts in the checkout.
// It names each file, since a directory would take in every config below it.
func miseAdapt(w Worktree) (Adaptation, error) {
	trust := readMiseTrust(w.Env)
	if len(trust.trusted)+len(trust.paths) == 0 {
		return Adaptation{}, nil
	}
	var granted []string
	for _, config := range miseConfigsIn(w) {
		own := disk.Resolve(filepath.Join(w.Tree, config.dir, config.name))
		dir := disk.Resolve(filepath.Join(w.Checkout, config.dir))
		canBeNamed := disk.Within(disk.Resolve(w.Tree), own) && !disk.IsDir(own) && !strings.Contains(own, ":")
		if w.IsForeign && textOf(own) != textOf(filepath.Join(dir, config.name)) {
			continue // the user has trusted their own version
		}
		if canBeNamed && trust.covers(dir, disk.Resolve(filepath.Join(dir, config.name)), own) {
			granted = append(granted, own)
		}
	}
	if len(granted) == 0 {
		return Adaptation{}, nil
	}
	// The variable replaces the user's setting.
	return Adaptation{Variables: []string{miseTrusted + "=" + strings.Join(append(trust.paths, granted...), ":")}}, nil
}

// miseFile is a config, by the directory that it is for and its path from there.
type miseFile struct{ dir, name string }

// miseConfigsIn also finds those of an environment, such as mise.ci.toml, and the ignored
// ones on the way to where a command starts.
func miseConfigsIn(w Worktree) (configs []miseFile) {
	var dirs []string
	for _, dir := range w.Dirs {
		dirs = append(dirs, upward(filepath.Clean(dir), ".")...)
	}
	for _, glob := range []string{"mise*.toml", ".mise*.toml", "config*.toml"} {
		dirs = append(dirs, w.DirsWith(glob)...)
	}
	for _, at := range dirs {
		for slices.Contains([]string{"mise", ".mise", ".config"}, filepath.Base(at)) {
			at = filepath.Dir(at)
			dirs = append(dirs, at)
		}
	}
	slices.Sort(dirs)
	for _, at := range slices.Compact(dirs) {
		for _, name := range miseConfigsAt(filepath.Join(w.Tree, at)) {
			configs = append(configs, miseFile{at, name})
		}
	}
	return configs
}

func miseConfigsAt(dir string) (names []string) {
	globsIn := map[string][]string{
		".config": {"mise.toml", "mise.*.toml", "mise/*.toml", "mise/conf.d/*.toml"},
		".mise":   {"config*.toml", "conf.d/*.toml"},
		"mise":    {"config*.toml"},
	}
	for _, entry := range disk.List(dir) {
		name := strings.TrimPrefix(entry.Name(), ".")
		if path.Ext(name) == ".toml" && (strings.HasPrefix(name, "mise.") || strings.HasPrefix(name, "rtx.")) {
			names = append(names, entry.Name())
		}
		for _, glob := range globsIn[entry.Name()] {
			for _, file := range matching(dir, entry.Name()+"/"+glob) {
				rel, _ := filepath.Rel(dir, file)
				names = append(names, rel)
			}
		}
	}
	return names
}

// miseTrust is what the user has told mise. It is only read.
type miseTrust struct {
	// paths and ignoredPaths are the settings, which cover all that is below them.
	paths, ignoredPaths []string
	// trusted and ignored give, for a file or a project's directory, the link by which mise records it.
	trusted, ignored map[string]string
	// paranoid makes the trust one of a file's contents.
	paranoid bool
}

func readMiseTrust(env proc.Env) miseTrust {
	home := env.Get("HOME")
	dir := func(own, shared, usual string) string {
		return cmp.Or(env.Get(own), filepath.Join(cmp.Or(env.Get(shared), filepath.Join(home, usual)), "mise"))
	}
	state := dir("MISE_STATE_DIR", "XDG_STATE_HOME", ".local/state")
	trust := miseTrust{
		trusted: linksByTarget(filepath.Join(state, "trusted-configs")),
		ignored: linksByTarget(filepath.Join(state, "ignored-configs")),
	}
	for _, file := range miseSettingsFiles(env, dir("MISE_CONFIG_DIR", "XDG_CONFIG_HOME", ".config")) {
		settings := readTOML[struct {
			Settings struct {
				Paranoid bool
				Trusted  []string `toml:"trusted_config_paths"`
				Ignored  []string `toml:"ignored_config_paths"`
			}
		}](file).Settings
		trust.paranoid = trust.paranoid || settings.Paranoid
		trust.ignoredPaths = append(trust.ignoredPaths, settings.Ignored...)
		if settings.Trusted != nil {
			trust.paths = settings.Trusted
		}
	}
	if paths, isSet := env.Lookup(miseTrusted); isSet {
		trust.paths = filepath.SplitList(paths)
	}
	if paranoid := strings.ToLower(env.Get("MISE_PARANOID")); paranoid != "" {
		trust.paranoid = !slices.Contains([]string{"0", "false", "no", "n", "off"}, paranoid)
	}
	trust.paths = absolutePaths(trust.paths, home)
	ignored := slices.Concat(trust.ignoredPaths, filepath.SplitList(env.Get("MISE_IGNORED_CONFIG_PATHS")))
	trust.ignoredPaths = absolutePaths(ignored, home)
	return trust
}

// miseSettingsFiles go from the weakest to the strongest.
func miseSettingsFiles(env proc.Env, dir string) []string {
	system := cmp.Or(env.Get("MISE_SYSTEM_CONFIG_DIR"), env.Get("MISE_SYSTEM_DIR"), "/etc/mise")
	files := []string{cmp.Or(env.Get("MISE_SYSTEM_CONFIG_FILE"), filepath.Join(system, "config.toml"))}
	if only := cmp.Or(env.Get("MISE_GLOBAL_CONFIG_FILE"), env.Get("MISE_CONFIG_FILE")); only != "" {
		return append(files, only)
	}
	for _, glob := range []string{"conf.d/*.toml", "config.toml", "mise.toml", "config.local.toml", "mise.local.toml"} {
		files = append(files, matching(dir, glob)...)
	}
	return files
}

func linksByTarget(dir string) map[string]string {
	links := map[string]string{}
	for _, entry := range disk.List(dir) {
		link := filepath.Join(dir, entry.Name())
		if target, err := os.Readlink(link); err == nil {
			links[target] = link
		}
	}
	return links
}

func absolutePaths(paths []string, home string) (whole []string) {
	for _, path := range paths {
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = home + path[1:]
		}
		if filepath.IsAbs(path) {
			whole = append(whole, disk.Resolve(path))
		}
	}
	return whole
}

// covers reports whether the user trusts a file of the project in directory. Own is the worktree's copy.
func (t miseTrust) covers(project, file, own string) bool {
	holdsFile := func(path string) bool { return disk.Within(path, file) }
	fitsFile := func(glob string) bool { return doublestar.MatchUnvalidated(glob+"/**", file) }
	isMonorepo := func(dir string) bool { return t.trusted[dir] != "" && disk.Exists(t.trusted[dir]+".monorepo") }
	switch {
	case t.ignored[project] != "" || t.ignored[file] != "":
		return false
	case slices.ContainsFunc(t.ignoredPaths, holdsFile) || slices.ContainsFunc(t.ignoredPaths, fitsFile):
		return false
	case slices.ContainsFunc(t.paths, holdsFile):
		return true
	case t.paranoid:
		digest, err := disk.Digest(own)
		return err == nil && t.trusted[file] != "" && strings.TrimSpace(textOf(t.trusted[file]+".hash")) == digest
	default:
		return t.trusted[project] != "" || t.trusted[file] != "" ||
			slices.ContainsFunc(upward(project, "/"), isMonorepo)
	}
}
