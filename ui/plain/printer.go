package plain

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/charmbracelet/x/term"

	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/task/stage"
	"devtask/ui/theme"
)

// Options say where and how a printer writes.
type Options struct {
	Stdout, Stderr io.Writer
	Theme          theme.Theme
	Terminal       stage.Terminal
	// Merged is set when stdout and stderr are one file.
	Merged bool
	// Records and Events put JSON on stdout, and so the stages' stdout on stderr.
	Records, Events bool
	// Groups folds each stage, as GitHub Actions understands it.
	Groups bool
	// Redirected is set when stdout leads to something other than the log of the job.
	Redirected bool
	// Progress is set when stderr is a terminal.
	Progress bool
	// Colours gives a stage a terminal for each stream that goes to one.
	Colours bool
	// Broken is told of a closed pipe by its signal, and of other failed writes.
	Broken func(syscall.Signal, error)
}

// Printer is the console without a full screen.
type Printer struct {
	options Options
	out     *output

	mu   sync.Mutex
	runs map[record.ID]record.Run
	// several is set when the call has several runs, and overlapping when stages can run at once.
	several, overlapping bool
	// groups is set when this call's stages are folded.
	groups bool
	open   map[stageKey][]bufferedStream
	// records are printed in the order of the jobs.
	order []record.ID
}

// bufferedStream is a stream that holds something back until its stage ends.
type bufferedStream interface{ finish() }

type stageKey struct {
	run  record.ID
	name string
}

// NewPrinter returns a printer. It must be flushed at the end.
func NewPrinter(options Options) *Printer {
	return &Printer{
		options: options,
		out: &output{
			stderr: options.Stderr,
			broken: options.Broken,
		},
		open: map[stageKey][]bufferedStream{},
	}
}

// Flush waits until all is written.
func (p *Printer) Flush() { p.out.flush() }

// Say prints lines of devtask's own.
func (p *Printer) Say(lines ...string) { p.out.say(lines...) }

// Show implements run.Console.
func (p *Printer) Show(u run.Update) {
	for _, e := range u.Events {
		p.event(e)
	}
	switch {
	case u.Progress != nil:
		p.progress(*u.Progress)
	case u.Plans != nil:
		p.begin(u.Plans)
	case u.Note != "":
		p.note(u.Note)
	case u.Idle:
		p.note("Watching for saves. Ctrl-C stops.")
	}
}

func (p *Printer) begin(jobs []plan.Planned) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.runs = map[record.ID]record.Run{}
	p.order = nil
	p.several = len(jobs) > 1
	p.overlapping = slices.ContainsFunc(jobs, func(j plan.Planned) bool {
		return j.Concurrent() || p.several && j.Width() > 1
	})
	// Stages that overlap are folded by replaying their logs, with the markers, on one stream.
	markersWouldLeak := p.overlapping && p.options.Redirected && p.stdout() == p.options.Stdout
	p.groups = p.options.Groups && !markersWouldLeak
	for _, job := range jobs {
		p.runs[job.ID] = job.Record()
		p.order = append(p.order, job.ID)
	}
}

func (p *Printer) note(message string) {
	p.out.say(p.options.Theme.Dim("devtask: ") + text.SafeLines(message))
}

func (p *Printer) progress(line string) {
	if p.options.Progress && !p.several {
		const width = 70
		redrawn := fmt.Appendf(nil, "\r\x1b[K%.*s\r", width, text.Safe(line))
		p.out.enqueue(func() {
			if !p.out.midLine.Load() { // that would erase a stage's last line
				p.out.write(p.options.Stderr, redrawn)
			}
		})
	}
}

// Borrow implements run.Console.
func (p *Printer) Borrow() (stage.Terminal, func()) {
	p.out.flush()
	terminal := p.options.Terminal
	terminal.Screen = terminal.Screen && !p.options.Records && !p.options.Events
	if !terminal.Screen {
		return terminal, func() {}
	}
	// Other stages' output waits, so that it does not land in the middle of a screen.
	p.out.writeMu.Lock()
	return terminal, p.out.writeMu.Unlock
}

func (p *Printer) stdout() io.Writer {
	if p.options.Records || p.options.Events {
		return p.options.Stderr
	}
	return p.options.Stdout
}

// Streams implements run.Console.
func (p *Printer) Streams(id record.ID, name string) stage.Streams {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.overlapping && p.groups { // groups cannot overlap, so each is printed when its stage ends
		return stage.Streams{Stdin: p.stdin()}
	}
	key, stdout := stageKey{id, name}, p.stdout()
	streams := stage.Streams{Stdout: p.stream(key, stdout, p.options.Merged || stdout == p.options.Stderr)}
	if _, isScreen := streams.Stdout.(proc.Screen); isScreen && p.options.Merged {
		streams.Stderr = streams.Stdout // one terminal keeps the order of the two
	} else {
		streams.Stderr = p.stream(key, p.options.Stderr, true)
	}
	streams.Stdin = p.stdin()
	return streams
}

// stream carries a stage's output to w. Shared is set if our own lines end up there too.
func (p *Printer) stream(key stageKey, w io.Writer, shared bool) io.Writer {
	terminal, isColourful := p.colourful(w)
	to := p.withCheckoutPaths(key, w)
	prefix := p.options.Theme.Accent("["+labelOf(p.runs[key.run], key.name)+"]") + " "
	var stream interface {
		io.Writer
		bufferedStream
	}
	switch {
	case p.overlapping && isColourful:
		stream = newSharedScreen(p.out, to, terminal, prefix)
	case p.overlapping:
		stream = &prefixed{output: p.out, to: to, prefix: prefix}
	case isColourful:
		stream = newExclusiveScreen(p.out, to, terminal, shared)
	default:
		return passThrough{p.out, to, shared}
	}
	p.open[key] = append(p.open[key], stream)
	return stream
}

// stdin is nil for a terminal that several stages would read at once. A job in the background
// leaves the keyboard to the shell.
func (p *Printer) stdin() *os.File {
	stdin := p.options.Terminal.Stdin
	if stdin == nil || term.IsTerminal(stdin.Fd()) && (p.overlapping || !proc.InForeground(stdin)) {
		return nil
	}
	return stdin
}
