package mirror

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"devtask/internal/text"
)

// report is what the user hears of a copy: its progress, and what it leaves out.
type report struct {
	progress    io.Writer
	total, done atomic.Int64

	mu       sync.Mutex
	problems []string
	// programs are those outside build folders that hold the checkout's path.
	programs []string
	// unread is the first file that could not be read.
	unread error
	shown  time.Time
}

// advance counts a file, and now and then says how far the copy is.
func (r *report) advance() {
	const every, pause = 64, 300 * time.Millisecond
	done := r.done.Add(1)
	if r.progress == nil || done%every != 0 && r.total.Load() > every*every {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.shown) > pause {
		r.shown = time.Now()
		total := max(done, r.total.Load())
		_, _ = fmt.Fprintf(r.progress, "Mirroring ignored files: %d%% (%d/%d)\n", 100*done/total, done, total)
	}
}

func (r *report) leftOut(program string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.programs = append(r.programs, program)
}

func (r *report) unreadable(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unread == nil {
		r.unread = err
	}
}

func (r *report) warnings() []string {
	slices.Sort(r.problems)
	if len(r.programs) > 0 {
		slices.Sort(r.programs)
		r.problems = append(r.problems, fmt.Sprintf("The mirror leaves out %s, for your build to make again: "+
			"the path of your checkout is compiled in.", text.List(r.programs)))
	}
	if r.unread == nil {
		return r.problems
	}
	return append(r.problems, fmt.Sprintf("The mirror lacks what cannot be read (%v). "+
		"To leave that out quietly, list it under workspace.exclude.", r.unread))
}

func (r *report) tooLarge(entry string, size, limit int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.problems = append(r.problems, fmt.Sprintf(
		"The mirror lacks %s: it would take %s of copying, and mirror_limit is %s. "+
			"Raise that, or list it under workspace.exclude.", text.Quote(entry), text.Bytes(size), text.Bytes(limit)))
}
