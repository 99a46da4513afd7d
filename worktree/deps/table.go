package deps

import "sync"

// tools is the table of tools, in the order in which they claim names. It is built once
// because every ignored folder is looked up in it, and it is never changed.
var tools = sync.OnceValue(func() []*tool {
	return []*tool{
		{name: "npm", markers: []string{"package.json"}, code: Node{}},
		{
			name: "go", markers: []string{"go.mod"}, code: golang{},
			guesses: []guess{
				{name: "build", args: `build "$@" ./...`, desc: "Compile every package"},
				{name: "test", args: `test "$@" ./...`, desc: runTests},
				{name: "vet", args: `vet "$@" ./...`, desc: reportMistakes},
				{name: "fmt", args: `fmt "$@" ./...`, desc: formatCode},
				{name: "generate", args: `generate "$@" ./...`, desc: "Run the code generators"},
				{name: "tidy", args: "mod tidy", desc: "Tidy go.mod and go.sum"},
			},
		},
		{
			name: "cargo", markers: []string{"Cargo.toml"}, code: rust{}, searchesUp: true,
			guesses: []guess{
				{name: "build", desc: "Compile the package"}, {name: "test", desc: runTests},
				{name: "check", desc: "Check for errors without building"},
				{name: "clippy", desc: reportMistakes}, {name: "fmt", desc: formatCode},
			},
		},
		{
			name: "poe", role: part, via: viaPython,
			markers: []string{"poe_tasks.toml", "poe_tasks.yaml", "poe_tasks.json", "pyproject.toml"},
			tables:  []string{"tool.poe.tasks", "tasks"}, hidden: `^_`,
			question: question{
				when: `(?ms)^tasks:|(?:\[tool\.poe\].*^|\A[^\[]*^|poe\.|^\[+|\A\{.*")(?:include|groups)`,
				args: "_list_tasks",
			},
		},
		{
			name: "python", markers: []string{"pyproject.toml"}, code: python{}, role: part,
			folders: []dirRule{
				{name: "__pycache__", kind: cache}, {name: ".pytest_cache", kind: cache},
				{name: ".mypy_cache", kind: cache}, {name: ".ruff_cache", kind: cache}, {name: ".pytype", kind: cache},
			},
		},
		{
			name: "tox", markers: []string{"tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"}, role: part,
			when: `(?m)^\[(?:tox\]|tox:tox\]|testenv|tool\.tox\b|env[._])|^env_list\b`,
			via:  viaPython, before: "-e", after: "--",
			patterns: []string{`(?m)^\[(?:testenv:|(?:tool\.tox\.)?env\.)"?(\w[\w-]*)"?\]`},
			guesses:  []guess{{name: "test", args: "--", desc: "Run the default environments"}},
			folders:  []dirRule{{name: ".tox", kind: packages}},
		},
		{
			name: "nox", markers: []string{"noxfile.py"}, role: part, via: viaPython, before: "-s", after: "--",
			patterns: []string{
				`(?ms)^@(?:\w+\.)?session\b(?:\((?:[^()]|\([^()]*\))*?\bname\s*=\s*["']([\w.-]+)["']|.*?^def (\w+))`,
			},
			guesses: []guess{{name: "test", args: "-s tests --", desc: runTests, when: `(?m)^def tests\(`}},
			folders: []dirRule{{name: ".nox", kind: packages}},
		},
		{name: "cmake", markers: []string{"CMakeLists.txt"}, code: cmake{}, role: outermost},
		{name: "meson", markers: []string{"meson.build"}, code: meson{}, role: outermost},
		{
			name: "gradle", via: wrapper("gradlew"),
			markers: []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
			patterns: []string{
				`(?m)^task[ (]+["']?(\w+)`, `(?m)^tasks\.(?:register|create)(?:<[\w.]+>)?\(\s*["'](\w+)["']`,
			},
			guesses: []guess{
				{name: "build", desc: "Assemble and test the project", outputs: "**/build/libs/*"},
				{name: "test", desc: runTests}, {name: "check", desc: "Run all checks"},
			},
			folders: []dirRule{
				{name: "build", beside: true},
				{name: "build", holds: []string{"classes", "tmp"}}, // of a subproject that has no file of its own
				{name: ".kotlin", beside: true, kind: cache},
				{
					name: ".gradle", holds: []string{"buildOutputCleanup"}, kind: cache,
					private: []string{"buildOutputCleanup", "executionHistory", "fileHashes", "configuration-cache"},
				},
				{name: ".gradle", beside: true, kind: cache},
			},
			caches: []Cache{{Variable: "GRADLE_USER_HOME", Dir: ".gradle"}},
		},
		{
			name: "mvn", markers: []string{"pom.xml"}, via: wrapper("mvnw"),
			guesses: []guess{
				{name: "build", args: "package", desc: "Test and package the project", outputs: "**/target/*.[jwe]ar"},
				{name: "test", desc: runTests}, {name: "check", args: "verify", desc: "Run all checks"},
			},
			folders: []dirRule{{name: "target", beside: true}},
		},
		{
			name: "rake", markers: []string{"Rakefile", "rakefile", "Rakefile.rb", "rakefile.rb"}, via: viaBundler,
			patterns: []string{ // an indented one may be in a namespace, or in a branch that is not taken
				`(?m)^(?:multi)?task[ (]+:?["']?(\w(?:[\w:-]*\w)?)(?:["']|[\s:,)]|$)`,
				`(?m)^[\w:]+Task\.(?:new|create)[ (]+[:"'](\w+)`,
			},
			implied: []guess{
				{name: "test", when: `(?m)^\w+::TestTask\.(?:new|create)\s*(?:do\b|\{|$)|\.load_tasks\b`},
				{name: "spec", when: `(?m)^RSpec::Core::RakeTask\.new\s*(?:do\b|\{|$)`},
			},
			question: question{when: `\S`, args: "--prereqs", label: "rake "},
		},
		{
			name: "composer", markers: []string{"composer.json"}, before: "run-script", after: "--",
			tables: []string{"scripts"}, hidden: `^(?:pre|post)-`,
			guesses:  []guess{{name: "test", args: "exec phpunit --", desc: runTests, when: `"phpunit/phpunit"`}},
			folders:  []dirRule{{name: "vendor", beside: true, kind: packages}},
			lockfile: "composer.lock", install: "install --no-interaction",
		},
		{
			name: "mix", markers: []string{"mix.exs"},
			section:  `(?ms)(?:\bdefp? aliases\b[^\[]*|\baliases: )\[((?:[^\[\]]|\[[^\[\]]*\])*)\]`,
			patterns: []string{`(?m)(?:^|[\[,])\s*"?([a-z][\w.]*)"?: `},
			guesses: []guess{
				{name: "build", args: "compile", desc: "Compile the project"}, {name: "test", desc: runTests},
				{name: "fmt", args: "format", desc: formatCode},
			},
			folders: []dirRule{
				{name: "deps", beside: true, kind: packages}, {name: "_build", beside: true, kind: notRelocatable},
			},
			lockfile: "mix.lock", install: "deps.get",
		},
		{
			name: "dotnet", markers: []string{"*.sln", "*.slnx", "*.csproj", "*.fsproj", "*.vbproj"},
			guesses: []guess{
				{name: "build", desc: "Compile the project"}, {name: "test", desc: runTests},
				{name: "fmt", args: "format", desc: formatCode},
			},
			folders: []dirRule{
				{name: "obj", beside: true},
				{name: "bin", beside: true, holds: []string{"Debug"}},
				{name: "bin", beside: true, holds: []string{"Release"}},
			},
			caches: []Cache{{Variable: "NUGET_PACKAGES", Dir: ".nuget/packages"}},
		},
		{
			name: "deno", markers: []string{"deno.json", "deno.jsonc"}, role: extra,
			before: "task", tables: []string{"tasks"}, globs: true, allowsComments: true,
		},
		{name: "mise", markers: miseMarkers(), code: mise{}, role: extra, searchesUp: true},
	}
})

const (
	runTests       = "Run the tests"
	formatCode     = "Format the code"
	reportMistakes = "Report likely mistakes"
)
