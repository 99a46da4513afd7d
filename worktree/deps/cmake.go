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
	cmakeCache = "CMakeCache.txt"
	cmakeFiles = "CMakeFiles"
)

type cmake struct{ plain }

func (cmake) Manifest() string { return "CMakeLists.txt" }

func isCMakeProject(dir string) bool {
	source := textOf(dir, cmake{}.Manifest())
	return source != "" && hasMatch(`(?im)^\s*project\s*\(`, source)
}

func (c cmake) Tasks(dir, _ string) ([]Task, error) {
	if !isCMakeProject(dir) {
		return nil, nil
	}
	folder := c.folderOf(dir)
	quoted := folderArgument(folder)
	configure := "cmake -S . -B " + quoted
	// A build folder that was made in another place would build that place's files, and
	// configuring refuses it. cmake_install.cmake is only there after a configure that passed.
	isReady := fmt.Sprintf(`[ -f %[1]s/cmake_install.cmake ] && `+
		`[ . -ef "$(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' %[1]s/%[2]s)" ]`, quoted, cmakeCache)
	build := fmt.Sprintf("{ %s || %s; } && cmake --build %s", isReady, configure, quoted)
	test := fmt.Sprintf("%s && cd %s && ctest --output-on-failure --no-tests=error", build, quoted)
	return buildSystem{tool: "cmake", folder: folder, configure: configure, build: build, test: test}.tasks(), nil
}

// Call builds a target.
func (c cmake) Call(dir, _, prefix, name string) (Task, bool) {
	if prefix != "cmake" {
		return Task{}, false
	}
	tasks, _ := c.Tasks(dir, "")
	return targetTask(tasks, name, "--target ")
}

// folderOf is the project's build folder, or a free name for one.
func (cmake) folderOf(dir string) string {
	for _, glob := range []string{"build", "*", "build/*", "out/build/*", "out/*", "."} {
		for _, cache := range matching(dir, filepath.Join(glob, cmakeCache)) {
			source := captures(`(?m)^CMAKE_HOME_DIRECTORY:INTERNAL=([^\r\n]*)`, textOf(cache))
			if len(source) > 0 && disk.Same(source[0], dir) {
				folder, _ := filepath.Rel(dir, filepath.Dir(cache))
				return folder
			}
		}
	}
	return freeBuildFolder(dir, cmakeFiles, "cmake-build")
}

func (c cmake) BuildDir(folder Listing) (BuildDir, bool) {
	if !folder.has(cmakeCache) && !folder.has(cmakeFiles) || folder.has(c.Manifest()) {
		return BuildDir{}, false
	}
	return BuildDir{
		ByTime: true, Private: ninjaLogs(), Scratch: []string{cmakeFiles},
		Markers: []string{cmakeFiles + "/cmake.check_cache"},
	}, true
}

// Adapt refuses to build with generated files that git tracks. A worktree has those byte
// for byte, so they would build the checkout.
func (cmake) Adapt(scene Worktree) (Adaptation, error) {
	for _, dir := range scene.DirsWith(cmakeCache) {
		buildsThere := func(command string) bool {
			tool, _, _ := strings.Cut(command, " ")
			return slices.Contains([]string{"make", "cmake", "ctest", "ninja"}, tool) &&
				(slices.Contains(scene.Dirs, dir) || slices.Contains(strings.Fields(command), dir))
		}
		cache := textOf(scene.Tree, dir, cmakeCache)
		if slices.ContainsFunc(scene.Commands, buildsThere) && pathswap.New(scene.Checkout, "").String(cache) != cache {
			return Adaptation{}, fmt.Errorf("%s would make the build write to your checkout. Have git ignore the files "+
				"that CMake generates, or run with --in-place", filepath.Join(dir, cmakeCache))
		}
	}
	return Adaptation{}, nil
}

func (c cmake) Starter(dir, _ string) Starter {
	if !isCMakeProject(dir) || c.folderOf(dir) == "." {
		return Starter{}
	}
	return Starter{Cache: c.folderOf(dir)}
}
