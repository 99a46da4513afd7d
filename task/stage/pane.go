package stage

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/emulator"
	"devtask/internal/proc"
	"devtask/task/record"
)

const (
	// A stage counts as waiting for input once it has been silent on an unfinished line or in raw mode for this
	// long. One that is not interactive, and is not seen to read, may only be slow, and gets longer.
	shortSilence = time.Second
	longSilence  = 10 * time.Second
	pollInterval = 200 * time.Millisecond
	// redrawTime is how long after a resize a waiting stage's output and work count as its redraw.
	redrawTime = time.Second
	// maxUnreadInput bounds the input that a stage has not read yet.
	maxUnreadInput = 1 << 20
	// After bulkOutput bytes, the terminal's output processing is turned off, since it is slow.
	bulkOutput = 4 << 20

	maxColumns, maxRows = 500, 200
)

// Screen is what a stage's terminal shows.
type Screen struct {
	emulator.Frame
	// Asking is set while the stage is known to want keys.
	Asking bool `json:"asking,omitempty"`
}

// Bounded clamps a screen from another machine to the largest size of a pane.
func (s *Screen) Bounded() *Screen {
	if s == nil {
		return nil
	}
	bounded := *s
	bounded.Rows = s.Rows[:min(len(s.Rows), maxRows)]
	bounded.Column, bounded.Row = max(0, min(s.Column, maxColumns)), max(0, min(s.Row, maxRows))
	return &bounded
}

// Keyboard sends input to a stage's terminal. Its methods never block.
type Keyboard interface {
	// Type reports false if the stage has too much unread.
	Type(data []byte, isPaste bool) bool
	Resize(columns, rows int)
}

// Panes shows the terminals of stages to the user, who can type in them.
type Panes interface {
	// Opened and Drawn must not block.
	Opened(run record.ID, stage string, keys Keyboard)
	// Drawn gets nil when the stage has ended.
	Drawn(run record.ID, stage string, screen *Screen)
}

// Pane is a stage's own terminal.
type Pane struct {
	emulator    *emulator.Emulator
	keys        atomic.Pointer[proc.Keys]
	interactive bool
	show        func(*Screen)
	typed       chan struct{}
	closed      chan struct{}
	watching    sync.WaitGroup
	// printed and isBare belong to the goroutine that copies the output.
	printed int
	isBare  bool

	mu           sync.Mutex
	screen       Screen
	input        typedInput
	lastActivity time.Time
	// rang is the time of the last bell or notification, until a key is typed.
	rang        time.Time
	interrupted bool
	isOver      bool
	// waits is the last verdict of isWaiting, until a key is typed. It stands until redrawEnd.
	waits     bool
	redrawEnd time.Time
}

func newPane(size proc.Size, interactive bool, show func(*Screen)) *Pane {
	p := &Pane{
		interactive: interactive, show: show, typed: make(chan struct{}, 1), closed: make(chan struct{}),
		lastActivity: time.Now(),
	}
	p.emulator = emulator.New(size.Columns, size.Rows, emulator.Hooks{Drawn: p.drawn, Answer: p.answer})
	return p
}

// output writes to the screen, and with plain line ends to the log.
func (p *Pane) output(log io.Writer) io.Writer { return paneOutput{p, log} }

type paneOutput struct {
	*Pane
	log io.Writer
}

func (o paneOutput) Write(data []byte) (int, error) {
	shown, logged := data, data
	if o.isBare && !o.keys.Load().IsRaw() {
		const screenful = 16 << 10
		shown = bytes.ReplaceAll(data[max(0, len(data)-screenful):], []byte("\n"), []byte("\r\n"))
	} else if !o.isBare {
		logged = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) // a pair that two reads split stays
	}
	_, _ = o.emulator.Write(shown)
	o.printed += len(data)
	if keys := o.keys.Load(); o.printed > bulkOutput && !o.isBare && !o.interactive && keys != nil && !keys.IsRaw() {
		o.isBare = keys.StopProcessing()
	}
	_, err := o.log.Write(logged)
	return len(data), err
}

