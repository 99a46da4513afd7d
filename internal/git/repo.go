package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// Repo is one view of a repository: a git dir, a work tree and an index. It is
// a value, and the methods that change the view return a copy.
type Repo struct {
	// Root is the top of the work tree; a bare repository has none.
	Root   string
	GitDir string
	// Common is the git dir that all worktrees share.
	Common string
	// Here is the directory that the repository was opened from, in the letter case that
	// the disk has. It is empty outside the work tree.
	Here string

	client    *Client
	cwd       string
	index     string
	settings  []string
	env       []string
	hidesPins bool
}

// ErrNoRepository means that a directory is in no repository.
var ErrNoRepository = errors.New("not a git repository")

// Open finds the repository around dir. Head is empty before the first commit.
func (c *Client) Open(ctx context.Context, dir string) (repo Repo, head Commit, err error) {
	return Repo{client: c, cwd: dir}.discover(ctx)
}

// OpenInherited is Open for the directory that devtask was started in. When that
// is in no repository, $GIT_DIR and $GIT_WORK_TREE may still name one.
func (c *Client) OpenInherited(ctx context.Context, dir string) (Repo, Commit, error) {
	repo, head, err := c.Open(ctx, dir)
	gitDir := c.inherited.Get("GIT_DIR")
	tree := c.inherited.Get("GIT_WORK_TREE")
	if errors.Is(err, ErrNoRepository) && gitDir != "" && tree != "" {
		return Repo{client: c, cwd: dir, GitDir: gitDir, Root: tree}.discover(ctx)
	}
	return repo, head, err
}

func (r Repo) discover(ctx context.Context) (Repo, Commit, error) {
	out, err := r.run(ctx, call{args: []string{
		"rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel",
		"--is-inside-work-tree", "--show-prefix", "--verify", "-q", "HEAD",
	}})
	lines := append(splitLines(out), "", "")
	failure, failed := errors.AsType[*Error](err)
	switch {
	case err == nil || exitedWithOne(err):
		if len(lines) < 6 || lines[3] != "true" && lines[3] != "false" {
			return Repo{}, "", fmt.Errorf(
				"the path of the repository at %q holds a line break; rename the folder", r.cwd)
		}
		repo := Repo{client: r.client, GitDir: lines[0], Common: lines[1], Root: lines[2]}
		// The prefix may hold line breaks, but it is empty or ends in a slash.
		_, rest, _ := strings.Cut(out, "\n"+lines[3]+"\n")
		prefix, head := filepath.Split(rest)
		if lines[3] == "true" {
			repo.Here = filepath.Join(repo.Root, prefix)
		}
		return repo, Commit(strings.TrimSpace(head)), nil
	case failed && strings.Contains(failure.Stderr, "must be run in a work tree") && len(lines) == 4:
		bare := Repo{client: r.client, GitDir: lines[0], Common: lines[1]}
		head, _, headErr := bare.Resolve(ctx, "HEAD")
		return bare, head, headErr
	case failed && strings.Contains(failure.Stderr, "not a git repository (or any"):
		return Repo{}, "", ErrNoRepository
	default:
		return Repo{}, "", err
	}
}

// At is the view of a git dir that is already known.
func (c *Client) At(gitDir string) Repo { return Repo{client: c, GitDir: gitDir, Common: gitDir} }

// Client is the client that opened the repository.
func (r Repo) Client() *Client { return r.client }

// Home is the directory that holds devtask's own files for this repository.
func (r Repo) Home(parts ...string) string {
	return filepath.Join(append([]string{r.Common, "devtask"}, parts...)...)
}

// OnTree is the repository with another work tree and index.
func (r Repo) OnTree(root, index string) Repo {
	r.GitDir = r.Common
	r.Root = root
	r.index = index
	return r.With("core.bare=false")
}

// OnIndex is the repository with another index.
func (r Repo) OnIndex(index string) Repo {
	r.index = index
	return r
}

// OnAdmin is the repository with the HEAD and index of a linked worktree.
func (r Repo) OnAdmin(admin string) Repo {
	// The real work tree may be gone.
	r.GitDir = admin
	r.Root = admin
	r.index = ""
	return r
}

// Elsewhere is another repository, with the same settings.
func (r Repo) Elsewhere(gitDir string) Repo {
	return r.client.At(gitDir).OnAdmin(gitDir).With(r.settings...)
}

// With adds settings, each as key=value.
func (r Repo) With(settings ...string) Repo {
	r.settings = slices.Concat(r.settings, settings)
	return r
}

func (r Repo) withEnv(pairs ...string) Repo {
	r.env = slices.Concat(r.env, pairs)
	return r
}

// Durable makes git wait until the disk has the objects and refs it writes.
func (r Repo) Durable() Repo {
	return r.With("core.fsync=loose-object,reference", "core.fsyncMethod=batch")
}

// WritingObjectsTo keeps new objects in dir, for when the repository has no room.
func (r Repo) WritingObjectsTo(dir string) Repo {
	alternates := fmt.Sprintf("GIT_ALTERNATE_OBJECT_DIRECTORIES=%q", filepath.Join(r.Common, "objects"))
	return r.withEnv("GIT_OBJECT_DIRECTORY="+dir, alternates)
}

// Borrowing adds dir as an alternate object directory.
func (r Repo) Borrowing(dir string) Repo {
	return r.withEnv(fmt.Sprintf("GIT_ALTERNATE_OBJECT_DIRECTORIES=%q:%q", r.Objects(), dir))
}

// WithRootsIn reads the shallow roots, the commits whose parents are missing, from a file.
func (r Repo) WithRootsIn(file string) Repo { return r.withEnv("GIT_SHALLOW_FILE=" + file) }

// UserIndex is the path of the user's index. In a hook under `git commit -a`
// that is the temporary index which is about to be committed.
func (r Repo) UserIndex() string {
	if index := r.client.inherited.Get("GIT_INDEX_FILE"); index != "" {
		if !filepath.IsAbs(index) {
			index = filepath.Join(r.Root, index)
		}
		index = disk.Resolve(index)
		if filepath.Dir(index) == r.GitDir {
			return index
		}
	}
	return filepath.Join(r.GitDir, "index")
}

func (r Repo) dir() string { return cmp.Or(r.cwd, r.Root, r.GitDir, "/") }

func (r Repo) variables() []string {
	variables := slices.Clone(r.env)
	places := map[string]string{"GIT_DIR": r.GitDir, "GIT_WORK_TREE": r.Root, "GIT_INDEX_FILE": r.index}
	for name, value := range places {
		if value != "" {
			variables = append(variables, name+"="+value)
		}
	}
	return variables
}

// Init makes an empty repository whose ids are as long as that of a commit.
func (c *Client) Init(ctx context.Context, dir string, like Commit) (Repo, error) {
	const sha1Length = 40
	format := "sha1"
	if len(like) > sha1Length {
		format = "sha256"
	}
	err := Repo{client: c}.do(ctx, "init", "-q", "--template=", "--object-format="+format, dir)
	return c.At(filepath.Join(dir, ".git")), err
}
