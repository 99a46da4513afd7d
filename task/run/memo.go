package run

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
	"devtask/worktree/deps"
)

const branchVariable = "DEVTASK_BRANCH"

// memoKey is what a pass is remembered under. The zero key remembers nothing.
type memoKey struct {
	digest string
	// afterBuild takes the digest's place if the run writes to a build directory of its mirror.
	afterBuild string
	// provided is the part that stands for files of the user's checkout.
	provided string
	// sources is nil if the whole tree is in the key.
	sources *sources
	// branch is the user's. It only counts if readsBranch says so, which takes a search of the tree.
	branch      string
	readsBranch func() bool
}

func (r run) memoKey(ctx context.Context, b base) memoKey {
	if !r.plan.Memo.Remember {
		return memoKey{}
	}
	b.startCounting() // a hit ends the run before any checkout
	if slices.ContainsFunc(r.plan.Stages(), func(s config.Stage) bool { return s.Interactive }) {
		r.feed.notice("This pass is not remembered, since an interactive stage depends on its input.")
		return memoKey{}
	}
	key, err := r.computeKey(ctx, b)
	if err != nil {
		return r.noKey(ctx, err)
	}
	return key
}

func (r run) noKey(ctx context.Context, why error) memoKey {
	if ctx.Err() == nil {
		r.feed.warn("This pass cannot be remembered: %v.", why)
	}
	return memoKey{}
}

func (r run) computeKey(ctx context.Context, b base) (_ memoKey, err error) {
	tree := r.plan.Base.FixedTree
	if tree == "" {
		if tree, err = b.repo.TreeOf(ctx, b.commit); err != nil {
			return memoKey{}, err
		}
	}
	code := string(tree)
	var part *sources
	if len(r.plan.Memo.Sources) > 0 {
		if part, err = r.checkedSources(ctx, b, tree); err != nil {
			return memoKey{}, err
		}
		code = part.digest
	}
	provided, err := r.providedDigest(ctx, b.repo)
	if err != nil {
		return memoKey{}, err
	}
	stages := r.plan.Stages()
	for _, setup := range r.plan.Setups() {
		stages = append(stages, setup.Stage)
	}
	programs := namedPrograms(stages, r.env)
	parts := []string{r.plan.Digest(), code, provided, programsDigest(programs)}
	parts = append(parts, pathDigest(stages, r.env, r.plan.Place.IsRemote), r.above(b.repo).Settings())
	branch := r.usersBranch(ctx)
	if r.plan.Place.IsRemote { // the near end looks for the key alone
		parts = append(parts, branch)
	}
	for _, command := range r.plan.Memo.Key {
		output, commandErr := r.keyOutput(ctx, command)
		if commandErr != nil {
			return memoKey{}, commandErr
		}
		parts = append(parts, output)
	}
	readsBranch := sync.OnceValue(func() bool {
		commands, _ := json.Marshal(stages)
		isReader := func(program string) bool { return disk.Mentions(program, branchVariable) }
		return bytes.Contains(commands, []byte(branchVariable)) || b.repo.MayMention(ctx, tree, branchVariable) ||
			slices.ContainsFunc(programs, isReader)
	})
	return memoKey{
		digest: plan.Hash(parts), provided: provided, sources: part, branch: branch, readsBranch: readsBranch,
	}, nil
}

// checkedSources leaves the check to inMirror where there are ignored files still to come.
func (r run) checkedSources(ctx context.Context, b base, tree git.Tree) (*sources, error) {
	part, err := r.sourcesIn(ctx, b, tree)
	if err != nil || len(part.unmatched) == 0 || r.plan.Base.Mirror {
		return part, err
	}
	copied, err := r.copied(ctx, b.repo)
	if err != nil {
		return nil, err
	}
	copies, _ := scan.Below(ctx, b.repo.Root, copied) // what cannot be listed matches nothing
	return part, r.checkMatched(part, scan.Paths(copies))
}

// providedDigest covers what the stages would be given, as far as that is known without
// a tree. For the rest, see forgetUnlessCovered.
func (r run) providedDigest(ctx context.Context, repo *project.Repo) (string, error) {
	conditions, err := r.conditions(ctx, repo)
	digests := []string{plan.Hash(conditions)}
	for _, dependencies := range r.plan.Provided.Dependencies {
		installed, listErr := installedDigest(ctx, repo.Root, dependencies)
		digests = append(digests, installed)
		err = cmp.Or(err, listErr)
	}
	return plan.Hash(digests), err
}

// forgetUnlessCovered keeps a pass from being remembered if the key leaves out the folders
// that it copies from a project of the user's.
func (r run) forgetUnlessCovered(tree *worktree.Tree, p subproject, copied []string) {
	covers := func(d deps.Dependencies) bool {
		return d.InstallDir == p.InstallDir && (d.Dir == p.Dir || !d.Single && disk.Within(d.Dir, p.Dir))
	}
	if !r.plan.Memo.Remember || len(copied) == 0 || slices.ContainsFunc(r.plan.Provided.Dependencies, covers) {
		return
	}
	tree.HasUnhashedInputs = true
	r.feed.notice("This pass is not remembered, since it uses a copy of your %s, which may change unseen.", copied[0])
}

// keyOutput runs a key command in the config's folder: a hit has no worktree.
func (r run) keyOutput(ctx context.Context, command string) (string, error) {
	s := r.plan.Provided.Command(config.Stage{Name: "memo", Run: command})
	stdout, stderr := sha256.New(), sha256.New()
	env := r.env.With(s.Env...)
	result := r.proj.Procs.Run(ctx, proc.Spec{
		Argv: stage.Argv(s, nil, env), Dir: r.plan.Place.Project, Env: env, Stdout: stdout, Stderr: stderr,
		Timeout: time.Minute, Grace: r.plan.Limits.Grace, Hurry: r.hurry,
	})
	if result.Status != proc.Pass {
		return "", fmt.Errorf("the key command %s did not succeed", text.Quote(command))
	}
	return fmt.Sprintf("%x %x", stdout.Sum(nil), stderr.Sum(nil)), nil
}

// filing is the outcome under the key. A pass on files that it does not cover stands for nothing.
func (k memoKey) filing(o outcome, tree *worktree.Tree) outcome {
	if k.digest != "" && (o.status != record.Pass || !tree.HasUnhashedInputs && !tree.MayHaveReadAbove()) {
		o.memoKey, o.memoKeyAfterBuild, o.memoBranch = k.digest, k.afterBuild, k.branch
	}
	return o
}

// confirmKey drops the key if the user changed a file before it was copied.
func (r run) confirmKey(ctx context.Context, key memoKey, ready hydrated) memoKey {
	if key.digest == "" {
		return key
	}
	now, err := r.providedDigest(ctx, ready.repo)
	if err != nil || now != key.provided {
		return memoKey{}
	}
	return key
}