func (p *Pane) drawn(frame emulator.Frame, rang bool) {
	if frame.Column > 0 {
		p.awaitReading()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.screen.Frame = frame
	switch now := time.Now(); {
	case rang:
		p.rang, p.lastActivity = now, now
	case now.Before(p.redrawEnd):
	case now.Sub(p.rang) > shortSilence: // the stage continued without input
		p.rang, p.lastActivity = time.Time{}, now
	default:
		p.lastActivity = now
	}
	p.publish()
}

// awaitReading gives a stage a moment to start reading after it prints a prompt. Otherwise the answer could
// be taken for the dashboard's own keys.
func (p *Pane) awaitReading() {
	const moment, step = 40 * time.Millisecond, 2 * time.Millisecond
	for started := time.Now(); !p.interactive && time.Since(started) < moment; time.Sleep(step) {
		p.mu.Lock()
		wasAsking := p.screen.Asking
		p.mu.Unlock()
		if keys := p.keys.Load(); wasAsking || keys != nil && keys.IsReading() {
			return
		}
	}
}

// publish is called with the lock held.
func (p *Pane) publish() {
	if p.isOver {
		return
	}
	keys := p.keys.Load()
	p.screen.Asking = p.interactive || keys != nil && keys.IsReading()
	p.show(new(p.screen))
}

func (p *Pane) answer(reply []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue(reply, false)
}

// Type sends keys, or a paste. It reports false if the stage has too much unread.
func (p *Pane) Type(data []byte, isPaste bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isPaste && p.screen.Paste {
		// An end mark in the text would let the rest of it count as keys.
		inert := bytes.ReplaceAll(data, []byte{ansi.ESC}, nil)
		data = append(append([]byte(ansi.BracketedPasteStart), inert...), ansi.BracketedPasteEnd...)
	}
	p.rang, p.lastActivity = time.Time{}, time.Now()
	p.waits, p.redrawEnd = false, time.Time{}
	p.interrupted = p.interrupted || !isPaste && bytes.IndexByte(data, ansi.ETX) >= 0
	return p.queue(data, !isPaste && len(data) > 1 && data[len(data)-1] == '\r')
}

func (p *Pane) queue(data []byte, isLine bool) bool {
	if len(p.input.data)+len(data) > maxUnreadInput {
		return false
	}
	p.input.add(data, isLine)
	select {
	case p.typed <- struct{}{}:
	default:
	}
	return true
}

// Resize gives the terminal another size, within bounds.
func (p *Pane) Resize(columns, rows int) {
	size := proc.Size{Columns: min(max(columns, 2), maxColumns), Rows: min(max(rows, 1), maxRows)}
	p.mu.Lock()
	defer p.mu.Unlock()
	if keys := p.keys.Load(); keys != nil && (size.Columns != p.screen.Columns || size.Rows != len(p.screen.Rows)) {
		if p.waits {
			p.redrawEnd = time.Now().Add(redrawTime)
		}
		p.emulator.Resize(size.Columns, size.Rows)
		keys.Resize(size)
	}
}

// connect starts to forward the typed keys, and to call waits when the stage starts or stops waiting for input.
func (p *Pane) connect(process *proc.Process, waits func(bool)) {
	keys, work := process.Keys(), &activity{processorTime: process.ProcessorTime}
	p.keys.Store(keys)
	go func() {
		for {
			select {
			case <-p.closed:
				return
			case <-p.typed:
			}
			p.mu.Lock()
			input := p.input
			p.input = typedInput{}
			p.mu.Unlock()
			input.send(keys, p.closed)
		}
	}()
	p.watching.Go(func() {
		was := false
		for tick := time.Tick(pollInterval); ; {
			select {
			case <-p.closed:
				return
			case <-tick:
			}
			now := p.isWaiting(keys, work)
			p.mu.Lock()
			p.waits = now
			p.mu.Unlock()
			if now != was {
				was = now
				waits(now)
			}
		}
	})
}

// isWaiting reports whether the stage seems to wait for input.
func (p *Pane) isWaiting(keys *proc.Keys, work *activity) bool {
	p.mu.Lock()
	if !p.interactive && keys.IsReading() != p.screen.Asking {
		p.publish()
	}
	screen, rang, silent := p.screen, !p.rang.IsZero(), time.Since(p.lastActivity)
	isRedrawing := time.Now().Before(p.redrawEnd)
	p.mu.Unlock()
	if isRedrawing {
		work.excuse(time.Now())
		return true
	}

	silence := longSilence
	if screen.Asking {
		silence = shortSilence
	}
	// A program in raw mode reads keys beside its work, so only its use of the processor tells.
	if keys.IsRaw() && silent > silence-busyWindow {
		return rang || work.isIdle(time.Now()) && silent > silence
	}
	work.reset()
	return rang || silent > silence && (screen.Column > 0 || screen.Full || keys.IsReading())
}

// close reports whether Ctrl-C was typed.
func (p *Pane) close() (interrupted bool) {
	close(p.closed)
	p.watching.Wait()
	p.emulator.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isOver = true
	p.show(nil)
	return p.interrupted
}
