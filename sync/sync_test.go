package sync

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/gittest"
	"devtask/internal/proc"
)

// sourceAfter runs a script in a clone whose origin has one more commit, "second", on main.
func sourceAfter(t *testing.T, script string) (*gittest.Sandbox, Source) {
	t.Helper()
	s := gittest.New(t)
	s.Sh(s.Dir, `git init -q origin; cd origin; echo 1 > a; echo 1 > b; echo '*.o' > .gitignore
		git add .; git commit -qm first; git clone -q . ../app; git commit -qm second --allow-empty; cd ../app
		`+script)
	repo, head, err := git.NewClient(proc.NewRunner(), s.Env).Open(t.Context(), s.Path("app"))
	require.NoError(t, err)
	config, err := repo.Config(t.Context())
	require.NoError(t, err)
	home, err := disk.MakeArea(repo.Home())
	require.NoError(t, err)
	return s, Source{Repo: repo, Head: head, Config: config, Home: home}
}

func TestWhatASnapshotHolds(t *testing.T) {
	for name, tc := range map[string]struct {
		script            string
		staged, forMirror bool
		want, ignored     string
	}{
		"nothing new":         {},
		"edits and new files": {script: "echo 2 > a; rm b; touch c x.o", want: "M a D b A c"},
		"the index alone":     {script: "echo 2 > a; echo 2 > b; git add b", staged: true, want: "M b"},
		"an undone git add":   {script: "echo 2 > a; git add a; echo 1 > a"},
		"a hidden edit":       {script: "git update-index --assume-unchanged a; echo 2 > a", want: "M a"},
		"a nested repository": {script: "git init -q lib; touch lib/f"},
		"an ignored directory in place of a file": {
			script: "rm a; mkdir a; touch a/f; echo a/ > .git/info/exclude", forMirror: true, want: "D a", ignored: "a",
		},
		"what a mirror copies instead": {
			script:    "touch c x.o; git init -q lib; mkdir out; touch out/CMakeCache.txt",
			forMirror: true, want: "A c", ignored: "lib out x.o",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, source := sourceAfter(t, tc.script)
			source.ForMirror = tc.forMirror
			index := s.Sh(source.Repo.Root, "cksum .git/index")
			base, err := source.Snapshot(t.Context(), tc.staged, "refs/devtask/test")
			require.NoError(t, err)
			require.Equal(t, index, s.Sh(source.Repo.Root, "cksum .git/index"))
			changes := s.Sh(source.Repo.Root, "git diff-tree -r --name-status HEAD "+string(base.Commit))
			require.Equal(t, tc.want, strings.Join(strings.Fields(changes), " "))
			require.Equal(t, tc.want != "", base.Snapshot)
			require.Equal(t, tc.ignored, strings.Join(base.Work.Ignored, " "))
		})
	}
}

func TestWhatUpstreamMeans(t *testing.T) {
	const loseOrigin = "mv ../origin ../gone"
	for name, tc := range map[string]struct {
		script        string
		upstream      Upstream
		want, message string
	}{
		"the fetched default branch": {want: "origin/main second"},
		"offline":                    {upstream: Upstream{Mode: Offline}, want: "origin/main first"},
		"a failed fetch":             {script: loseOrigin, want: "origin/main first", message: "may be stale"},
		"a failed strict fetch":      {script: loseOrigin, upstream: Upstream{Mode: Strict}, message: "fetch failed"},
		"a renamed default branch": {
			script: "git -C ../origin branch -m trunk", want: "origin/trunk second", message: "no longer has main",
		},
		"the only remote":   {script: "git remote rename origin hub", want: "hub/main second"},
		"no remote":         {script: "git remote remove origin", want: "HEAD first", message: "has no remote"},
		"a mistyped remote": {upstream: Upstream{Remote: "orign"}, message: `there is no remote "orign"`},
		"a local target": {
			script: "git branch dev", upstream: Upstream{Target: "dev"}, want: "dev first", message: "no origin/dev",
		},
		"an unknown target": {upstream: Upstream{Target: "dev"}, message: "exists nowhere"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, source := sourceAfter(t, tc.script)
			base, err := source.Upstream(t.Context(), tc.upstream)
			if tc.want == "" {
				require.ErrorContains(t, err, tc.message)
				return
			}
			require.NoError(t, err)
			subject := s.Sh(source.Repo.Root, "git log -1 --format=%s "+string(base.Commit))
			require.Equal(t, tc.want, base.Name+" "+subject)
			said := strings.Join(append(base.Notices, base.Warnings...), "\n")
			require.Equal(t, tc.message == "", said == "", said)
			require.Contains(t, said, tc.message)
		})
	}
}
