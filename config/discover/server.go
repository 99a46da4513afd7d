package discover

import (
	"path"
	"slices"
	"strings"
)

// Lifetime says whether a task runs until it is stopped, and follows the files meanwhile.
type Lifetime int

// The lifetimes, in ascending order.
const (
	Ends Lifetime = iota
	// WatchesOnTerminal is for a program such as vitest, which runs once in a script or in CI.
	WatchesOnTerminal
	Watches
)

// Lifetime guesses from the task's name, and from its script with the call's arguments.
func (t Task) Lifetime(args []string) Lifetime {
	if t.Refusal != "" {
		return Ends
	}
	if isNamedLikeServer(t.Name) {
		return Watches
	}
	script := strings.Join(append([]string{strings.TrimSpace(t.Script)}, args...), " ")
	longest := Ends
	for command := range strings.FieldsFuncSeq(script, func(r rune) bool { return strings.ContainsRune("&|;\n", r) }) {
		words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\"'", r) })
		longest = max(longest, lifetimeOf(words))
	}
	return longest
}

func hasAny(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

// isNamedLikeServer is true of dev, docs:serve or test-watch, but not of build:dev or dev-setup.
func isNamedLikeServer(task string) bool {
	words := strings.FieldsFunc(strings.ToLower(task), func(r rune) bool { return strings.ContainsRune(":-_./ ", r) })
	serves := []string{"dev", "develop", "devserver", "serve", "server", "runserver", "start", "storybook"}
	if hasAny(words, "watch") {
		return !hasAny(words, "no", "stop", "install")
	}
	// A name such as migrate:dev or start-release has a verb of its own, and server alone may be a binary to build.
	isPlain := len(words) > 0 && words[0] != "server" && hasAny(words[:1], serves...) ||
		len(words) > 1 && hasAny(words, "serve", "devserver", "runserver", "storybook") ||
		len(words) > 1 && hasAny(words[:1], "run", "docs", "web", "app", "api", "site") && hasAny(words, serves...)
	return isPlain && !hasAny(words, "build", "test", "tests", "lint", "check", "install", "setup", "deps", "clean",
		"deploy", "stop", "down", "reset", "migrate", "seed", "release", "publish", "init", "env", "requirements")
}

// lifetimeOf judges one command.
func lifetimeOf(words []string) Lifetime {
	for len(words) > 0 && isLauncher(words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return Ends
	}
	program, args := path.Base(strings.TrimLeft(words[0], "@+-")), words[1:]
	subcommand := ""
	if len(args) > 0 {
		subcommand = args[0]
	}
	watches := false
	switch {
	case hasAny([]string{program}, "echo", "printf", "gh", "kubectl") || strings.HasPrefix(program, "#"),
		hasAny(args, "--help", "--version", "--no-watch", "--watch=false", "--watchAll=false"):
	case hasAny(args, "--watch", "--watch=true", "--watchAll", "--watchAll=true", "--reload", "runserver"):
		watches = true
	case program == "vitest" && !hasAny(args, "watch", "dev", "-w"):
		if !hasAny(args, "run", "--run", "list", "init") {
			return WatchesOnTerminal
		}
	case program == "react-scripts" && subcommand == "test":
		return WatchesOnTerminal
	case program == "vite":
		watches = !hasAny(args, "build", "optimize", "preview") || hasAny(args, "-w")
	case hasAny([]string{program}, "tsc", "rollup", "webpack", "babel", "mocha", "sass", "tailwindcss") &&
		hasAny(args, "-w"):
		watches = true
	default:
		watches = isWatcher(program, subcommand)
	}
	if watches {
		return Watches
	}
	return Ends
}

// isLauncher reports whether a word comes before the program that does the work.
func isLauncher(word string) bool {
	return strings.Contains(word, "=") || hasAny([]string{strings.TrimLeft(word, "@+-")}, "", "env", "cross-env",
		"exec", "npx", "bunx", "pnpm", "yarn", "uv", "poetry", "bundle", "run", "dotenv")
}

func isWatcher(program, subcommand string) bool {
	switch program {
	case "vitest", "nodemon", "webpack-dev-server", "ts-node-dev", "live-server", "air", "watchexec", "entr", "ptw",
		"sphinx-autobuild", "bacon":
		return true
	case "next", "nuxt", "nuxi", "astro", "remix", "react-router", "vitepress", "storybook", "wrangler", "gatsby",
		"ng", "webpack", "vue-cli-service", "parcel", "mkdocs", "hugo", "jekyll", "mdbook", "fastapi", "rails",
		"tsx", "cargo", "dotnet":
		return hasAny([]string{subcommand}, "dev", "develop", "serve", "server", "watch")
	case "react-scripts", "docusaurus", "expo":
		return subcommand == "start"
	default:
		return false
	}
}
