// Package git builds every git command that devtask runs. Its own calls
// behave the same whatever the user's settings, hooks and environment are, and
// none of them writes the user's index. They log in as plain git would, except
// that they have no terminal. A push and a pull are plain git throughout.
package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/proc"
)

// Client runs git.
type Client struct {
	runner *proc.Runner
	env    proc.Env
	// inherited still has the variables that point at one repository.
	inherited proc.Env
	// attended is set while someone waits for the calls, and terminal if they have one.
	attended bool
	terminal *os.File
}

// NewClient returns a client that runs git in the environment env.
func NewClient(runner *proc.Runner, env proc.Env) *Client {
	// A relative PATH entry would let a worktree supply git's helpers.
	isRelative := func(dir string) bool { return !filepath.IsAbs(dir) }
	path := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), isRelative)
	clean := userEnv(env).
		Without("GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF", "GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS",
			"GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_REDIRECT_STDERR").
		With("PATH="+strings.Join(path, ":"), "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0",
			"GIT_FLUSH=0", "LC_ALL=C")
	return &Client{runner: runner, env: clean, inherited: env}
}

// Scrub removes the variables with which git ties a hook to one repository,
// index and commit. Left in, they aim a task's git at the user's checkout.
func Scrub(env proc.Env) proc.Env {
	_, inHook := env.Lookup("GIT_INDEX_FILE")
	env = env.Without(
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_OBJECT_DIRECTORY",
		"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_GRAFT_FILE", "GIT_INDEX_FILE",
		"GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_PREFIX", "GIT_INTERNAL_SUPER_PREFIX",
		"GIT_SHALLOW_FILE", "GIT_COMMON_DIR", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
	)
	if inHook {
		env = env.Without("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
	}
	return env
}

// safeSettings turn off whatever runs other code, hides an edit, or writes
// outside the index that we name.
func safeSettings() []string {
	return []string{
		"core.fsmonitor=false", "core.ignoreStat=false", "core.safecrlf=false", "core.untrackedCache=false",
		"core.splitIndex=false", "core.trustctime=true", "core.checkStat=default", "core.sparseCheckout=false",
		"index.sparse=false", "submodule.recurse=false", "gc.auto=0", "maintenance.auto=false", "color.ui=false",
		"log.showSignature=false", "i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8", "core.quotePath=false",
		"core.hooksPath=/dev/null", "hook.reference-transaction.enabled=false", "hook.post-index-change.enabled=false",
		"hook.post-checkout.enabled=false",
	}
}

// Version is git's version, such as "2.39.5".
func (c *Client) Version(ctx context.Context) (string, error) {
	out, err := Repo{client: c}.line(ctx, "version")
	return strings.TrimPrefix(out, "git version "), err
}

// IsNewEnough reports whether devtask can work with a version.
func IsNewEnough(version string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	return slices.Compare([]int{major, minor}, []int{2, 39}) >= 0
}
