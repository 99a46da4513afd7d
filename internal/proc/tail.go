package proc

import (
	"sync"

	"devtask/internal/text"
)

// Tail is a writer that keeps the last bytes written to it.
type Tail struct {
	mu    sync.Mutex
	limit int
	data  []byte
	total int64
}

// NewTail returns a tail of at most limit bytes.
func NewTail(limit int) *Tail { return &Tail{limit: limit} }

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total += int64(len(data))
	if len(t.data) > 3*t.limit {
		t.data = append(t.data[:0], t.data[len(t.data)-t.limit:]...)
	}
	t.data = append(t.data, data[max(0, len(data)-t.limit):]...)
	return len(data), nil
}

// String leaves out what remains of a character that the limit has cut.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.data[max(0, len(t.data)-t.limit):]
	if t.total > int64(t.limit) {
		kept = kept[text.Remnant(kept):]
	}
	return string(kept)
}

// Truncated reports whether anything was dropped.
func (t *Tail) Truncated() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total > int64(t.limit)
}
