package git_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
	"devtask/internal/gittest"
	"devtask/internal/proc"
)

// history is a repository whose first commit, tagged base, has the lines 1 to 20 in f.
type history struct {
	*gittest.Sandbox
	repo git.Repo
}

func newHistory(t *testing.T, initFlags string) history {
	t.Helper()
	t.Parallel()
	s := gittest.New(t)
	s.Sh(s.Dir, "git init -q "+initFlags+" repo; cd repo; seq 20 > f; git add f; git commit -qm base; git tag base")
	repo, _, err := git.NewClient(proc.NewRunner(), s.Env).Open(t.Context(), s.Path("repo"))
	require.NoError(t, err)
	return history{s, repo}
}

// commit commits what a script changes. In it, `edit A B` replaces the line A of f.
func (h history) commit(parent git.Commit, script string) git.Commit {
	return git.Commit(h.Sh(h.repo.Root, `edit() { sed "s/^$1\$/$2/" f > new; mv new f; }
		git checkout -q --detach `+string(parent)+"\n"+script+`
		git add -A; git commit -q --allow-empty -m "$RANDOM$RANDOM"; git rev-parse HEAD`))
}

func TestAMergeUsesNoDriver(t *testing.T) {
	const driver = "git config merge.keep.driver true; mkdir -p .git/info; "
	for name, setUp := range map[string]string{
		"in the tree":        driver + "echo 'f merge=keep' > .gitattributes",
		"in info/attributes": driver + "echo 'f merge=keep' > .git/info/attributes",
		"in the user's file": driver + "echo 'f merge=keep' > ~/a; git config core.attributesFile ~/a",
		"as the default":     driver + "git config merge.default keep",
		"named text":         "git config merge.text.driver true; echo 'f merge=text' > .gitattributes",
		"union":              "echo 'f merge=union' > .gitattributes",
		"a filter that renormalizes": `git config merge.renormalize true
			git config filter.drop.clean 'sed s/result/20/'; echo 'f filter=drop' > .gitattributes`,
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, "")
			ours, theirs := h.commit("base", "edit 1 ours"), h.commit("base", "edit 20 result")
			clashing := h.commit("base", "edit 1 theirs")
			h.Sh(h.repo.Root, setUp)

			tree, _, err := h.repo.Merge(t.Context(), ours, theirs)
			require.NoError(t, err)
			require.Regexp(t, `(?s)^ours\n.*\nresult$`, h.Sh(h.repo.Root, "git cat-file blob "+string(tree)+":f"))
			_, conflicts, err := h.repo.Merge(t.Context(), ours, clashing)
			require.NoError(t, err)
			require.Equal(t, []string{"f"}, conflicts)
		})
	}
}

func TestAMergeInEveryKindOfRepository(t *testing.T) {
	for name, clone := range map[string]string{
		"bare":     "git clone -q --bare repo other",
		"shallow":  `git clone -q --depth 2 --no-single-branch "file://$PWD/repo" other`,
		"partial":  `git clone -q --filter=blob:none "file://$PWD/repo" other`,
		"borrowed": "git clone -q --shared repo other",
		"linked":   "git -C repo worktree add -q --detach ../other base",
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, "--object-format=sha256")
			fork := h.commit("base", "edit 10 fork")
			ours, theirs := h.commit(fork, "edit 1 ours"), h.commit(fork, "edit 20 result")
			h.Sh(h.repo.Root, "git config uploadpack.allowFilter true")
			h.Sh(h.repo.Root, "git branch theirs; git checkout -qB main "+string(ours))
			h.Sh(h.Dir, clone)
			other, _, err := h.repo.Client().Open(t.Context(), h.Path("other"))
			require.NoError(t, err)
			tree, _, err := other.Merge(t.Context(), ours, theirs)
			require.NoError(t, err)
			require.Regexp(t, `(?s)^ours\n.*\nresult$`, h.Sh(h.Path("other"), "git cat-file blob "+string(tree)+":f"))
		})
	}
}
