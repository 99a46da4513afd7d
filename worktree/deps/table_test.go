package deps

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listing has each listed task as name=command, with a ? after the name of a guessed one.
func listing(t *testing.T, dir, root string) string {
	t.Helper()
	var all []string
	for _, s := range All() {
		if !hasAny(dir, s.Markers...) {
			continue
		}
		tasks, err := s.Tasks(dir, root)
		require.NoError(t, err)
		for _, task := range tasks {
			if task.Guessed {
				task.Name += "?"
			}
			if !task.Hidden {
				all = append(all, task.Name+"="+strings.TrimSuffix(task.Command, ` "$@"`))
			}
		}
	}
	return strings.Join(all, "|")
}

func TestTheTasksOfEachRow(t *testing.T) {
	for want, f := range map[string]files{
		"it=gradle it|build?=gradle build|test?=gradle test|check?=gradle check": {
			"build.gradle.kts": "tasks.register<Test>(\"it\") {\n  task(\"inner\")\n}",
		},
		"build?=sh ./mvnw package|test?=sh ./mvnw test|check?=sh ./mvnw verify": {"pom.xml": "", "mvnw": ""},
		"test=rake test|default=rake default|a:b=rake a:b|c=rake c|unit=rake unit": {
			"Rakefile": "task default: :test\nRake::TestTask.new do |t|\nend\nRake::TestTask.new(:unit)\n" +
				"task 'a:b' => :c\ntask(:c) { }\nnamespace :db do\n  task :reset\nend\ntask \"x#{y}\"\n",
		},
		"spec=bundle exec rake spec": {"Rakefile": "RSpec::Core::RakeTask.new", "Gemfile": "gem 'rake'"},
		"z=composer run-script z --|a=composer run-script a --|test?=composer exec phpunit --": {
			"composer.json": `{"scripts": {"z": ["x"], "post-install-cmd": "x", "a": "x"},
				"require-dev": {"phpunit/phpunit": "^9"}}`,
		},
		"build=mix build|ecto.setup=mix ecto.setup|test?=mix test|fmt?=mix format": {
			"mix.exs": "def project, do: [app: :a, aliases: aliases()]\ndefp aliases do\n  [\n" +
				"    build: [\"compile\", \"x\"],\n    \"ecto.setup\": \"y\"\n  ]\nend\ndefp docs, do: [main: 1]",
		},
		"build?=dune build|test?=dune test":                        {"dune-project": ""},
		"build?=dotnet build|test?=dotnet test|fmt?=dotnet format": {"App.fsproj": ""},
		"lint=tox -e lint --|test?=tox --":                         {"tox.ini": "[testenv:lint]\n[testenv:.pkg]"},
		"test=tox -e test --":                                      {"pyproject.toml": "[tool.tox.env.test]"},
		"tests=nox -s tests --|docs-live=nox -s docs-live --|lint=nox -s lint --|test?=nox -s tests --": {
			"noxfile.py": "@nox.session(\n  python=['3'],\n)\ndef tests(s):\n  f(name='no')\ndef helper(): pass\n" +
				"@session(name='docs-live')\ndef docs(s): pass\n@nox.session\n@nox.parametrize('a', [1])\ndef lint(s):",
		},
		"test=uv run poe test|test?=uv run pytest": {
			"pyproject.toml": "[tool.pytest]\n[tool.poe.tasks]\ntest = 'x'\n_own = 'x'",
			"uv.lock":        "[[package]]\nname = \"poethepoet\"",
		},
		"a=pnpm run a": {
			"package.json": `{"packageManager": "pnpm@9.0.0+sha1.0", "scripts": {"a": "x",
				"test": "echo \"Error: no test specified\" && exit 1"}}`,
			"yarn.lock": "",
		},
		"": {"tox.ini": "[flake8]", "setup.cfg": "[metadata]", "composer.json": "{}"},
	} {
		dir := f.write(t)
		assert.Equal(t, want, listing(t, dir, dir))
	}
}

