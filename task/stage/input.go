package stage

import (
	"time"

	"devtask/internal/proc"
)

// The pause around a line's Enter is at least a step, and ends once the stage has read all that it was sent.
const enterStep, longestEnterPause = 20 * time.Millisecond, 500 * time.Millisecond

// typedInput is what has yet to be written to a stage's terminal.
type typedInput struct {
	data []byte
	// enters are the indexes of the Enter keys that came in one piece with their lines.
	enters []int
}

func (in *typedInput) add(data []byte, isLine bool) {
	in.data = append(in.data, data...)
	if isLine {
		in.enters = append(in.enters, len(in.data)-1)
	}
}

// send gives a program in raw mode each line's Enter by itself, since many take one read for one key or a paste.
// Errors are ignored: a stage that has ended reads no more.
func (in *typedInput) send(keys *proc.Keys, closed <-chan struct{}) {
	sent := 0
	for _, enter := range in.enters {
		if !keys.IsRaw() {
			break
		}
		for _, end := range []int{enter, enter + 1} {
			_, _ = keys.Write(in.data[sent:end])
			sent = end
			if !awaitRead(keys, closed) {
				return
			}
		}
	}
	_, _ = keys.Write(in.data[sent:])
}

// awaitRead reports false if the stage has ended.
func awaitRead(keys *proc.Keys, closed <-chan struct{}) bool {
	for started := time.Now(); ; {
		select {
		case <-closed:
			return false
		case <-time.After(enterStep):
		}
		if !keys.HasUnread() || time.Since(started) > longestEnterPause {
			return true
		}
	}
}
