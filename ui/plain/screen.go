package plain

import (
	"io"
	"os"
	"slices"
	"sync"

	"github.com/charmbracelet/x/term"

	"devtask/internal/pathswap"
	"devtask/task/record"
)

// pathRewriter is a stage's stream on a terminal. It shows the path of a snapshot's worktree
// as the checkout's, so that a click opens the user's own file.
type pathRewriter struct {
	out *output

	mu      sync.Mutex
	swapped *pathswap.Writer
}

func (s *pathRewriter) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.swapped.Write(data)
}

// finish queues what was held back as the possible start of a path.
func (s *pathRewriter) finish() {
	s.out.enqueue(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = s.swapped.Flush() // the next write reports a terminal that has gone
	})
}

// withCheckoutPaths is where to write a running stage's stream that goes to w.
func (p *Printer) withCheckoutPaths(key stageKey, w io.Writer) io.Writer {
	stages := p.runs[key.run].AllStages()
	i := slices.IndexFunc(stages, func(s record.Stage) bool { return s.Name == key.name && s.Status == record.Running })
	file, isFile := w.(*os.File)
	if i < 0 || stages[i].Worktree == "" || !isFile || !term.IsTerminal(file.Fd()) {
		return w
	}
	screen := &pathRewriter{out: p.out, swapped: pathswap.New(stages[i].Worktree, stages[i].Checkout).Writer(w)}
	p.open[key] = append(p.open[key], screen)
	return screen
}
