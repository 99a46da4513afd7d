package git

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// Config is the user's git configuration; of repeated keys the last value stands.
type Config map[string]string

// Setting is a line of git's configuration, with its scope and the file that has it.
type Setting struct{ Scope, Origin, Key, Value string }

// Settings reads the whole configuration in one call, in order.
func (r Repo) Settings(ctx context.Context) ([]Setting, error) {
	out, err := r.run(ctx,
		call{args: []string{"config", "-z", "--list", "--show-scope", "--show-origin"}, asUser: true})
	var settings []Setting
	for fields := splitNul(out); len(fields) >= 3; fields = fields[3:] {
		key, value := parseSetting(fields[2])
		settings = append(settings, Setting{Scope: fields[0], Origin: fields[1], Key: key, Value: value})
	}
	return settings, err
}

// ConfigOf keeps the last value of each key.
func ConfigOf(settings []Setting) Config {
	config := Config{}
	for _, s := range settings {
		config[s.Key] = s.Value
	}
	return config
}

// Config is ConfigOf the repository's settings.
func (r Repo) Config(ctx context.Context) (Config, error) {
	settings, err := r.Settings(ctx)
	return ConfigOf(settings), err
}

// ConfigInBlob reads a file of a commit that is in git's config syntax, such as .gitmodules.
func (r Repo) ConfigInBlob(ctx context.Context, commit Commit, path string) (Config, error) {
	settings, err := r.listConfig(ctx, "--blob", string(commit)+":"+path)
	return ConfigOf(settings), err
}

// SettingsIn reads one file in git's config syntax, without those that it includes.
func (c *Client) SettingsIn(ctx context.Context, file string) ([]Setting, error) {
	return Repo{client: c}.listConfig(ctx, "--file", file)
}

func (r Repo) listConfig(ctx context.Context, option, source string) (settings []Setting, err error) {
	out, err := r.line(ctx, "config", "-z", "--list", option, source)
	for _, record := range splitNul(out) {
		key, value := parseSetting(record)
		settings = append(settings, Setting{Key: key, Value: value})
	}
	return settings, err
}

// SetConfig writes a key. It is only for repositories that devtask made.
func (r Repo) SetConfig(ctx context.Context, key, value string) error {
	return r.do(ctx, "config", "--local", "--", key, value)
}

// IsTrue reads a key, in lower case, as git reads a boolean.
func (c Config) IsTrue(key string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(c[key]))
}

// IgnoresModes reports whether git takes no note of the executable bit.
func (c Config) IgnoresModes() bool { return c["core.filemode"] != "" && !c.IsTrue("core.filemode") }

// Names lists, sorted, each NAME for which section.NAME.key is set.
func (c Config) Names(section, key string) []string {
	var names []string
	for full := range c {
		if rest, ok := strings.CutPrefix(full, section+"."); ok {
			if name, found := strings.CutSuffix(rest, "."+key); found {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// CheckoutRules lists the settings that decide which bytes a checkout writes.
func (c Config) CheckoutRules() string {
	var rules strings.Builder
	for _, key := range slices.Sorted(maps.Keys(c)) {
		section, _, _ := strings.Cut(key, ".")
		if section == "filter" || section == "attr" || strings.HasPrefix(key, "lfs.fetch") || slices.Contains([]string{
			"core.autocrlf", "core.eol", "core.symlinks", "core.filemode", "core.attributesfile", "core.ignorecase",
			"lfs.skipdownloaderrors",
		}, key) {
			rules.WriteString(key + "=" + c[key] + "\n")
		}
	}
	return rules.String()
}

// CheckoutVariables lists the variables that decide which bytes a checkout writes.
func (c *Client) CheckoutVariables() string {
	var set strings.Builder
	for _, name := range []string{
		"GIT_LFS_SKIP_SMUDGE", "GIT_LFS_SKIP_DOWNLOAD_ERRORS", "GIT_ATTR_NOSYSTEM", "GIT_ATTR_SOURCE",
	} {
		if value := c.env.Get(name); value != "" {
			set.WriteString(name + "=" + value + "\n")
		}
	}
	return set.String()
}

// SmudgeFilters lists the filters whose output may depend on more than the stored
// file: on a script, a key or the clock. That of LFS is named by the file's hash.
func (c Config) SmudgeFilters() []string {
	names := slices.Concat(c.Names("filter", "smudge"), c.Names("filter", "process"))
	return slices.DeleteFunc(names, func(name string) bool { return name == "lfs" })
}

// IsPartialClone reports whether objects may have to be fetched when they are read.
func (c Config) IsPartialClone() bool {
	return c["extensions.partialclone"] != "" || len(c.Names("remote", "promisor")) > 0
}

func parseSetting(record string) (key, value string) {
	key, value, hasValue := strings.Cut(record, "\n")
	if !hasValue {
		value = "true"
	}
	return key, value
}

// Guarded returns the view for files that a task wrote. After a jailed task it runs no content filter.
func (r Repo) Guarded(config Config, jail bool) Repo {
	if jail {
		return r.With(config.withoutFilters()...)
	}
	return r
}

// withoutFilters gives settings that turn off the user's content filters. A
// tree chooses its filters in .gitattributes, and a filter's command may be a
// script in that tree. LFS and git-crypt stay: they run no file of the tree,
// and without them large files and secrets would be stored as they are.
func (c Config) withoutFilters() []string {
	var settings []string
	names := slices.Concat(c.Names("filter", "clean"), c.Names("filter", "smudge"), c.Names("filter", "process"))
	for _, name := range names {
		if name != "lfs" && !strings.HasPrefix(name, "git-crypt") {
			prefix := "filter." + name
			for _, setting := range []string{".clean=", ".smudge=", ".process=", ".required=false"} {
				settings = append(settings, prefix+setting)
			}
		}
	}
	return settings
}