func TestASubprojectUsesWhatItsTopNames(t *testing.T) {
	root := files{
		"gradlew": "", "app/build.gradle": "", "package.json": `{"packageManager": "yarn@4.1.0"}`, "yarn.lock": "",
		"package-lock.json": "", "web/package.json": "{}", "apart/package.json": "{}", "apart/bun.lock": "",
	}.write(t)
	require.NoError(t, os.Chmod(filepath.Join(root, "gradlew"), 0o700))
	assert.Contains(t, listing(t, filepath.Join(root, "app"), root), "test?=../gradlew test")
	for dir, want := range map[string]string{
		"web": "yarn install --immutable", "apart": "bun install --frozen-lockfile",
	} {
		manager, _ := findManager(filepath.Join(root, dir), root)
		assert.Equal(t, want, manager.Install)
	}
}

func TestADirIsAToolsOnlyBesideItsMarker(t *testing.T) {
	dir := files{
		"j/pom.xml": "", "j/build.gradle.kts": "", "n/A.csproj": "", "x/mix.exs": "", "p/composer.json": "",
		"o/dune-project": "",
	}.write(t)
	for listing, want := range map[string]string{
		"j/target": "built", "j/build": "built", "j/.gradle": "built", "j/sub/build classes tmp": "built",
		"n/obj": "built", "n/bin Debug": "built", "x/_build": "built", "o/_build": "built",
		"x/deps": "packages", "p/vendor": "packages", ".tox": "packages", ".nox CACHEDIR.TAG": "packages",
		"n/bin deploy.sh": "", "p/target": "", "p/build": "", "j/vendor": "", "j/obj": "", "deps": "",
	} {
		words, got := strings.Fields(listing), ""
		if _, isBuilt := BuildDirAt(filepath.Join(dir, words[0]), words[1:]); isBuilt {
			got = "built"
		}
		if HoldsPackages(filepath.Join(dir, words[0]), words[1:]) {
			got += "packages"
		}
		assert.Equal(t, want, got, listing)
	}
}

func TestAnInstallHasTheUsersExtrasAndGroups(t *testing.T) {
	const lock = `[[package]]
name = "app"
source = {editable = "."}
dependencies = [{name = "base"}]
[package.optional-dependencies]
web = [{name = "flask"}, {name = "win", marker = "os_name == 'nt'"}]
big = [{name = "base"}, {name = "numpy"}, {name = "scipy"}]
cpu = [{name = "torch", version = "1+cpu"}]
gpu = [{name = "torch", version = "1+cu"}]
[package.dev-dependencies]
docs = [{name = "sphinx"}]
[[package]]
name = "member"
source = {editable = "libs/member"}
`
	base := files{uvLock: lock}.write(t)
	for installed, want := range map[string]string{
		"base-1":                  "",
		"base-1 Flask-1 sphinx-1": " --extra=web --group=docs",
		"numpy-1 torch-1+cpu":     " --extra=big --extra=cpu", // the user has not synced since scipy was added
		"gone-1 member-1":         " --all-packages",
	} {
		theirs := files{uvLock: strings.Replace(lock, "web =", "gone = [{name = 'gone'}]\nweb =", 1)}
		for name := range strings.FieldsSeq(installed) {
			theirs[".venv/lib/python3.12/site-packages/"+name+".dist-info/RECORD"] = ""
		}
		install, _ := pythonInstall(base, base, ".venv")
		assert.Equal(t, install.Command+want, install.WithUsersExtras(theirs.write(t), ".venv"), installed)
	}
}

func TestPoeIsOnlyAskedIfItsFileMayHideTasks(t *testing.T) {
	for content, isAsked := range map[string]bool{
		"[tool.poe]\nenvfile = ['a']\ninclude = ['t.toml']": true, "[[tool.poe.include]]\npath = 't.toml'": true,
		"[tool.poe.groups.a.tasks]": true, "[tool.poe.tasks]\na = 'x'": false, "[tool.ruff]\ninclude = ['a']": false,
	} {
		dir := files{"pyproject.toml": content}.write(t)
		assert.Equal(t, isAsked, named("poe").Question(dir, dir, "test") != "", content)
	}
}
