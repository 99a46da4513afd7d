package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func (w *world) branchesOf(repository string) string {
	return w.Sh(w.Path("hub/"+repository+".git"), "git for-each-ref --format='%(refname:short)' refs/heads")
}

func TestPromoteFromAFork(t *testing.T) {
	t.Parallel()
	const addUpstream = "git remote add upstream git@github.com:org/app.git; "
	for name, setUp := range map[string]string{
		"with a remote upstream": addUpstream,
		"with only gh's default": "git config remote.origin.gh-resolved org/app",
		"behind an ssh alias":    addUpstream + "git remote set-url origin work:me/app.git",
		"behind insteadOf": addUpstream + `git remote set-url origin my:app.git
			git config url.work:me/.insteadOf my:`,
		"that is only a pushurl": `git remote set-url origin work:org/app.git
			git remote set-url --push origin work:me/app.git`,
		"that is the pushDefault": `git remote rename origin my; git remote add origin work:org/app.git
			git config remote.pushDefault my`,
	} {
		t.Run(name, func(t *testing.T) {
			w, hub := gitHubWorld(t)
			w.sh(setUp)
			breaksThere, run := w.script(0, "touch one"), w.script(0, "touch good")
			target := w.upstream("touch other")
			w.devtask(4, "promote", string(breaksThere.ID)).says("did not pass")

			w.devtask(0, "promote", string(run.ID)).says("Pushed", "github.com/org/app/pull/1")
			w.devtask(0, "promote", string(run.ID)).says("is already at", "github.com/org/app/pull/1")
			opened := hub.only(t)
			require.Equal(t, "org/app main me:"+run.Result.Branch, opened.Repository+" "+opened.Base+" "+opened.Head)
			require.Contains(t, opened.Body, target)
			require.Equal(t, run.Result.Branch+"\nmain", w.branchesOf("me/app"))
			require.Equal(t, "main", w.branchesOf("org/app"))
		})
	}
}

func TestPromoteFromAnOrganisationsFork(t *testing.T) {
	t.Parallel()
	for _, fork := range []string{"team/app", "org/fork"} {
		t.Run(fork, func(t *testing.T) {
			w, hub := gitHubWorld(t)
			w.Sh(w.Dir, "git clone -q --bare remote.git hub/"+fork+".git")
			w.sh("git remote set-url origin work:" + fork + ".git; git config remote.origin.gh-resolved org/app")
			run := w.script(0, "touch good")
			w.devtask(0, "promote").says("Pushed", "github.com/org/app/pull/1")
			w.devtask(0, "promote", string(run.ID)).says("is already at", "github.com/org/app/pull/1")
			opened := hub.only(t)
			require.Equal(t, []string{"org/app", "main", fork, run.Result.Branch},
				[]string{opened.Repository, opened.Base, opened.HeadRepository, opened.Head})
			require.Contains(t, opened.Body, "Checked tree")
		})
	}
}

func TestPromoteAfterAPullRequestHasEnded(t *testing.T) {
	w, hub := gitHubWorld(t)
	run := w.script(0, "touch good")
	id := string(run.ID)
	hub.locked(func() {
		hub.requests = []pullRequest{
			{Repository: "me/app", Base: "main", Head: "stranger:" + run.Result.Branch, state: "OPEN"},
		}
	})
	w.devtask(0, "promote", id).says("me/app/pull/2")
	hub.locked(func() { hub.requests[1].state = "CLOSED" })
	w.devtask(0, "promote", id).says("me/app/pull/3")

	hub.locked(func() { hub.requests[2].state = "MERGED" })
	w.sh("git push -q origin :" + run.Result.Branch)
	w.devtask(0, "promote", id).says("me/app/pull/3", "is merged")
	require.Equal(t, "main", w.branchesOf("me/app"))
}

func TestPromoteOnOtherHosts(t *testing.T) {
	w, hub := gitHubWorld(t)
	run := w.script(0, "touch good")
	advice := "open a pull request from " + run.Result.Branch + " into main"
	w.sh("git remote set-url origin git@corp.invalid:me/app.git")
	w.devtask(0, "promote", string(run.ID)).says("Pushed", "corp.invalid is not", advice)
	w.sh("git remote set-url origin ../remote.git")
	w.devtask(0, "promote", string(run.ID)).says("Pushed", advice)
	hub.locked(func() { require.Zero(t, hub.calls, "gh sent its token to a host that is not GitHub") })

	w.sh("git remote set-url origin git@corp.invalid:me/app.git")
	w.setenv("GH_HOST=corp.invalid")
	w.devtask(0, "promote", string(run.ID)).says("pull/1")
	require.Equal(t, "corp.invalid", hub.only(t).host)
}

