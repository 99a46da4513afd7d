package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABuildThatIsAppliedBringsItsOwnPrograms(t *testing.T) {
	t.Parallel()
	for tool, c := range map[string]struct{ manifest, text, buildExtra string }{
		"cmake": {"CMakeLists.txt", `cmake_minimum_required(VERSION 3.17)
project(p C)
enable_testing()
add_library(value SHARED value.c)
add_executable(app main.c)
target_link_libraries(app value)
add_executable(extra EXCLUDE_FROM_ALL main.c value.c)
add_test(NAME t COMMAND app)
`, "cmake --build build --target extra"},
		"meson": {"meson.build", `project('p', 'c')
test('t', executable('app', 'main.c', link_with: shared_library('value', 'value.c', version: '1.0.0')))
executable('extra', 'main.c', 'value.c', build_by_default: false)
`, "ninja -C build extra"},
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			needs(t, tool, "cc", "make", "ninja")
			w := makeWorld(t, "", "")
			w.write(c.manifest, c.text)
			w.write("main.c", "int value(void);\nint main(void) { return value(); }\n")
			w.write("value.c", "int value(void) { return 1; }\n")
			w.run(1, "test")
			w.mirrored(c.buildExtra)
			w.write("value.c", "int value(void) { return 0; }\n")
			w.run(0, "test")

			c := w.editing("build", "--apply")
			require.NotRegexp(t, "Building C|Compiling C", c.output())
			w.devtask(0, "sweep", "--pool")
			w.sh("build/app; test ! -e build/extra")
		})
	}
}

func TestAnyTaskThatIsAppliedBringsTheProgramsThatItLinks(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "all: build/app\nbuild/app:\n\tmkdir -p build/CMakeFiles; cp /bin/sh $@\n")
	w.editing("all", "--apply")
	w.sh("test -x build/app")
}

func TestACargoBuildThatIsAppliedBringsItsLockFileToo(t *testing.T) {
	w := newWorld(t, "")
	w.Write(w.Path("bin/cargo"), "#!/bin/sh\nmkdir -p target/debug; echo built | tee target/debug/app > Cargo.lock\n")
	w.write("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\n")
	w.write("src/main.rs", "fn main() {}\n")
	w.sh("printf 'target\\nCargo.lock\\n' >> .gitignore")
	w.editing("build", "--apply")
	w.sh("test -s target/debug/app; test -s Cargo.lock")
}

func TestATaskThatLinksNothingLeavesTheTimesOfPrograms(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "build/app: b.txt\n\tmkdir -p build/CMakeFiles; cp /bin/sh $@\nfmt:\n\techo x > a.txt\n")
	w.mirrored("make")
	w.editing("fmt", "--apply")
	w.mirrored("make -q")
}

func TestAGeneratorThatCannotBeCopiedLeavesItsResultApplied(t *testing.T) {
	needs(t, "make")
	for name, c := range map[string]struct{ setup, link string }{
		"behind a symlink":  {"mkdir ../out; ln -s ../out build; echo /build >> .gitignore", "cp /bin/sh build/gen"},
		"bound to its path": {"true", `printf '\177ELF\0%s\0' "$$PWD/data" > build/gen; chmod +x build/gen`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.write("Makefile", "gen:\n\tmkdir -p build/CMakeFiles; "+c.link+"; echo generated > a.txt\n")
			w.sh(c.setup)
			w.editing("gen", "--apply").says("build/gen cannot be copied")
			w.sh("grep generated a.txt; test ! -e build/gen")
		})
	}
}
