package deps

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
)

const (
	cmakeLists = "CMakeLists.txt"
	cmakeCache = "CMakeCache.txt"
	cmakeFiles = "CMakeFiles"
)

func isCMakeProject(dir string) bool {
	source := textOf(dir, cmakeLists)
	return source != "" && hasMatch(`(?im)^\s*project\s*\(`, source)
}

func cmakeTasks(dir, _ string) ([]Task, error) {
	if !isCMakeProject(dir) {
		return nil, nil
	}
	buildDir := cmakeDirOf(dir)
	quoted := dirArgument(buildDir)
	configure := "cmake -S . -B " + quoted
	// A build directory that was made in another place would build that place's files, and
	// configuring refuses it. cmake_install.cmake is only there after a configure that passed.
	isReady := fmt.Sprintf(`[ -f %[1]s/cmake_install.cmake ] && `+
		`[ . -ef "$(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' %[1]s/%[2]s)" ]`, quoted, cmakeCache)
	build := fmt.Sprintf("{ %s || %s; } && cmake --build %s", isReady, configure, quoted)
	test := fmt.Sprintf("%s && cd %s && ctest --output-on-failure --no-tests=error", build, quoted)
	return buildSystem{tool: "cmake", dir: buildDir, configure: configure, build: build, test: test}.tasks(), nil
}

// cmakeCall builds a target.
func cmakeCall(dir, prefix, name string) (Task, bool) {
	if prefix != "cmake" {
		return Task{}, false
	}
	tasks, _ := cmakeTasks(dir, "")
	return targetTask(tasks, name, "--target ")
}

// cmakeDirOf is the project's build directory, or a free name for one.
func cmakeDirOf(dir string) string {
	for _, glob := range []string{"build", "*", "build/*", "out/build/*", "out/*", "."} {
		for _, cache := range matching(dir, filepath.Join(glob, cmakeCache)) {
			source := captures(`(?m)^CMAKE_HOME_DIRECTORY:INTERNAL=([^\r\n]*)`, textOf(cache))
			if len(source) > 0 && disk.Same(source[0], dir) {
				rel, _ := filepath.Rel(dir, filepath.Dir(cache))
				return rel
			}
		}
	}
	return freeBuildDir(dir, cmakeFiles, "cmake-build")
}

func cmakeBuildDir(dir dirListing) (BuildDir, bool) {
	if !dir.has(cmakeCache) && !dir.has(cmakeFiles) || dir.has(cmakeLists) {
		return BuildDir{}, false
	}
	return BuildDir{
		ByTime: true, IsPrecise: true, Private: ninjaLogs(), Scratch: []string{cmakeFiles},
		Markers: []string{cmakeFiles + "/cmake.check_cache"},
	}, true
}

// cmakeAdapt refuses to build with generated files that git tracks. A worktree has those byte
// for byte, so they would build the checkout.
func cmakeAdapt(w Worktree) (Adaptation, error) {
	for _, dir := range w.DirsWith(cmakeCache) {
		buildsThere := func(command string) bool {
			tool, _, _ := strings.Cut(command, " ")
			return slices.Contains([]string{"make", "cmake", "ctest", "ninja"}, tool) &&
				(slices.Contains(w.Dirs, dir) || slices.Contains(strings.Fields(command), dir))
		}
		cache := textOf(w.Tree, dir, cmakeCache)
		if slices.ContainsFunc(w.Commands, buildsThere) && pathswap.New(w.Checkout, "").String(cache) != cache {
			return Adaptation{}, fmt.Errorf("%s would make the build write to your checkout. Have git ignore the "+
				"files that CMake generates, or run with --in-place", filepath.Join(dir, cmakeCache))
		}
	}
	return Adaptation{}, nil
}

func cmakeStarter(dir, _ string) Starter {
	if !isCMakeProject(dir) || cmakeDirOf(dir) == "." {
		return Starter{}
	}
	return Starter{Cache: cmakeDirOf(dir)}
}
