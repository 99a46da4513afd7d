// Package memo skips a task that has already passed on the same inputs. The key digests the plan, the
// tree (or only memo.sources), the environment and the programs. The cache is the run history itself.
package memo

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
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
	"devtask/task/run/inputs"
	"devtask/task/run/runstate"
	"devtask/task/stage"
	"devtask/worktree"
	"devtask/worktree/checkout"
	"devtask/worktree/deps"
)

const branchVariable = "DEVTASK_BRANCH"

// Memo looks up and stores the result of one run.
type Memo struct {
	inputs.Inputs
	Feed *runstate.Feed
	Repo *project.Repo
	// Base is the commit that the run starts at.
	Base git.Commit
	// Hurry ends the grace period of a key command.
	Hurry <-chan struct{}
	// AskClient is set on a worker, which has no history. It reports whether the client has a pass for a key.
	AskClient func(key string) bool

	key memoKey
}

// memoKey is the cache key of a pass. With the zero key, nothing is found or stored.
type memoKey struct {
	digest string
	// afterBuild replaces digest if the run writes to a build directory of its mirror.
	afterBuild string
	// provided is the part of digest that covers files copied from the user's checkout.
	provided string
	// sources is nil if the whole tree is in the key.
	sources *sources
	// branch is the user's branch. It only matters if readsBranch reports true, which takes a search of the tree.
	branch      string
	readsBranch func() bool
}

// ComputeKey must come before any lookup. Without a key, nothing is found or stored.
func (m *Memo) ComputeKey(ctx context.Context) {
	if m.Plan.HasInteractiveStage() {
		m.Feed.Notice("This pass is not remembered, since an interactive stage depends on its input.")
		return
	}
	var err error
	if m.key, err = m.keyOfCommit(ctx); err != nil {
		m.warnNoKey(ctx, err)
	}
}

func (m *Memo) warnNoKey(ctx context.Context, why error) {
	if ctx.Err() == nil {
		m.Feed.Warn("This pass cannot be remembered: %v.", why)
	}
}

func (m *Memo) keyOfCommit(ctx context.Context) (_ memoKey, err error) {
	tree := m.Plan.Base.FixedTree
	if tree == "" {
		if tree, err = m.Repo.TreeOf(ctx, m.Base); err != nil {
			return memoKey{}, err
		}
	}
	code := string(tree)
	var part *sources
	if len(m.Plan.Memo.Sources) > 0 {
		if part, err = m.checkedSources(ctx, tree); err != nil {
			return memoKey{}, err
		}
		code = part.digest
	}
	provided, err := m.providedDigest(ctx)
	if err != nil {
		return memoKey{}, err
	}
	stages := m.Plan.Stages()
	for _, setup := range m.Plan.Setups() {
		stages = append(stages, setup.Stage)
	}
	programs := inputs.NamedPrograms(stages, m.Env)
	parts := []string{m.Plan.Digest(), code, provided, inputs.ProgramsDigest(programs)}
	parts = append(parts, inputs.PathDigest(stages, m.Env, m.Plan.Place.IsRemote), m.Above(m.Repo).Settings())
	branch := m.UserBranch(ctx)
	if m.Plan.Place.IsRemote { // the client compares only the digest
		parts = append(parts, branch)
	}
	for _, command := range m.Plan.Memo.Key {
		output, commandErr := m.keyOutput(ctx, command)
		if commandErr != nil {
			return memoKey{}, commandErr
		}
		parts = append(parts, output)
	}
	readsBranch := sync.OnceValue(func() bool {
		commands, _ := json.Marshal(stages)
		isReader := func(program string) bool { return disk.Mentions(program, branchVariable) }
		return bytes.Contains(commands, []byte(branchVariable)) || m.Repo.MayMention(ctx, tree, branchVariable) ||
			slices.ContainsFunc(programs, isReader)
	})
	return memoKey{
		digest: plan.Hash(parts), provided: provided, sources: part, branch: branch, readsBranch: readsBranch,
	}, nil
}

// checkedSources finds the sources and checks that every glob matches. For a mirror, whose ignored files may
// match too, keyOfMirror does that check.
func (m *Memo) checkedSources(ctx context.Context, tree git.Tree) (*sources, error) {
	part, err := m.sourcesIn(ctx, tree)
	if err != nil || len(part.unmatched) == 0 || m.Plan.Base.Mirror {
		return part, err
	}
	copied, err := m.CopiedPaths(ctx, m.Repo)
	if err != nil {
		return nil, err
	}
	copies, _ := scan.Below(ctx, m.Repo.Root, copied) // what cannot be listed matches nothing
	return part, m.checkMatched(part, scan.Paths(copies))
}

// providedDigest digests the files and variables that the stages get, as far as they are known without a
// worktree. For the rest, see Covers.
func (m *Memo) providedDigest(ctx context.Context) (string, error) {
	conditions, err := m.Conditions(ctx, m.Repo)
	digests := []string{plan.Hash(conditions)}
	for _, dependencies := range m.Plan.Provided.Dependencies {
		installed, listErr := installedDigest(ctx, m.Repo.Root, dependencies)
		digests = append(digests, installed)
		err = cmp.Or(err, listErr)
	}
	return plan.Hash(digests), err
}

