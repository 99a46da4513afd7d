package ui

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"devtask/internal/git"
	"devtask/task"
	"devtask/ui/logview"
	"devtask/ui/plain"
)

// diffShown bounds the diff that is read for the screen.
const diffShown = 512 << 10

// changes are a result's files and diff.
type changes struct {
	files []task.ChangedFile
	diff  *logview.View
	// starts holds the line at which each file's diff begins.
	starts map[string]int
	err    error
}

// cappedBuffer keeps the start of a diff, and cancels its source once it has enough.
type cappedBuffer struct {
	bytes.Buffer
	enough context.CancelFunc
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	b.Buffer.Write(data[:min(len(data), diffShown-b.Len())])
	if b.Len() == diffShown {
		b.enough()
	}
	return len(data), nil
}

func (s *resultScreen) load() changes {
	c := changes{diff: logview.NewView(s.Theme.Colour), starts: map[string]int{}}
	c.files, c.err = s.Engine.Files(s.ctx, s.id)
	if len(c.files) == 0 {
		return c
	}
	ctx, enough := context.WithCancel(s.ctx)
	defer enough()
	patch := &cappedBuffer{enough: enough}
	if _, err := s.Engine.Diff(ctx, s.id, patch, git.Readable); err != nil && ctx.Err() == nil {
		c.err = err
	}
	cut := ctx.Err() != nil
	for line := range strings.Lines(patch.String()) {
		_, at := c.diff.Span()
		if at >= logview.MaxLines/2 {
			cut = true
			break
		}
		if i := strings.LastIndex(line, " b/"); strings.HasPrefix(line, "diff --git ") && i >= 0 {
			c.starts[strings.TrimSuffix(line[i+len(" b/"):], "\n")] = at
		}
		_, _ = fmt.Fprintln(c.diff, plain.DiffLine(s.Theme, strings.TrimSuffix(line, "\n")))
	}
	if cut {
		hint := "The rest is left out here. To read all of it: devtask diff " + string(s.id)
		_, _ = fmt.Fprintln(c.diff, s.Theme.Warn(hint))
	}
	return c
}
