package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"devtask/config"
	"devtask/config/discover"
	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/worktree/deps"
)

// WriteStarter writes a short config that fits the project in dir. It never
// overwrites one.
func WriteStarter(dir, root string) (path string, err error) {
	path = filepath.Join(dir, config.FileName)
	if other := filepath.Join(dir, config.ShortFileName); disk.Exists(other) {
		path = other
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return "", config.Errorf("%s already exists, and was left as it is. To see its tasks: devtask list", path)
	} else if err != nil {
		return "", err
	}
	_, err = f.WriteString(starter(dir, root))
	return path, errors.Join(err, f.Close())
}

// starter is the text that WriteStarter writes.
func starter(dir, root string) string {
	found, _ := discover.Tasks(dir, root)
	var b strings.Builder
	b.WriteString("# Each task runs in a worktree of its own. `devtask schema` describes every key.\n")
	if disk.Exists(filepath.Join(dir, ".env")) {
		b.WriteString("\n# dotenv: [.env] # gives its variables to every task\n")
	}
	advice := starterAdvice(dir, root)
	if advice.Cache != "" {
		fmt.Fprintf(&b, "\nworkspace:\n  cache: [%s] # survives from run to run\n", advice.Cache)
	}
	b.WriteString("\ntasks:\n")
	if len(found) > 0 {
		b.WriteString(starterExamples(found))
	} else {
		b.WriteString(`  hello:
    desc: Show where a task runs
    from: work # a snapshot of your files; leave this out to run on the remote's default branch
    run: echo "This is $PWD, and your checkout is $DEVTASK_CHECKOUT"
`)
	}
	b.WriteString(starterPolicy(advice, found))
	return b.String()
}

// starterExamples are comments, since a real entry would override the discovered task.
func starterExamples(found []discover.Task) string {
	var sources []string
	for _, t := range found {
		if !slices.Contains(sources, t.Source) {
			sources = append(sources, t.Source)
		}
	}
	name := found[0].Name
	if slices.ContainsFunc(found, func(t discover.Task) bool { return t.Name == "test" }) {
		name = "test"
	}
	return fmt.Sprintf(`  # The tasks of %s work without being listed here.
  #
  # An entry with no command gives one of them settings:
  # %[2]s: {timeout: 10m}
  #
  # A task of your own:
  # release:
  #   from: work # a snapshot of your files; leave this out to run on the remote's default branch
  #   deps: [%[2]s]
  #   params: {tag: {required: true}}
  #   run: ./release.sh "$tag"
`, text.List(sources), yamlScalar(name))
}

const policyHeading = `
# What ` + "`devtask verify` and `devtask promote`" + ` require. "$@" is the changed paths.
# If this project is a service, replace each "startup: none" with a stage such as
#   {run: ./serve, ready: {http: "http://127.0.0.1:$DEVTASK_PORT/"}}
verify:
`

// starterAdvice collects the suggestions of the project's ecosystems.
func starterAdvice(dir, root string) (advice deps.Starter) {
	for _, e := range deps.All() {
		own := e.Starter(dir, root)
		advice.Packages = append(advice.Packages, own.Packages...)
		if disk.Exists(filepath.Join(dir, e.Manifest())) {
			advice.Cache = cmp.Or(advice.Cache, own.Cache)
			advice.Policy = cmp.Or(advice.Policy, own.Policy)
		}
	}
	return advice
}

func starterPolicy(advice deps.Starter, found []discover.Task) string {
	if advice.Policy != "" {
		return policyHeading + advice.Policy
	}
	command := func(names ...string) string {
		for _, name := range names {
			if i := slices.IndexFunc(found, func(t discover.Task) bool { return t.Name == name }); i >= 0 {
				return yamlScalar(strings.TrimSuffix(strings.TrimSuffix(found[i].Command, ` "$@"`), " --"))
			}
		}
		return ""
	}
	// Waiving the tests is for the user to decide.
	if command("test") == "" {
		return ""
	}
	var rules strings.Builder
	for _, pkg := range advice.Packages {
		fmt.Fprintf(&rules, "    - paths: [%q]\n      test: {run: %s, dir: %q}\n", pkg.Dir+"/**", pkg.Test, pkg.Dir)
	}
	policy := policyHeading
	if rules.Len() > 0 {
		policy += "  rules:\n" + rules.String()
	}
	return policy + fmt.Sprintf("  fallback:\n    compile: %s\n    test: %s\n    startup: none\n",
		cmp.Or(command("build", "typecheck", "check"), "none # no build task was found"), command("test"))
}

func yamlScalar(value string) string {
	if encoded, err := yaml.Marshal(value); err == nil && strings.Count(string(encoded), "\n") == 1 {
		return strings.TrimSpace(string(encoded))
	}
	return strconv.Quote(value)
}
