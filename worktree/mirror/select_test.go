package mirror

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"devtask/internal/scan"
)

func fileAt(time int64) scan.Stat {
	return scan.Stat{Mode: unix.S_IFREG | 0o644, Size: 1, MTime: time, CTime: time}
}

// layerOf is the layer of a run that has passed, and whose task has the run's name.
func layerOf(run string, began int64, paths ...string) *Layer {
	layer := &Layer{Earlier: Earlier{Run: run, Task: run, Key: run}, Began: began, Passed: true}
	for _, path := range paths {
		layer.Files = append(layer.Files, Output{Path: path, Now: fileAt(began), Began: began, Root: "."})
	}
	return layer
}

func describeLayers(layers []*Layer) string {
	var files []string
	for _, layer := range layers {
		for _, file := range layer.Files {
			files = append(files, layer.Run+":"+file.Path)
		}
	}
	return strings.Join(files, " ")
}

func TestWhichEarlierRunsCount(t *testing.T) {
	has := func(name string, stat scan.Stat) []scan.Node { return []scan.Node{{Name: name, Stat: stat}} }
	changeSource := func(gen *Layer) { gen.Changed, gen.IsPending = []string{"src"}, true }
	// In each case gen has written a, and then build has written b and had a.
	for name, tc := range map[string]struct {
		change       func(s *selector, gen, build *Layer)
		status       map[string]RunStatus
		want, notice string
		isRefused    bool
	}{
		"nothing has changed": {want: "gen:a build:b"},
		"the last run was discarded": {
			status: map[string]RunStatus{"build": {Discarded: true}}, want: "gen:a", notice: "it was discarded",
		},
		"a run that another built on was discarded": {
			status: map[string]RunStatus{"gen": {Discarded: true}}, notice: "it built on run gen",
		},
		"the outputs were applied": {status: map[string]RunStatus{"gen": {OutputsApplied: true}}, want: "build:b"},
		"a run changed sources too": {
			change: func(_ *selector, _, build *Layer) { changeSource(build) },
			want:   "gen:a", notice: "it also changed src, and was not applied",
		},
		"that change was applied": {
			change: func(_ *selector, _, build *Layer) { changeSource(build) },
			status: map[string]RunStatus{"build": {ResultApplied: true}}, want: "gen:a build:b",
		},
		"that apply was undone": {
			change: func(_ *selector, _, build *Layer) { build.Changed = []string{"src"} },
			want:   "gen:a", notice: "its apply was undone",
		},
		"the user has written the file": {
			change: func(s *selector, _, _ *Layer) { s.fingerprints.checkout.Children = has("b", fileAt(30)) },
			want:   "gen:a",
		},
		"the user has written a companion": {
			change: func(s *selector, _, _ *Layer) { s.fingerprints.checkout.Children = has("b-wal", fileAt(30)) },
			want:   "gen:a", notice: "You have changed files that go with b",
		},
		"the user tracks the path": {
			change: func(s *selector, _, _ *Layer) { s.tracked.Children = has("b", fileAt(30)) }, want: "gen:a",
		},
		"a source has changed and has an older time": {
			change: func(s *selector, _, _ *Layer) {
				s.backdated = []scan.Entry{{Path: "src", Now: scan.Stat{MTime: 15, CTime: 30}}}
			},
			want: "gen:a", notice: "src has changed since",
		},
		"the copy is gone": {
			change: func(s *selector, gen, _ *Layer) {
				s.isAvailable = func(l *Layer, _ Output) bool { return l != gen }
			},
			notice: "it goes with run gen, and its a is no longer kept",
		},
		"the file is no longer ignored": {
			change: func(s *selector, _, _ *Layer) {
				s.run.IgnoreRules, s.run.Unignored = "new", func(paths []string) []string { return paths }
			},
			notice: "a is no longer ignored",
		},
		"the checkout's older copy would take its place": {
			change: func(s *selector, _, build *Layer) {
				changeSource(build)
				build.Files[0].Was, s.fingerprints.checkout.Children = fileAt(5), has("b", fileAt(5))
			},
			isRefused: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			gen, build := layerOf("gen", 10, "a"), layerOf("build", 20, "b")
			build.BuiltOn = []Earlier{gen.Earlier}
			s := &selector{
				layerList:    &layerList{Layers: []*Layer{gen, build}},
				run:          Run{Status: func(run string) RunStatus { return tc.status[run] }},
				fingerprints: newFingerprinter(&Listing{top: &scan.Node{}}),
				tracked:      &scan.Node{},
				isAvailable:  func(*Layer, Output) bool { return true },
			}
			if tc.change != nil {
				tc.change(s, gen, build)
			}
			err := s.selectLayers()
			require.Equal(t, tc.isRefused, errors.As(err, new(*OlderCopyError)), "error: %v", err)
			if !tc.isRefused {
				require.Equal(t, tc.want, describeLayers(s.Layers))
				require.Equal(t, tc.notice == "", len(s.notices) == 0, s.notices)
				require.Contains(t, strings.Join(s.notices, "\n"), tc.notice)
			}
		})
	}
}

func TestTheLaterRunGetsAPathThatTwoWrote(t *testing.T) {
	for name, tc := range map[string]struct {
		began         int64
		sawOther      bool
		first, second string
		want          string
	}{
		"one after the other":     {20, true, "db db-wal", "db", "first:db-wal second:db"},
		"at the same time":        {20, false, "db db-wal x", "db", "first:x second:db"},
		"the earlier ended later": {5, false, "db", "db db-wal x", "first:db second:x"},
		"only the longer name":    {20, false, "db db-wal", "db-wal", "second:db-wal"},
		"a log of the later run":  {20, false, "db x", "db-wal", "first:x second:db-wal"},
		"a log of the earlier":    {20, false, "db-wal x", "db", "first:x second:db"},
	} {
		first := layerOf("first", 10, strings.Fields(tc.first)...)
		second := layerOf("second", tc.began, strings.Fields(tc.second)...)
		if tc.sawOther {
			second.BuiltOn = []Earlier{first.Earlier}
		}
		j := layerList{Layers: []*Layer{first, second}}
		j.activate(second)
		require.Equal(t, tc.want, describeLayers(j.Layers), name)
	}
}