func TestAPullRequestFitsGitHubsLimits(t *testing.T) {
	w, hub := gitHubWorld(t)
	var config, script strings.Builder
	fmt.Fprintf(&config, "tasks: {t: {desc: %s, run: sh -e \"$SANDBOX/script\"}}\nverify:\n\trules:\n",
		strings.Repeat("é", 300))
	for i := range 70 {
		fmt.Fprintf(&config, "\t\t- {paths: [f%d], compile: none, startup: none, test: ': %s'}\n",
			i, strings.Repeat("x", 1200))
		fmt.Fprintf(&script, "touch f%d\n", i)
	}
	w.config(config.String())
	w.Write(w.Path("script"), script.String())
	w.devtask(0, "t")
	w.devtask(0, "promote")
	require.Regexp(t, "^feat: é+…$", hub.only(t).Title)
	require.Regexp(t, `(?s)Checked tree.*\|\n\nThe rest is left out`, hub.only(t).Body)
}

func TestHooksGetWhatPlainGitGivesThem(t *testing.T) {
	w := gatedWorld(t)
	run := w.script(0, "touch good")
	w.setenv("PATH=" + w.Env.Get("PATH") + ":node_modules/.bin")
	for _, hook := range []string{"pre-push", "post-merge"} {
		w.write(".git/hooks/"+hook, `#!/bin/sh
			env | grep -Ev '^(_|PWD|OLDPWD|SHLVL|GITHEAD_.*|GIT_REFLOG_ACTION)=' | sort > "$SANDBOX/`+hook+`"`)
	}
	w.upstream("touch one-more")
	w.sh("git pull -q --ff-only; git push -q origin HEAD:refs/heads/other")
	pushing, pulling := w.read(w.Path("pre-push")), w.read(w.Path("post-merge"))
	w.Sh(w.Dir, "rm pre-push post-merge")

	w.devtask(0, "promote", string(run.ID))
	require.Equal(t, pushing, w.read(w.Path("pre-push")))
	w.upstream("touch yet-more")
	w.editing("exec", "--no-worktree-isolation", "--sync", "pull", "true")
	require.Equal(t, pulling, w.read(w.Path("post-merge")))
}

func TestARefusingHookIsHeard(t *testing.T) {
	w := gatedWorld(t)
	w.script(0, "touch good")
	w.write(".git/hooks/pre-push", "#!/bin/sh\necho 'lint: 2 problems'; seq 5 >&2; echo 'run make fmt' >&2; exit 1\n")
	w.devtask(3, "promote").says("lint: 2 problems", "run make fmt", "devtask promote")
}

func TestAResultThatIsDiscardedDuringItsChecksIsNotPushed(t *testing.T) {
	w := newWorld(t, "verify: {fallback: {compile: none, test: hold checks, startup: none}}")
	id, before := string(w.script(0, "touch x", "--no-auto-commit").ID), w.remoteRefs()
	promote := w.start("promote", id).await("HOLDING")
	w.start("discard", id).exits(0)
	w.release()
	promote.finishes(4).says("was discarded")
	require.Equal(t, before, w.remoteRefs())
}

func TestDuringAPushAResultIsKeptAndCanBeMarked(t *testing.T) {
	w := gatedWorld(t)
	id := string(w.script(0, "touch x").ID)
	w.write(".git/hooks/pre-push", fmt.Sprintf(
		"#!/bin/sh\ndevtask discard %s 2> \"$SANDBOX/said\"; devtask apply --yes %s\n", id, id))
	w.editing("promote", id)
	require.Contains(t, w.read(w.Path("said")), "another devtask is pushing")
	result := w.run(0, "show", id).Result
	require.False(t, result.Discarded)
	require.True(t, result.Applied)
	require.NotEmpty(t, result.Pushed)
}

func TestPromote(t *testing.T) {
	w := gatedWorld(t)
	run := w.script(0, "touch good")
	w.sh("git config push.followTags true; git tag -am private v0")
	w.devtask(0, "verify", string(run.ID))

	w.Write(w.Path("logged-out"), "")
	w.devtask(3, "promote").says("is pushed", "gh auth login", "devtask promote")
	pushed := w.remoteRefs()
	require.Contains(t, pushed, fmt.Sprintf("%s commit\trefs/heads/%s", run.Result.Commit, run.Result.Branch))
	require.Equal(t, 2, strings.Count(pushed, "refs/"))
	w.Sh(w.Dir, "rm logged-out")
	for range 2 {
		w.devtask(0, "promote", string(run.ID)).says("https://example.com/pull/1")
	}
	require.Equal(t, pushed, w.remoteRefs())
	require.Equal(t, "x\n", w.read(w.Path("checks")), "this tree had passed this plan")
	require.Regexp(t, "(?s)Checked tree: `"+string(run.Result.Tree)+".*`startup` . pass", w.read(w.Path("body")))

	w.config(strings.Replace(policy, "test ! -e breaks-compile", "false", 1))
	w.devtask(4, "promote", string(run.ID)).says("did not pass")

	needs(t, "gh")
	w.setenv(offlineGH...)
	for line := range strings.Lines(w.read(w.Path("gh-calls"))) {
		// The program is looked up outside the sandbox, so this is the real one.
		help, err := w.Command(w.Dir, "gh", "pr", strings.Fields(line)[1], "--help").Output()
		require.NoError(t, err)
		for _, flag := range append(regexp.MustCompile(`--[a-z-]+`).FindAllString(line, -1), "--repo") {
			require.Contains(t, string(help), flag+" ", "the real gh does not know this flag")
		}
	}
}

