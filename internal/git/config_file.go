package git

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// OwnSettings picks the settings that hold for one repository alone: those of its own files, and
// those that the user's global files include for its path.
func OwnSettings(settings []Setting) (own []Setting) {
	includer := "" // the file whose includeIf.gitdir is being followed
	for _, s := range settings {
		if s.Origin == includer {
			includer = ""
		}
		isInclude := s.Key == "include.path" || strings.HasPrefix(s.Key, "includeif.")
		switch {
		case s.Scope == "command":
		case s.Scope == "local" || s.Scope == "worktree" || includer != "":
			if !isInclude {
				own = append(own, Setting{Key: s.Key, Value: s.Value})
			}
		case strings.HasPrefix(s.Key, "includeif.gitdir"):
			includer = s.Origin
		case slices.ContainsFunc(own, func(earlier Setting) bool { return earlier.Key == s.Key }):
			own = append(own, Setting{Key: s.Key, Value: s.Value}) // it outranks what was included before it
		}
	}
	return own
}

// ConfigText is a config file with these settings.
func ConfigText(settings []Setting) string {
	var text strings.Builder
	last := ""
	for _, s := range settings {
		dot := strings.LastIndexByte(s.Key, '.')
		if dot < 0 {
			continue
		}
		if heading := s.Key[:dot]; heading != last {
			section, subsection, hasSubsection := strings.Cut(heading, ".")
			if hasSubsection {
				section += " " + ConfigValue(subsection)
			}
			text.WriteString("[" + section + "]\n")
			last = heading
		}
		value := s.Value
		if strings.ContainsAny(value, "\"\\\n\t\r#;") || strings.TrimSpace(value) != value {
			value = ConfigValue(value)
		}
		text.WriteString("\t" + s.Key[dot+1:] + " = " + value + "\n")
	}
	return text.String()
}

// ConfigValue is text as a config file must spell it.
func ConfigValue(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}

// GlobalConfigIncludes is a config file that includes the user's global ones.
func (c *Client) GlobalConfigIncludes() string {
	paths := []string{filepath.Join(c.env.ConfigHome(), "git", "config"),
		filepath.Join(c.env.Get("HOME"), ".gitconfig")}
	if path, isSet := c.env.Lookup("GIT_CONFIG_GLOBAL"); isSet {
		paths = []string{path}
	}
	var includes []Setting
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) }) {
		includes = append(includes, Setting{Key: "include.path", Value: path})
	}
	return ConfigText(includes)
}

// ExpandHome reads a path of the configuration that starts with a tilde.
func (c *Client) ExpandHome(path string) string {
	if rest, isInHome := strings.CutPrefix(path, "~/"); isInHome {
		return filepath.Join(c.env.Get("HOME"), rest)
	}
	return path
}

// GlobalIgnores is the path of the user's own ignore rules.
func (r Repo) GlobalIgnores(config Config) string {
	return r.globalFile(config["core.excludesfile"], "ignore")
}

// GlobalAttributes is the path of the user's own attributes.
func (r Repo) GlobalAttributes(config Config) string {
	return r.globalFile(config["core.attributesfile"], "attributes")
}

func (r Repo) globalFile(setting, usualName string) string {
	path := cmp.Or(r.client.ExpandHome(setting), filepath.Join(r.client.env.ConfigHome(), "git", usualName))
	return disk.From(r.dir(), path)
}