// keyOutput digests the output of a memo.key command. It runs in the config's directory, because a hit has no worktree.
func (m *Memo) keyOutput(ctx context.Context, command string) (string, error) {
	s := m.Plan.Provided.Command(config.Stage{Name: "memo", Run: command})
	stdout, stderr := sha256.New(), sha256.New()
	env := m.Env.With(s.Env...)
	result := m.Project.Procs.Run(ctx, proc.Spec{
		Argv: stage.Argv(s, nil, env), Dir: m.Plan.Place.Project, Env: env, Stdout: stdout, Stderr: stderr,
		Timeout: time.Minute, Grace: m.Plan.Limits.Grace, Hurry: m.Hurry,
	})
	if result.Status != proc.Pass {
		return "", fmt.Errorf("the key command %s did not succeed", text.Quote(command))
	}
	return fmt.Sprintf("%x %x", stdout.Sum(nil), stderr.Sum(nil)), nil
}

// keyOfMirror extends the key with what a mirror has besides its commit.
func (m *Memo) keyOfMirror(ctx context.Context, tree *worktree.Tree, work *checkout.Work) memoKey {
	k, files := m.key, tree.Mirror()
	if k.digest == "" || tree.HasUnhashedInputs {
		return memoKey{}
	}
	hasSources := k.sources != nil
	if hasSources { // HEAD and the index are left out, since any commit changes them
		ignored, err := m.digestIgnoredSources(ctx, tree)
		if err != nil {
			m.warnNoKey(ctx, err)
			return memoKey{}
		}
		k.digest = plan.Hash([]string{k.digest, ignored})
	} else {
		ignored, err := files.Digest(ctx)
		if err != nil {
			return memoKey{}
		}
		k.digest = plan.Hash(
			[]string{k.digest, ignored, string(tree.Start()), string(work.Staged), plan.Hash(work.Index)})
	}
	// A hit restores no build directory, so a pass is only valid while those are as it left them.
	lastBuild, hasBuilt := files.LastBuild()
	if hasSources && !hasBuilt {
		lastBuild = 0
	}
	k.digest, k.afterBuild = plan.Hash([]any{k.digest, lastBuild}), plan.Hash([]any{k.digest, tree.Began})
	inTree := k.readsBranch
	// Any program can ask a mirror's git for the branch, unless the task says what it reads.
	k.readsBranch = sync.OnceValue(func() bool {
		return !hasSources || inTree() || files.Mentions(ctx, branchVariable)
	})
	return k
}

func (m *Memo) digestIgnoredSources(ctx context.Context, tree *worktree.Tree) (string, error) {
	files, err := m.ignoredSources(ctx, tree, m.key.sources)
	if err == nil {
		err = m.checkMatched(m.key.sources, files)
	}
	if err != nil {
		return "", err
	}
	return inputs.DigestCopies(ctx, tree.Dir, files)
}

// ConfirmKey drops the key if the user changed a file between ComputeKey and its copy into the worktree.
func (m *Memo) ConfirmKey(ctx context.Context) {
	if m.key.digest == "" {
		return
	}
	if now, err := m.providedDigest(ctx); err != nil || now != m.key.provided {
		m.key = memoKey{}
	}
}

// AddKey puts the key into an outcome, unless the task passed on files that the key does not cover.
func (m *Memo) AddKey(o runstate.Outcome, tree *worktree.Tree) runstate.Outcome {
	if k := m.key; k.digest != "" && (o.Status != record.Pass || !tree.HasUnhashedInputs && !tree.MayHaveReadAbove()) {
		o.MemoKey, o.MemoKeyAfterBuild, o.MemoBranch = k.digest, k.afterBuild, k.branch
	}
	return o
}

// Covers reports whether the key of a plan includes the user's installed dependencies of a project.
func Covers(p plan.Plan, copied deps.Dependencies) bool {
	return slices.ContainsFunc(p.Provided.Dependencies, func(d deps.Dependencies) bool {
		return d.InstallDir == copied.InstallDir && (d.Dir == copied.Dir || !d.Single && disk.Within(d.Dir, copied.Dir))
	})
}

// installedDigest digests the user's installed dependencies by their stat data, since they are too many to read.
func installedDigest(ctx context.Context, root string, d deps.Dependencies) (string, error) {
	dir := d.Dir
	if d.Single {
		dir = path.Join(dir, d.InstallDir)
	}
	top := []scan.Entry{{Path: dir, Now: scan.Lstat(filepath.Join(root, dir))}}
	files, err := scan.List(ctx, root, top, func(e scan.Entry) bool { return filepath.Base(e.Path) != ".git" })
	files = slices.DeleteFunc(files, func(e scan.Entry) bool { return !strings.Contains(e.Path, d.InstallDir+"/") })
	return plan.Hash(files), err
}
