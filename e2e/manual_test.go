package e2e

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

var rewriteFrom = flag.String("rewrite-from", "", "a clone of godotenv, on which to take the manual's output anew")

// standIn has the names of the project that the manual follows, and nothing else of it.
const standIn = `git init -q --template= seed && cd seed && mkdir -p autoload cmd/godotenv
	printf 'module github.com/joho/godotenv\n\ngo 1.21\n' > go.mod
	printf 'package godotenv\n\nvar _ = isLineEnd\n\nfunc isLineEnd() {}\n' > parser.go
	printf 'package godotenv\n\nimport "testing"\n\nfunc TestIt(*testing.T) {}\n' > godotenv_test.go
	echo 'package autoload' > autoload/autoload.go
	printf 'package main\n\nfunc main() {}\n' > cmd/godotenv/cmd.go
	git add -A && git commit -qm first && cd ..`

func manualPages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../README.md", "../CHANGELOG.md") {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[path] = string(content)
	}
	return pages
}

// TestTheManualsWalkthroughs types the commands of each page's console blocks, and compares what
// they print. The last yaml block before one is the devtask.yaml.
func TestTheManualsWalkthroughs(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```(yaml|console)\n(.*?)```")
	for path, page := range manualPages(t) {
		if !strings.Contains(page, "```console") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			w, config := readersWorld(t), ""
			rewritten := blocks.ReplaceAllStringFunc(page, func(block string) string {
				parts := blocks.FindStringSubmatch(block)
				if parts[1] == "yaml" {
					config = parts[2]
					return block
				}
				w.config(config)
				return "```console\n" + w.typeAll(parts[2]) + "```"
			})
			if *rewriteFrom != "" {
				require.NoError(t, os.WriteFile(path, []byte(rewritten), 0o644))
			}
			w.awaitEnd()
		})
	}
}

func readersWorld(t *testing.T) *world {
	t.Helper()
	w := emptyWorld(t)
	w.in("godotenv")
	w.useGo()
	w.setenv("SEED=" + cmp.Or(*rewriteFrom, "seed"))
	if *rewriteFrom == "" {
		w.Sh(w.Dir, standIn)
	}
	w.Sh(w.Dir, `git clone -q --template= --bare "$SEED" remote.git; git clone -q --template= remote.git godotenv`)
	return w
}

// typeAll returns a block with the output that its commands have now.
func (w *world) typeAll(block string) (now string) {
	w.t.Helper()
	for _, entry := range strings.Split("\n"+block, "\n$ ")[1:] {
		command, shown, _ := strings.Cut(entry, "\n")
		out, _ := w.Command(w.checkout, "bash", "-c", command).CombinedOutput()
		printed := strings.NewReplacer(w.Path("home"), "~", w.Dir, "~").Replace(string(out))
		// A reader is slower than a detached run.
		isBusy := func(run record.Run) bool { return run.Status == record.Running && !run.Waiting }
		var runs []record.Run
		require.Eventually(w.t, func() bool {
			runs = w.start("runs", "--json").exits(0).records()
			return !slices.ContainsFunc(runs, isBusy)
		}, patience, 20*time.Millisecond)
		if *rewriteFrom == "" {
			require.Regexp(w.t, likeOutput(printed, runs), strings.TrimSpace(shown), "$ %s\n%s", command, printed)
		}
		now += "$ " + command + "\n" + printed
	}
	return now
}

// likeOutput matches the same output at another time: ids, commits, times and padding differ.
func likeOutput(printed string, runs []record.Run) string {
	pattern := regexp.QuoteMeta(strings.TrimSpace(printed))
	for _, run := range runs {
		pattern = strings.ReplaceAll(pattern, string(run.ID), `\w{6}`)
	}
	const took = `([\d.]+m?s|\(cached\))`
	for _, change := range [][2]string{
		{`\b[0-9a-f]{7}\b|\b[0-9a-f]{10}\b`, `[0-9a-f]+`},
		{`just now|\d+[sm] ago`, `just now`},
		{`\b(\d+m)?\d+(\\\.\d+)?m?s\b|\\\(cached\\\)`, took},
		{` +`, ` +`},
	} {
		pattern = regexp.MustCompile(change[0]).ReplaceAllLiteralString(pattern, change[1])
	}
	return "^" + pattern + "$"
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := manualPages(t)
	anchors := func(page string) (all []string) {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
			words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
			all = append(all, strings.ReplaceAll(words, " ", "-"))
		}
		return all
	}
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^:#)]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			require.FileExists(t, target, "%s links to it", path)
			if link[2] != "" {
				require.Contains(t, anchors(pages[target]), link[2], "%s links to %s", path, link[0])
			}
		}
	}
}

func TestTheDemoHasColoursOnlyOnATerminal(t *testing.T) {
	config, err := os.ReadFile("../devtask.yaml")
	require.NoError(t, err)
	w := newWorld(t, string(config))
	w.Write(w.Path("bin/sleep"), "#!/bin/sh\n")
	require.NotContains(t, w.devtask(0, "demo").says("files are formatted", "first").output(), "\x1b")
	printed := w.terminal(80, 24, "demo", "--plain").finishes(0).shows("passed").stdout.String()
	require.Regexp(t, `\x1b\[(0;)?36mconfig`, printed)
}
