package remote

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Pool has the links of one call to one runner. A run takes the first link that has room,
// whichever run asked for it: the engine's queue may be slow with one and quick with the next.
type Pool struct {
	dialer   Dialer
	isShared bool
	ctx      context.Context //nolint:containedctx // ends the links that are still starting
	stop     context.CancelFunc
	work     sync.WaitGroup
	cleaning sync.Once

	mu sync.Mutex
	// changed is closed, and replaced, at each change.
	changed chan struct{}
	// users counts the runs on each link.
	users map[*Link]int
	// due are the runs that are yet to take a link, and waiting those of them that want one now.
	due, waiting, starting int
	// failure is why the last link did not start. After one, no more are tried while any is left.
	failure  error
	warnings []string
}

// NewPool is for so many runs. Each calls Take or Skip, once.
func NewPool(dialer Dialer, runs int) *Pool {
	p := &Pool{
		dialer: dialer, isShared: dialer.engineOf(dialer.Runner, "").isShared, due: runs,
		changed: make(chan struct{}), users: map[*Link]int{},
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Take waits for a link. The caller bounds how many runs have or want one at once.
func (p *Pool) Take(ctx context.Context, progress func(string)) (_ *Link, release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting++
	defer func() {
		p.waiting--
		p.due--
		p.settle()
	}()
	for ctx.Err() == nil {
		for link, users := range p.users {
			if !link.IsLost() && (users == 0 || p.isShared) {
				p.users[link]++
				return link, func() { p.release(link) }, nil
			}
		}
		switch {
		case p.failure != nil && !p.hasHope():
			return nil, nil, p.failure
		case p.failure == nil && p.starting < p.waiting && (p.starting == 0 || !p.isShared):
			p.dial(progress)
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	return nil, nil, context.Cause(ctx)
}

// Skip is for a run that needs no link after all.
func (p *Pool) Skip() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.due--
	p.settle()
}

// hasHope reports whether a link is starting, or may yet have room.
func (p *Pool) hasHope() bool {
	for link := range p.users {
		if !link.IsLost() {
			return true
		}
	}
	return p.starting > 0
}

func (p *Pool) dial(progress func(string)) {
	p.starting++
	dialer := p.dialer
	dialer.Progress = progress
	p.work.Go(func() {
		link, err := dialer.Dial(p.ctx)
		if err == nil {
			p.cleaning.Do(func() { p.cleanUp(link) })
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.starting--
		if err != nil {
			p.failure = err
		} else {
			p.users[link] = 0
		}
		p.settle()
	})
}

// cleanUpTimeout bounds how long a call waits for each part of cleanUp.
const cleanUpTimeout = 10 * time.Second

// cleanUp deletes what earlier calls have left on the runner and nobody needs. A sweep reports what fails.
func (p *Pool) cleanUp(link *Link) {
	d := p.dialer
	ctx, stop := context.WithTimeout(p.ctx, cleanUpTimeout)
	defer stop()
	for _, id := range Discarded(d.Home) {
		ticket, release, err := ClaimDiscarded(d.Home, id)
		if err != nil {
			continue
		}
		// A container's dir may be a volume that the next one has too.
		isHere := ticket.Container != "" || link.CheckHost(ticket) == nil
		if isHere && ticket.Runner.Name == d.Runner.Name && ticket.Runner.Dir == d.Runner.Dir {
			_ = link.Discard(ctx, d.Home, id, ticket)
		}
		release()
	}
	p.work.Go(func() {
		bounded, cancel := context.WithTimeout(context.Background(), cleanUpTimeout)
		defer cancel()
		RemoveLeftovers(bounded, d.Tools, d.Home, d.Runner.Name)
	})
}

func (p *Pool) release(link *Link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users[link]--
	p.settle()
}

// settle gives up what no run will need, so that the engine has it for others.
func (p *Pool) settle() {
	if p.due <= 0 {
		p.stop()
	}
	for link, users := range p.users {
		if users == 0 && (p.due <= 0 || link.IsLost()) {
			delete(p.users, link)
			p.work.Go(func() { p.close(link) })
		}
	}
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *Pool) close(link *Link) {
	if err := link.Close(); err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.warnings = append(p.warnings, fmt.Sprintf(
			"What runner %s has made could not be removed: %v. To try again: devtask sweep", p.dialer.Runner.Name, err))
	}
}

// Close returns when every link has ended. No run may still have one.
func (p *Pool) Close() (warnings []string) {
	p.mu.Lock()
	p.due = 0
	p.settle()
	p.mu.Unlock()
	p.work.Wait()
	return slices.Compact(p.warnings)
}
