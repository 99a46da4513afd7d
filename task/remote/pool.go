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
	users map[*Conn]int
	// expected are the runs that are yet to take a link, and waiting those of them that want one now.
	expected, waiting, starting int
	// failure is why the last link did not start. After one, no more are tried while any is left.
	failure  error
	warnings []string
}

// NewPool is for so many runs. Each calls Take or Skip, once.
func NewPool(dialer Dialer, runs int) *Pool {
	p := &Pool{
		dialer: dialer, isShared: dialer.engineOf(dialer.Runner, "").isShared, expected: runs,
		changed: make(chan struct{}), users: map[*Conn]int{},
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Take waits for a link. The caller bounds how many runs have or want one at once.
func (p *Pool) Take(ctx context.Context, progress func(string)) (_ *Conn, release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting++
	defer func() {
		p.waiting--
		p.expected--
		p.update()
	}()
	for ctx.Err() == nil {
		for conn, users := range p.users {
			if !conn.IsLost() && (users == 0 || p.isShared) {
				p.users[conn]++
				return conn, func() { p.release(conn) }, nil
			}
		}
		switch {
		case p.failure != nil && !p.mayGetConn():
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
	p.expected--
	p.update()
}

// mayGetConn reports whether a link is starting, or may yet have room.
func (p *Pool) mayGetConn() bool {
	for conn := range p.users {
		if !conn.IsLost() {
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
		conn, err := dialer.Dial(p.ctx)
		if err == nil {
			p.cleaning.Do(func() { p.cleanUp(conn) })
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.starting--
		if err != nil {
			p.failure = err
		} else {
			p.users[conn] = 0
		}
		p.update()
	})
}

// cleanUpTimeout bounds how long a call waits for each part of cleanUp.
const cleanUpTimeout = 10 * time.Second

// cleanUp deletes what earlier calls have left on the runner and nobody needs. A sweep reports what fails.
func (p *Pool) cleanUp(conn *Conn) {
	d := p.dialer
	ctx, stop := context.WithTimeout(p.ctx, cleanUpTimeout)
	defer stop()
	for _, id := range Discarded(d.Home) {
		pending, release, err := LockDiscarded(d.Home, id)
		if err != nil {
			continue
		}
		// A container's dir may be a volume that the next one has too.
		isHere := pending.Container != "" || conn.CheckHost(pending) == nil
		if isHere && pending.Runner.Name == d.Runner.Name && pending.Runner.Dir == d.Runner.Dir {
			_ = conn.Discard(ctx, d.Home, id, pending)
		}
		release()
	}
	p.work.Go(func() {
		bounded, cancel := context.WithTimeout(context.Background(), cleanUpTimeout)
		defer cancel()
		RemoveUnusedContainers(bounded, d.Tools, d.Home, d.Runner.Name)
	})
}

func (p *Pool) release(conn *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users[conn]--
	p.update()
}

// update gives up what no run will need, so that the engine has it for others.
func (p *Pool) update() {
	if p.expected <= 0 {
		p.stop()
	}
	for conn, users := range p.users {
		if users == 0 && (p.expected <= 0 || conn.IsLost()) {
			delete(p.users, conn)
			p.work.Go(func() { p.close(conn) })
		}
	}
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *Pool) close(conn *Conn) {
	if err := conn.Close(); err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.warnings = append(p.warnings, fmt.Sprintf(
			"What runner %s has made could not be removed: %v. To try again: devtask sweep", p.dialer.Runner.Name, err))
	}
}

// Close returns when every link has ended. No run may still have one.
func (p *Pool) Close() (warnings []string) {
	p.mu.Lock()
	p.expected = 0
	p.update()
	p.mu.Unlock()
	p.work.Wait()
	return slices.Compact(p.warnings)
}
