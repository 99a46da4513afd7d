package stage

import (
	"sync"

	"devtask/internal/proc"
	"devtask/internal/text"
)

// recorder puts one stream into its tail and the stage's log. It passes on whole
// characters, so that the other stream never lands in the middle of one.
type recorder struct {
	mu     sync.Mutex
	joiner text.Joiner
	log    *log
	tail   *proc.Tail
}

func newRecorder(l *log) *recorder { return &recorder{log: l, tail: proc.NewTail(tailKept)} }

func (r *recorder) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record(r.joiner.Next(data))
	return len(data), nil
}

func (r *recorder) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record(r.joiner.Rest())
}

func (r *recorder) record(data []byte) {
	_, _ = r.log.Write(data)
	_, _ = r.tail.Write(data)
}
