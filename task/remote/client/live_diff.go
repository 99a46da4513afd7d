package client

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"devtask/task/remote"
)

// maxPendingDiffs bounds the requests that wait for a worker that does not answer.
const maxPendingDiffs = 64

// DiffFunc asks a worker what its run has changed so far, and returns the answer with a pack of the new
// objects. The caller closes the pack. The error is ErrEnded if the task has ended.
type DiffFunc func(context.Context) (remote.LiveDiff, io.ReadCloser, error)

// ErrEnded means that a task is over, so that its diff is that of its saved result.
var ErrEnded = errors.New("the task has ended")

// diffQueue has the live diffs that were asked for. The worker answers them one at a time, so each
// report is for the oldest.
type diffQueue struct {
	mu      sync.Mutex
	pending []pendingDiff
}

type pendingDiff struct {
	// pack is a file, so that a slow reader does not hold up the run's output.
	pack   io.Writer
	answer chan remote.LiveDiff
}

func (q *diffQueue) add(pack io.Writer) (<-chan remote.LiveDiff, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.pending) == maxPendingDiffs {
		return nil, errors.New("it has not answered the earlier requests")
	}
	answer := make(chan remote.LiveDiff, 1)
	q.pending = append(q.pending, pendingDiff{pack, answer})
	return answer, nil
}

// receive takes a part of a pack or, with no data, the answer that ends it.
func (q *diffQueue) receive(answer remote.LiveDiff, data []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case len(q.pending) == 0:
	case len(data) > 0:
		_, _ = q.pending[0].pack.Write(data) // git rejects a pack that lacks a part
	default:
		q.pending[0].answer <- answer
		q.pending = q.pending[1:]
	}
}

// liveDiff is a DiffFunc.
func (s *session) liveDiff(ctx context.Context) (remote.LiveDiff, io.ReadCloser, error) {
	if s.open.Err() != nil {
		return remote.LiveDiff{}, nil, ErrEnded
	}
	pack, err := os.CreateTemp(s.Feed.Dir(), ".tmp-diff-")
	if err != nil {
		return remote.LiveDiff{}, nil, err
	}
	_ = os.Remove(pack.Name())
	answered, err := s.diffs.add(pack)
	if err == nil {
		go func() { _ = s.channel.Send(remote.Request{LiveDiff: true}) }() // Receive reports a lost connection
		select {
		case answer := <-answered:
			if _, err = pack.Seek(0, io.SeekStart); err == nil {
				return answer, pack, nil
			}
		case <-s.open.Done():
			err = ErrEnded
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	_ = pack.Close()
	return remote.LiveDiff{}, nil, err
}
