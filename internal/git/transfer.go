package git

import (
	"context"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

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

// Present returns those of some objects that the repository has.
func (r Repo) Present(ctx context.Context, objects []string) ([]string, error) {
	lines, err := r.withEnv("GIT_NO_LAZY_FETCH=1").lookUp(ctx, objects)
	return slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, " ") }), err
}

// PackSpec says which objects go into a pack: all that Wanted reach, and Had do not.
type PackSpec struct {
	Wanted, Had []string
	// Roots are commits whose parents stay behind.
	Roots []Commit
}

// Pack writes a pack that only a repository with Had can take.
func (r Repo) Pack(ctx context.Context, w io.Writer, s PackSpec) error {
	var input strings.Builder
	for _, root := range s.Roots {
		input.WriteString("--shallow " + string(root) + "\n")
	}
	for _, object := range s.Wanted {
		input.WriteString(object + "\n")
	}
	for _, object := range s.Had {
		input.WriteString("^" + object + "\n")
	}
	_, err := r.run(ctx, call{
		args:  []string{"pack-objects", "-q", "--revs", "--thin", "--delta-base-offset", "--stdout"},
		input: []byte(input.String()), sink: w,
	})
	return err
}

// Unpack takes in a pack. With check it refuses a malformed object, such as a tree with a
// .git in it, and one that leads to an object which is not there.
func (r Repo) Unpack(ctx context.Context, pack *os.File, check bool) error {
	var header [12]byte
	if _, err := pack.ReadAt(header[:], 0); err != nil {
		return err
	}
	// As in a fetch, a few objects get a file each, so that packs do not pile up.
	const few = 100
	args := []string{"unpack-objects", "-q"}
	switch count := binary.BigEndian.Uint32(header[8:]); {
	case count == 0:
		return nil
	case count >= few:
		args = []string{"index-pack", "--stdin", "--fix-thin"}
	}
	if check {
		args = append(args, "--strict")
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := r.run(ctx, call{args: args, stdin: pack})
	return err
}

// Roots are the commits whose parents a shallow clone lacks.
func (r Repo) Roots() []Commit {
	listed, _ := os.ReadFile(filepath.Join(r.Common, "shallow")) // a whole clone has none
	return parseCommits(string(listed))
}

// MoveRefs sets refs at once, and deletes those that have no commit.
func (r Repo) MoveRefs(ctx context.Context, refs []RefInfo) error {
	var records []string
	for _, ref := range refs {
		if ref.Commit == "" {
			records = append(records, "delete "+string(ref.Name), "")
		} else {
			records = append(records, "update "+string(ref.Name), string(ref.Commit), "")
		}
	}
	patient := r.With("core.packedRefsTimeout=10000", "core.filesRefLockTimeout=10000")
	_, err := patient.feed(ctx, records, "update-ref", "--no-deref", "-z", "--stdin")
	return err
}

// CollectGarbage does so if git thinks it due. It is only for repositories that devtask made.
func (r Repo) CollectGarbage(ctx context.Context) error {
	return r.With("gc.auto=6700", "gc.autoDetach=false").do(ctx, "gc", "--auto", "-q")
}

// PruneNow deletes every object that no ref keeps. It is only for repositories that devtask made, while
// nobody writes to them.
func (r Repo) PruneNow(ctx context.Context) error { return r.do(ctx, "gc", "--prune=now", "-q") }

// FiltersAndSubmodules finds what a checkout of some commits needs beyond their objects: the filters that
// their attributes name, and whether any declares a submodule.
func (r Repo) FiltersAndSubmodules(ctx context.Context, commits []Commit) (filters []string, withSubmodules []Commit, err error) {
	args := []string{
		"grep", "-z", "-I", "--no-color", "--no-line-number", "--no-column", "--full-name",
		"-E", "-e", `filter=|^[[:space:]]*\[submodule`,
	}
	args = append(args, asLines(commits)...)
	out, err := r.line(ctx, append(args, "--", ":(top).gitmodules", ":(top,glob)**/.gitattributes")...)
	if saidNo(err) {
		return nil, nil, nil
	}
	for _, line := range splitLines(out) {
		where, content, _ := strings.Cut(line, "\x00")
		if commit, isModules := strings.CutSuffix(where, ":.gitmodules"); isModules {
			withSubmodules = append(withSubmodules, Commit(commit))
		} else if !strings.HasPrefix(strings.TrimSpace(content), "#") {
			for word := range strings.FieldsSeq(content) {
				if name, isFilter := strings.CutPrefix(word, "filter="); isFilter {
					filters = append(filters, name)
				}
			}
		}
	}
	return filters, withSubmodules, err
}

// Commits finds the commit that each of some objects is, or is a tag of. It leaves out the others.
func (r Repo) Commits(ctx context.Context, objects []string) (map[string]Commit, error) {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object + "^{commit}"
	}
	answers, err := r.withEnv("GIT_NO_LAZY_FETCH=1").lookUp(ctx, names)
	commits := map[string]Commit{}
	for i, answer := range answers[:min(len(answers), len(objects))] {
		if Commit(answer).IsID() {
			commits[objects[i]] = Commit(answer)
		}
	}
	return commits, err
}

// PackFile writes a shipment to a file.
func (r Repo) PackFile(ctx context.Context, file string, s PackSpec) error {
	return disk.WriteDurably(file, func(w io.Writer) error { return r.Pack(ctx, w, s) })
}

// UnpackFile takes in the pack in a file.
func (r Repo) UnpackFile(ctx context.Context, file string) error {
	pack, err := os.Open(file)
	if err != nil {
		return err
	}
	defer pack.Close()
	return r.Unpack(ctx, pack, false)
}
