package deps

import (
	"fmt"
	"path/filepath"
	"strings"

	"devtask/internal/disk"
)

const mesonLogs = "meson-logs"

const mesonBuild = "meson.build"

func isMesonProject(dir string) bool {
	source := textOf(dir, mesonBuild)
	return source != "" && hasMatch(`(?m)^\s*project\s*\(`, source)
}

func mesonTasks(dir, _ string) ([]Task, error) {
	if !isMesonProject(dir) {
		return nil, nil
	}
	buildDir := mesonDirOf(dir)
	quoted := dirArgument(buildDir)
	// Before version 1.3, --reconfigure fails on a directory that is not set up.
	isReady := fmt.Sprintf("[ -f %s/meson-private/build.dat ]", quoted)
	ready := fmt.Sprintf("{ %s || meson setup %s; }", isReady, quoted)
	return buildSystem{
		tool: "meson", dir: buildDir,
		configure: fmt.Sprintf("meson setup $(! %s || echo --reconfigure) %s", isReady, quoted),
		build:     fmt.Sprintf("%s && meson compile -C %s", ready, quoted),
		test:      fmt.Sprintf("%s && meson test --print-errorlogs -C %s", ready, quoted),
	}.tasks(), nil
}

// mesonCall builds a target.
func mesonCall(dir, prefix, name string) (Task, bool) {
	if prefix != "meson" || strings.HasPrefix(name, "-") {
		return Task{}, false
	}
	tasks, _ := mesonTasks(dir, "")
	return targetTask(tasks, name, "")
}

// mesonDirOf is the project's build directory, or a free name for one.
func mesonDirOf(dir string) string {
	for _, glob := range []string{"build", "*", "build/*"} {
		for _, file := range matching(dir, filepath.Join(glob, "meson-info", "meson-info.json")) {
			if disk.Same(readJSON[struct{ Directories struct{ Source string } }](file).Directories.Source, dir) {
				rel, _ := filepath.Rel(dir, filepath.Dir(filepath.Dir(file)))
				return rel
			}
		}
	}
	if isCMakeProject(dir) { // which has the first claim to the usual name
		return "meson-build"
	}
	return freeBuildDir(dir, mesonLogs, "meson-build")
}

func mesonBuildDir(dir dirListing) (BuildDir, bool) {
	if !dir.has(mesonLogs) && !dir.has("meson-private") {
		return BuildDir{}, false
	}
	return BuildDir{
		ByTime: true, IsPrecise: true, Private: ninjaLogs(), Scratch: []string{"meson-*", "*.p"},
		Markers: []string{".gitignore", mesonLogs + "/meson-log.txt"},
	}, true
}

func mesonStarter(dir, _ string) Starter {
	if !isMesonProject(dir) {
		return Starter{}
	}
	return Starter{Cache: mesonDirOf(dir)}
}
