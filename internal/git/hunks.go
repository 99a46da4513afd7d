package git

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// These bound the text that ReadHunks keeps, of one file and of all.
	maxPatchOfFile = 1 << 20
	maxPatch       = 16 << 20
)

// FilePatch is the change of one file, which may have been renamed.
type FilePatch struct {
	Change
	// From is the former path of a renamed file.
	From           string
	Added, Removed int
	Binary         bool
	Hunks          []Hunk
	// Cut is set when Hunks lacks some of the change.
	Cut bool
}

// Hunk is one part of a unified diff.
type Hunk struct {
	Header string
	Lines  []string
}

// Paths are the file's path, and its former one if it has one.
func (p FilePatch) Paths() []string {
	if p.From != "" {
		return []string{p.From, p.Path}
	}
	return []string{p.Path}
}

// Divisible reports whether some of its hunks make sense without the others.
func (p FilePatch) Divisible() bool {
	return p.From == "" && p.Old.IsRegular() && p.New.IsRegular() && !p.Cut && len(p.Hunks) > 0
}

func patchArgs(from, to Tree, format ...string) []string {
	fixed := []string{
		"diff-tree", "-r", "-M", "-O/dev/null", "--no-ext-diff", "--no-textconv", "--no-color",
		"--ignore-submodules=none", "--submodule=short",
	}
	return slices.Concat(fixed, format, []string{string(from), string(to), "--"})
}

// FilePatches lists the files that differ, with renames and counts, and without hunks.
func (r Repo) FilePatches(ctx context.Context, from, to Tree) ([]FilePatch, error) {
	out, err := r.line(ctx, patchArgs(from, to, "--raw", "--numstat", "-z")...)
	if err != nil {
		return nil, err
	}
	fields := splitNul(out)
	next := func() (field string) {
		if len(fields) > 0 {
			field, fields = fields[0], fields[1:]
		}
		return field
	}
	var patches []FilePatch
	for len(fields) > 0 && strings.HasPrefix(fields[0], ":") {
		meta := strings.Fields(next()[1:])
		if len(meta) != 5 {
			return nil, fmt.Errorf("git diff-tree printed %q", meta)
		}
		p := FilePatch{Change: Change{Old: Mode(meta[0]), New: Mode(meta[1]), Was: meta[2], Object: meta[3]}}
		if meta[4][0] == 'R' {
			p.From = next()
		}
		p.Path = next()
		patches = append(patches, p)
	}
	for i := range patches {
		p := &patches[i]
		added, rest, _ := strings.Cut(next(), "\t")
		removed, _, _ := strings.Cut(rest, "\t")
		p.Binary = added == "-"
		p.Added, _ = strconv.Atoi(added)
		p.Removed, _ = strconv.Atoi(removed)
		if p.From != "" {
			next()
			next()
		}
	}
	return patches, nil
}

// ReadHunks fills in the hunks of what FilePatches returned for the same trees.
func (r Repo) ReadHunks(ctx context.Context, from, to Tree, patches []FilePatch) error {
	reader := &hunkReader{patches: patches, at: -1}
	args := patchArgs(from, to, "-U3", "--inter-hunk-context=0")
	_, err := r.With("diff.suppressBlankEmpty=false").run(ctx, call{args: args, sink: reader})
	if err == nil && reader.at != len(patches)-1 {
		err = fmt.Errorf("git diff-tree printed %d files of %d", reader.at+1, len(patches))
	}
	return err
}

// hunkReader takes a patch apart as it is written, and holds no more than it keeps.
type hunkReader struct {
	patches []FilePatch
	at      int
	line    []byte
	// heading starts the present file. A file that changes its type has it twice.
	heading       string
	inHunk        bool
	ofFile, total int
}

func (h *hunkReader) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		piece, ends := bytes.CutSuffix(piece, []byte("\n"))
		h.line = append(h.line, piece[:min(len(piece), maxPatchOfFile+1-len(h.line))]...)
		if ends {
			h.addLine(string(h.line))
			h.line = h.line[:0]
		}
	}
	return len(data), nil
}

func (h *hunkReader) addLine(line string) {
	if strings.HasPrefix(line, "diff --git ") {
		if line != h.heading {
			h.at++
			h.ofFile = 0
		}
		h.heading, h.inHunk = line, false
		return
	}
	starts := strings.HasPrefix(line, "@@ ")
	h.inHunk = h.inHunk || starts
	if !h.inHunk || h.at < 0 || h.at >= len(h.patches) {
		return
	}
	const overhead = 16 // of a string, so that empty lines count too
	p, size := &h.patches[h.at], len(line)+overhead
	if p.Cut || h.ofFile+size > maxPatchOfFile || h.total+size > maxPatch {
		p.Cut = true
		return
	}
	h.ofFile += size
	h.total += size
	if starts {
		p.Hunks = append(p.Hunks, Hunk{Header: line})
		return
	}
	last := &p.Hunks[len(p.Hunks)-1]
	last.Lines = append(last.Lines, line)
}

// WithHunks stores the old file with only some hunks of a divisible patch, in rising order.
func (r Repo) WithHunks(ctx context.Context, p FilePatch, chosen []int) (object string, err error) {
	var sides [2][]string
	for i, id := range []string{p.Was, p.Object} {
		content, readErr := r.readBlob(ctx, id)
		if readErr != nil {
			return "", readErr
		}
		sides[i] = slices.Collect(strings.Lines(content))
	}
	header := regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)
	var lines []string
	done := 0
	for _, i := range chosen {
		m := header.FindStringSubmatch(p.Hunks[i].Header)
		if m == nil {
			return "", fmt.Errorf("git diff-tree printed %q", p.Hunks[i].Header)
		}
		oldStart, oldEnd := span(m[1], m[2])
		newStart, newEnd := span(m[3], m[4])
		lines = append(lines, sides[0][done:oldStart]...)
		lines = append(lines, sides[1][newStart:newEnd]...)
		done = oldEnd
	}
	return r.writeBlob(ctx, strings.Join(append(lines, sides[0][done:]...), ""))
}

// span turns a range of a hunk's header into indexes. An empty one names the line before it.
func span(first, count string) (start, end int) {
	start, _ = strconv.Atoi(first)
	n, err := strconv.Atoi(count)
	if err != nil {
		n = 1
	}
	if n > 0 {
		start--
	}
	return start, start + n
}

// PatchedPaths lists the Path of each of the FilePatches. It counts no lines, which would read every file.
func (r Repo) PatchedPaths(ctx context.Context, from, to Tree) ([]string, error) {
	out, err := r.line(ctx, patchArgs(from, to, "--name-only", "-z")...)
	return splitNul(out), err
}
