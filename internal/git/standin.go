package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// StandIn is a repository that looks like the user's, and whose config, hooks and
// refs are its own. What a command writes there goes when the folder does.
type StandIn struct {
	// Dir is a free path for its git dir.
	Dir  string
	Head Commit
	// Index is a file to copy as its index.
	Index string
}

// MakeStandIn makes the repository, and returns the variables that keep the
// user's global config from being written too.
func (r Repo) MakeStandIn(ctx context.Context, config Config, s StandIn) (proc.Env, error) {
	refs, err := r.Refs(ctx, "refs/heads/", "refs/remotes/", "refs/tags/")
	if err != nil {
		return nil, err
	}
	var packed strings.Builder
	for _, ref := range refs {
		fmt.Fprintf(&packed, "%s %s\n", ref.Commit, ref.Name)
	}
	err = r.layOut(s, map[string]string{
		"packed-refs":   packed.String(),
		"config":        r.standInConfig(config, s.Dir),
		"global-config": includes(r.client.globalConfigs()...),
	})
	return proc.Env{"GIT_CONFIG_GLOBAL=" + filepath.Join(s.Dir, "global-config")}, err
}

// MakeView makes a stand-in that has no refs, and whose work tree is root. It answers
// for the commit and the status of that tree. If it exists, it is brought up to date.
func (r Repo) MakeView(config Config, s StandIn, root string) error {
	if disk.IsDir(s.Dir) {
		return s.takeState()
	}
	own := "[core]\n\tfsmonitor = false\n\tworktree = " + ConfigValue(root) + "\n"
	return r.layOut(s, map[string]string{"config": r.standInConfig(config, s.Dir) + own})
}

func (r Repo) layOut(s StandIn, files map[string]string) error {
	files["objects/info/alternates"] = filepath.Join(r.Common, "objects") + "\n"
	var errs []error
	for _, folder := range []string{"objects/info", "refs", "hooks", "info"} {
		errs = append(errs, os.MkdirAll(filepath.Join(s.Dir, folder), 0o700))
	}
	for name, content := range files {
		errs = append(errs, os.WriteFile(filepath.Join(s.Dir, name), []byte(content), 0o600))
	}
	errs = append(errs, s.takeState())
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		copyErr := disk.CopyFile(filepath.Join(r.Common, name), filepath.Join(s.Dir, name))
		if !errors.Is(copyErr, fs.ErrNotExist) {
			errs = append(errs, copyErr)
		}
	}
	return errors.Join(errs...)
}

// takeState writes HEAD and the index, each in one step: a command may be reading them.
func (s StandIn) takeState() error {
	errs := []error{disk.Write(filepath.Join(s.Dir, "HEAD"), []byte(s.Head+"\n"))}
	beside := filepath.Dir(s.Index)
	for _, entry := range disk.List(beside) {
		part := filepath.Join(s.Dir, entry.Name())
		if strings.HasPrefix(entry.Name(), "sharedindex.") && !disk.Exists(part) {
			errs = append(errs, disk.CopyFile(filepath.Join(beside, entry.Name()), part))
		}
	}
	next := filepath.Join(s.Dir, "index.next")
	err := disk.CopyFile(s.Index, next)
	if err == nil {
		err = os.Rename(next, filepath.Join(s.Dir, "index"))
	}
	return errors.Join(append(errs, err)...)
}

// standInConfig reads through to the user's settings. Git takes a repository's
// format from the file itself, and never from one that it includes.
func (r Repo) standInConfig(config Config, dir string) string {
	content := includes(filepath.Join(r.Common, "config")) + "[core]\n\tbare = false\n\trepositoryformatversion = 1\n"
	if _, set := config["core.hookspath"]; set {
		content += "\thooksPath = " + ConfigValue(filepath.Join(dir, "hooks")) + "\n"
	}
	if format := config["extensions.objectformat"]; format != "" {
		content += "[extensions]\n\tobjectformat = " + ConfigValue(format) + "\n"
	}
	return content
}

func (c *Client) globalConfigs() []string {
	if path, set := c.env.Lookup("GIT_CONFIG_GLOBAL"); set {
		return []string{path}
	}
	return []string{filepath.Join(c.env.ConfigHome(), "git", "config"), filepath.Join(c.env.Get("HOME"), ".gitconfig")}
}

func includes(paths ...string) string {
	content := "[include]\n"
	for _, path := range paths {
		if filepath.IsAbs(path) {
			content += "\tpath = " + ConfigValue(path) + "\n"
		}
	}
	return content
}

// ConfigValue is text as a config file must spell it.
func ConfigValue(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}
