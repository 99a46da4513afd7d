package task

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/record"
)

const ghTimeout = 2 * time.Minute

// openPullRequest finds the branch's pull request, or opens one through gh.
func (e *Engine) openPullRequest(ctx context.Context, r result, evidence record.Run, gitConfig git.Config, done *Promoted) error {
	env := git.Scrub(e.options.Env).With("GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1")
	dir := cmp.Or(r.site.repo.Root, r.site.repo.GitDir)
	if _, err := env.Find("gh", "/"); err != nil {
		done.Next = fmt.Sprintf("gh is not installed, so open a pull request from %s into %s yourself. For the evidence: devtask show %s", done.Branch, done.Target, evidence.ID)
		return nil //nolint:nilerr // the push is done, and gh is optional
	}
	// With several remotes gh would choose one of its own.
	var repo []string
	if match := regexp.MustCompile(`^(?:\w+://)?(?:[^@/]+@)?([\w-]+(?:\.[\w-]+)+)(?::\d+/|[:/])([^/]+/[^/]+?)(?:\.git)?/?$`).FindStringSubmatch(gitConfig["remote."+done.Remote+".url"]); match != nil {
		repo = []string{"--repo", match[1] + "/" + match[2]}
	}
	gh := func(input string, args ...string) (string, error) {
		var stdout bytes.Buffer
		stderr := proc.NewTail(4 << 10)
		result := e.options.Procs.Run(ctx, proc.Spec{
			Argv: slices.Concat([]string{"gh", "pr"}, args, repo), Dir: dir, Env: env,
			Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: stderr, Timeout: ghTimeout, Grace: time.Second,
		})
		if result.Status != proc.Pass {
			return "", fmt.Errorf("%s is pushed, but gh could not open the pull request: %s. Mend that, then: devtask promote %s",
				done.Branch, cmp.Or(text.FirstLine(stderr.String()), fmt.Sprintf("gh pr %s ended with %d", args[0], result.ExitCode)), r.ID)
		}
		words := append([]string{""}, strings.Fields(stdout.String())...)
		return words[len(words)-1], nil
	}
	var err error
	done.PullRequest, err = gh("", "list", "--head", done.Branch, "--state", "all", "--limit", "1", "--json", "url", "--jq", ".[].url")
	if err == nil && done.PullRequest == "" {
		title := "feat: " + text.Safe(text.FirstLine(cmp.Or(r.Desc, r.Task)))
		done.PullRequest, err = gh(describeEvidence(r, evidence), "create", "--base", done.Target, "--head", done.Branch, "--title", title, "--body-file", "-")
	}
	return err
}

// describeEvidence is the body of a pull request. It holds no output of any
// stage, since that may hold secrets.
func describeEvidence(r result, evidence record.Run) string {
	code := func(s string) string {
		return "`" + strings.NewReplacer("`", "'", "|", `\|`).Replace(text.Safe(s)) + "`"
	}
	v := evidence.Verification
	var b strings.Builder
	fmt.Fprintf(&b, "The task %s made this change in devtask run `%s`, and run `%s` verified it.\n\n", code(r.Task), r.ID, evidence.ID)
	fmt.Fprintf(&b, "- Commit: `%s`\n- Target: %s at `%s`\n- Checked tree: `%s`", r.commit, code(v.Target), v.TargetCommit, v.Tree)
	if v.Merged {
		b.WriteString(" (the commit merged with the target)")
	}
	fmt.Fprintf(&b, "\n- Plan: `%.16s`\n- Jailed: %t\n\n| Check | Result | Command | Why |\n|---|---|---|---|\n", v.Plan, evidence.Call.Jailed)
	for _, check := range v.Checks {
		if check.Waived {
			fmt.Fprintf(&b, "| %s | **waived** in the config | | %s |\n", code(check.Name), code(check.Reason))
		}
		for _, s := range evidence.Stages {
			if check.Covers(s.Name) {
				fmt.Fprintf(&b, "| %s | %s in %s | %s | %s |\n", code(s.Name), s.Status, text.Duration(s.Duration.Duration()), code(s.Command), code(check.Reason))
			}
		}
	}
	return b.String()
}