func TestPromoteWithoutGH(t *testing.T) {
	w := newWorld(t, policy)
	run := w.script(0, "touch good", "--no-auto-commit")
	w.sh(`for tool in git bash sh sleep git-upload-pack git-receive-pack; do ln -s "$(command -v $tool)" ../bin/; done`)
	c := w.prepare("promote")
	c.cmd.Env = w.Env.With("PATH=" + w.Path("bin"))
	c.start().finishes(0).says("Pushed", "open a pull request from feat/exec-"+string(run.ID)+" into main")
}

func TestPromoteRefuses(t *testing.T) {
	t.Parallel()
	for _, category := range []record.Category{record.CategoryCompile, record.CategoryTest, record.CategoryStartup} {
		t.Run("a failure in "+string(category), func(t *testing.T) {
			w := gatedWorld(t)
			w.refusesPromotion(w.script(0, "touch breaks-"+string(category)))
			require.Equal(t, category, w.run(0, "show").Category)
		})
	}
	for name, refuse := range map[string]func(*world){
		"a timeout": func(w *world) {
			w.refusesPromotion(w.script(0, "touch hangs"), "--timeout", "1s").says("timed out")
		},
		"an error": func(w *world) {
			w.refusesPromotion(w.script(0, "touch x"), "--worktree-dir", w.Path("gate/x")).
				says("cannot make a worktree")
		},
		"a failed run": func(w *world) { w.refusesPromotion(w.script(1, "touch x; false")).says("did not pass") },
		"uncommitted work": func(w *world) {
			w.refusesPromotion(w.script(0, "touch x", "--from", "work")).says("uncommitted work")
		},
		"no change": func(w *world) { w.refusesPromotion(w.script(0, "true")).says("changed nothing") },
		"a moved branch": func(w *world) {
			run := w.script(0, "touch x")
			w.sh("git branch -f " + run.Result.Branch + " HEAD")
			w.refusesPromotion(run).says("has moved")
		},
		"somebody's branch of that name": func(w *world) {
			run := w.script(0, "touch x")
			w.sh("git push -q origin HEAD:refs/heads/" + run.Result.Branch)
			w.refusesPromotion(run).says("exists and is at")
		},
		"a conflict with the target": func(w *world) {
			run := w.script(0, "echo task > b.txt")
			w.upstream("echo theirs > b.txt")
			w.refusesPromotion(run).says("conflicts with it in: b.txt")
		},
		"what only fails merged": func(w *world) {
			run := w.script(0, "touch one")
			w.devtask(0, "verify", string(run.ID))
			w.upstream("touch other")
			w.refusesPromotion(run).says("merged with origin/main")
		},
	} {
		t.Run(name, func(t *testing.T) { refuse(gatedWorld(t)) })
	}
}

func TestPromoteOnAMovedTarget(t *testing.T) {
	w := gatedWorld(t)
	run := w.script(0, "touch one")
	target := w.upstream("touch harmless")
	w.Sh(w.Dir, "mv remote.git away")
	w.devtask(3, "promote").says("the fetch failed")
	w.Sh(w.Dir, "mv away remote.git")
	w.devtask(0, "promote")
	require.Contains(t, w.remoteRefs(), string(run.Result.Commit))
	tree := w.sh("git merge-tree --write-tree origin/main " + run.Result.Branch)
	require.Contains(t, w.read(w.Path("body")),
		fmt.Sprintf("at `%s`\n- Checked tree: `%s` (the commit merged", target, tree))
}

// refusesPromotion requires exit 4 and an untouched remote.
func (w *world) refusesPromotion(run record.Run, flags ...string) *call {
	w.t.Helper()
	before := w.remoteRefs()
	c := w.devtask(4, append([]string{"promote", string(run.ID)}, flags...)...)
	require.Equal(w.t, before, w.remoteRefs())
	require.NoFileExists(w.t, w.Path("gh-calls"))
	return c
}
