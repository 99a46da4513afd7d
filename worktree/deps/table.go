package deps

import "sync"

// All returns the table of ecosystems, in the order in which their tasks claim names. Callers must not change it.
func All() []*Ecosystem { return table() }

// table is built once, because every ignored directory is looked up in it.
var table = sync.OnceValue(func() []*Ecosystem {
	return []*Ecosystem{
		{
			Name: "npm", Markers: []string{packageFile},
			InstallDirs: []string{nodeModules}, InstallOutputs: []string{huskyHooks},
			dirs: []dirRule{
				{name: ".cache", parents: []string{nodeModules}, kind: sharedCache},
				{name: ".vite", parents: []string{nodeModules}, kind: cache},
				{name: ".vite-temp", parents: []string{nodeModules}, kind: cache},
				{name: ".vitest", parents: []string{nodeModules}, kind: cache},
				{name: ".tmp", parents: []string{nodeModules}, kind: sharedCache},
				{name: ".astro", parents: []string{nodeModules}, kind: cache},
				{name: "cache", parents: []string{".next", ".angular", ".nx", ".turbo"}, kind: cache},
				{name: "cookies", parents: []string{".turbo"}, kind: cache},
				{name: "daemon", parents: []string{".turbo"}, kind: cache},
				{name: "preferences", parents: []string{".turbo"}, kind: cache},
				{name: ".parcel-cache", kind: cache}, {name: ".swc", kind: cache},
			},
			homeCache: Cache{Variable: "npm_config_cache", Dir: ".npm"},
			code: code{
				tasks: nodeTasks, call: nodeCall, adapt: nodeAdapt, starter: nodeStarter,
				dependencies: nodeDependencies, matches: nodeMatches, installs: nodeInstalls, install: nodeInstall,
			},
		},
		{
			Name: "go", Markers: []string{goMod}, xdgCache: Cache{Variable: "GOCACHE", Dir: "go-build"},
			code: code{tasks: goTasks, adapt: goAdapt, starter: goStarter},
		},
		{
			Name: "cargo", Markers: []string{cargoToml}, searchesUp: true,
			code: code{
				tasks: cargoTasks, call: cargoCall, buildDir: cargoBuildDir, adapt: cargoAdapt, starter: cargoStarter,
			},
		},
		{
			Name: "poe", role: part, via: viaPython,
			Markers: []string{"poe_tasks.toml", "poe_tasks.yaml", "poe_tasks.json", "pyproject.toml"},
			tables:  []string{"tool.poe.tasks", "tasks"}, hidden: `^_`,
			question: question{
				when: `(?ms)^tasks:|(?:\[tool\.poe\].*^|\A[^\[]*^|poe\.|^\[+|\A\{.*")(?:include|groups)`,
				args: "_list_tasks",
			},
		},
		{
			Name: "python", Markers: []string{pyprojectToml}, role: part,
			InstallDirs: venvNames(), InstallOutputs: eggInfoGlobs(),
			projectFiles: []string{requirementsFile, "setup.py"}, xdgCache: Cache{Variable: "UV_CACHE_DIR", Dir: "uv"},
			code: code{
				tasks: pythonTasks, call: pythonCall, adapt: pythonAdapt, dependencies: pythonDependencies,
				matches: pythonMatches, installs: pythonInstalls, install: pythonInstall,
			},
			dirs: []dirRule{
				{name: "__pycache__", kind: cache}, {name: ".pytest_cache", kind: cache},
				{name: ".mypy_cache", kind: cache}, {name: ".ruff_cache", kind: cache}, {name: ".pytype", kind: cache},
			},
		},
		{
			Name: "tox", Markers: []string{"tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"}, role: part,
			when: `(?m)^\[(?:tox\]|tox:tox\]|testenv|tool\.tox\b|env[._])|^env_list\b`,
			via:  viaPython, before: "-e", after: "--",
			patterns: []string{`(?m)^\[(?:testenv:|(?:tool\.tox\.)?env\.)"?(\w[\w-]*)"?\]`},
			guesses:  []guess{{name: "test", args: "--", desc: "Run the default environments"}},
			dirs:     []dirRule{{name: ".tox", kind: packages}},
		},
		{
			Name: "nox", Markers: []string{"noxfile.py"}, role: part, via: viaPython, before: "-s", after: "--",
			patterns: []string{
				`(?ms)^@(?:\w+\.)?session\b(?:\((?:[^()]|\([^()]*\))*?\bname\s*=\s*["']([\w.-]+)["']|.*?^def (\w+))`,
			},
			guesses: []guess{{name: "test", args: "-s tests --", desc: runTests, when: `(?m)^def tests\(`}},
			dirs:    []dirRule{{name: ".nox", kind: packages}},
		},
		{
			Name: "cmake", Markers: []string{cmakeLists}, role: outermost,
			code: code{
				tasks: cmakeTasks, call: cmakeCall, buildDir: cmakeBuildDir, adapt: cmakeAdapt, starter: cmakeStarter,
			},
		},
		{
			Name: "meson", Markers: []string{mesonBuild}, role: outermost,
			code: code{tasks: mesonTasks, call: mesonCall, buildDir: mesonBuildDir, starter: mesonStarter},
		},
		{
			Name: "gradle", via: wrapper("gradlew"),
			Markers: []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
			patterns: []string{
				`(?m)^task[ (]+["']?(\w+)`, `(?m)^tasks\.(?:register|create)(?:<[\w.]+>)?\(\s*["'](\w+)["']`,
			},
			guesses: []guess{
				{name: "build", desc: "Assemble and test the project", outputs: "**/build/libs/*"},
				{name: "test", desc: runTests}, {name: "check", desc: "Run all checks"},
			},
			dirs: []dirRule{
				{name: "build", beside: true},
				{name: "build", holds: []string{"classes", "tmp"}}, // of a subproject that has no file of its own
				{name: ".kotlin", beside: true, kind: cache},
				{
					name: ".gradle", holds: []string{"buildOutputCleanup"}, kind: cache,
					private: []string{"buildOutputCleanup", "executionHistory", "fileHashes", "configuration-cache"},
				},
				{name: ".gradle", beside: true, kind: cache},
			},
			homeCache: Cache{Variable: "GRADLE_USER_HOME", Dir: ".gradle"},
		},
		{
			Name: "mvn", Markers: []string{"pom.xml"}, via: wrapper("mvnw"),
			guesses: []guess{
				{name: "build", args: "package", desc: "Test and package the project", outputs: "**/target/*.[jwe]ar"},
				{name: "test", desc: runTests}, {name: "check", args: "verify", desc: "Run all checks"},
			},
			dirs: []dirRule{{name: "target", beside: true, archives: []string{"*.[jwe]ar"}}},
		},
		{
			Name: "rake", Markers: []string{"Rakefile", "rakefile", "Rakefile.rb", "rakefile.rb"}, via: viaBundler,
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
			Name: "composer", Markers: []string{"composer.json"}, before: "run-script", after: "--",
			tables: []string{"scripts"}, hidden: `^(?:pre|post)-`,
			guesses:     []guess{{name: "test", args: "exec phpunit --", desc: runTests, when: `"phpunit/phpunit"`}},
			dirs:        []dirRule{{name: "vendor", beside: true, kind: packages}},
			InstallDirs: []string{"vendor"}, lockfile: "composer.lock", installArgs: "install --no-interaction",
		},
		{
			Name: "mix", Markers: []string{"mix.exs"},
			section:  `(?ms)(?:\bdefp? aliases\b[^\[]*|\baliases: )\[((?:[^\[\]]|\[[^\[\]]*\])*)\]`,
			patterns: []string{`(?m)(?:^|[\[,])\s*"?([a-z][\w.]*)"?: `},
			guesses: []guess{
				{name: "build", args: "compile", desc: "Compile the project"}, {name: "test", desc: runTests},
				{name: "fmt", args: "format", desc: formatCode},
			},
			dirs: []dirRule{
				{name: "deps", beside: true, kind: packages},
				{name: "_build", beside: true, kind: notRelocatable, partDepth: 3}, // as in dev/lib/app
			},
			InstallDirs: []string{"deps"}, lockfile: "mix.lock", installArgs: "deps.get",
		},
		{
			Name: "dune", Markers: []string{"dune-project", "dune-workspace"}, role: outermost,
			guesses: []guess{
				{name: "build", desc: "Compile the project", outputs: "_build/default/**/*.exe"},
				{name: "test", desc: runTests},
			},
			dirs: []dirRule{{name: "_build", beside: true}},
		},
		{
			Name: "dotnet", Markers: []string{"*.sln", "*.slnx", "*.csproj", "*.fsproj", "*.vbproj"},
			guesses: []guess{
				{name: "build", desc: "Compile the project"}, {name: "test", desc: runTests},
				{name: "fmt", args: "format", desc: formatCode},
			},
			dirs: []dirRule{
				{name: "obj", beside: true},
				{name: "bin", beside: true, holds: []string{"Debug"}},
				{name: "bin", beside: true, holds: []string{"Release"}},
			},
			homeCache: Cache{Variable: "NUGET_PACKAGES", Dir: ".nuget/packages"},
		},
		{
			Name: "deno", Markers: []string{"deno.json", "deno.jsonc"}, role: extra,
			before: "task", tables: []string{"tasks"}, globs: true, allowsComments: true,
		},
		{
			Name: "mise", Markers: miseMarkers(), role: extra, searchesUp: true, before: "run", after: "--",
			code: code{tasks: miseTasks, adapt: miseAdapt},
		},
	}
})

const (
	runTests       = "Run the tests"
	formatCode     = "Format the code"
	reportMistakes = "Report likely mistakes"
)
