package apply

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
)

func patch(path string, hunks int) git.FilePatch {
	file := git.FilePatch{Hunks: make([]git.Hunk, hunks)}
	file.Path, file.Old, file.New = path, "100644", "100644"
	return file
}

func sampleFiles() []git.FilePatch {
	renamed, truncated := patch("src/new.go", 1), patch("long.txt", 2)
	renamed.From, truncated.Cut = "old.go", true
	return []git.FilePatch{patch("a.go", 3), patch("src/[id].tsx", 1), patch("src/i.tsx", 1), renamed, truncated}
}

func TestSelectingByName(t *testing.T) {
	hunks := func(path string, indexes ...int) Selection { return Selection{Hunks: map[string][]int{path: indexes}} }
	for name, c := range map[string]struct {
		selection Selection
		want      Part
		wantErr   string
	}{
		"a file":                    {selection: Selection{Files: []string{"a.go"}}, want: Part{"a.go": nil}},
		"a renamed file's old path": {selection: Selection{Files: []string{"old.go"}}, want: Part{"src/new.go": nil}},
		"hunks are sorted":          {selection: hunks("a.go", 2, 0, 2), want: Part{"a.go": {0, 2}}},
		"all hunks are the file":    {selection: hunks("a.go", 0, 1, 2), want: Part{"a.go": nil}},
		"no hunks":                  {selection: hunks("a.go"), want: Part{}},
		"an unchanged file":         {selection: Selection{Files: []string{"b.go"}}, wantErr: "did not change b.go"},
		"a hunk past the end":       {selection: hunks("a.go", 3), wantErr: "cannot be chosen"},
		"a negative hunk":           {selection: hunks("a.go", -1), wantErr: "cannot be chosen"},
		"a truncated diff":          {selection: hunks("long.txt", 0, 1), wantErr: "only be applied whole"},
	} {
		part, err := selectNames("r", sampleFiles(), c.selection)
		if c.wantErr != "" {
			require.ErrorContains(t, err, c.wantErr, name)
			continue
		}
		require.NoError(t, err, name)
		require.Equal(t, c.want, part, name)
	}
}

func TestSelectingByGlob(t *testing.T) {
	r := project.Result{Repo: &project.Repo{Repo: git.Repo{Root: "/app"}}}
	for name, c := range map[string]struct {
		dir, glob string
		want      Part
		wantErr   string
	}{
		"from the current directory": {dir: "/app/src", glob: "*.go", want: Part{"src/new.go": nil}},
		"from the root":              {dir: "/app/src", glob: "/a.go", want: Part{"a.go": nil}},
		"an absolute path":           {dir: "/app/src", glob: "/app/a.go", want: Part{"a.go": nil}},
		"from outside the checkout":  {dir: "/other", glob: "a.go", want: Part{"a.go": nil}},
		"a renamed file's old path":  {dir: "/app", glob: "o*", want: Part{"src/new.go": nil}},
		"a literal name comes first": {dir: "/app", glob: "src/[id].tsx", want: Part{"src/[id].tsx": nil}},
		"no match":                   {dir: "/app", glob: "*.tsx", wantErr: "matches no file"},
		"a blank glob":               {dir: "/app", glob: " ", wantErr: "--only is empty"},
	} {
		part, err := selectGlob(&project.Project{Options: project.Options{Dir: c.dir}}, r, sampleFiles(), c.glob)
		if c.wantErr != "" {
			require.ErrorContains(t, err, c.wantErr, name)
			continue
		}
		require.NoError(t, err, name)
		require.Equal(t, c.want, part, name)
	}
}

func TestTheUnionOfParts(t *testing.T) {
	for name, c := range map[string]struct{ a, b, want Part }{
		"other files":          {Part{"a": nil}, Part{"b": {1}}, Part{"a": nil, "b": {1}}},
		"other hunks":          {Part{"a": {0, 2}}, Part{"a": {1, 2}}, Part{"a": {0, 1, 2}}},
		"a file and its hunks": {Part{"a": nil}, Part{"a": {1}}, Part{"a": nil}},
	} {
		require.Equal(t, c.want, c.a.With(c.b), name)
		require.Equal(t, c.want, c.b.With(c.a), name)
	}
}

func TestAConflictSuggestsOnlyWhatCanHelp(t *testing.T) {
	for name, c := range map[string]struct {
		kind      record.Kind
		selection Selection
		has, not  string
	}{
		"markers are offered":  {record.KindRun, Selection{}, "add --conflicts", "devtask diff"},
		"markers were allowed": {record.KindRun, Selection{Conflicts: true}, "devtask retry r", "--conflicts"},
		"it cannot be retried": {record.KindInspect, Selection{}, "devtask diff r", "devtask retry"},
	} {
		err := conflictError(record.Run{ID: "r", Kind: c.kind}, []string{"a.go"}, c.selection, nil)
		require.ErrorContains(t, err, c.has, name)
		require.NotContains(t, err.Error(), c.not, name)
	}
}

func TestWhichFilesAConflictInvolves(t *testing.T) {
	r := splitResult{Files: sampleFiles()}
	r.Files[0].Was = "blob"
	for path, want := range map[string][]string{
		"long.txt":       {"long.txt"},
		"old.go":         {"src/new.go"},
		"src":            {"src/[id].tsx", "src/i.tsx", "src/new.go"},
		"long.txt/x":     {"long.txt"},
		"users-new-name": {"a.go"},
	} {
		conflict := git.Conflict{Path: path}
		conflict.Base.Object = "blob"
		require.Equal(t, want, r.filesIn([]git.Conflict{conflict}), path)
	}
}
