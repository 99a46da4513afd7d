package remote

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Pool holds one call's connections to one runner. A run takes the first that is free, whichever run dialled
// it, because the engine's queue may start them in any order.
type Pool struct {
	dialer   Dialer
	isShared bool
	ctx      context.Context //nolint:containedctx // ends the connections that are still starting
	stop     context.CancelFunc
	work     sync.WaitGroup
	cleaning sync.Once

	mu sync.Mutex
	// changed is closed, and replaced, at each change.
	changed chan struct{}
	// users counts the runs on each connection.
	users map[*Conn]int
	// expected counts the runs that have yet to take a connection, waiting those that want one now, and starting
	// the dials in progress.
	expected, waiting, starting int
	// failure is the error of the last dial. After one, there are no more dials.
	failure  error
	warnings []string
}

// NewPool returns a pool for the given number of runs. Each must call Take or Skip once.
func NewPool(dialer Dialer, runs int) *Pool {
	p := &Pool{
		dialer: dialer, isShared: dialer.engineOf(dialer.Runner, "").isShared, expected: runs,
		changed: make(chan struct{}), users: map[*Conn]int{},
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Take waits for a connection. The caller bounds how many runs have or want one at once.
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

// Skip is for a run that needs no connection after all.
func (p *Pool) Skip() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expected--
	p.update()
}

// mayGetConn reports whether a connection is starting, or may become free.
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

// cleanUp deletes the discarded runs and unused containers of earlier calls. It ignores errors, which a sweep reports.
func (p *Pool) cleanUp(conn *Conn) {
	d := p.dialer
	ctx, stop := context.WithTimeout(p.ctx, cleanUpTimeout)
	defer stop()
	for _, id := range Discarded(d.Home) {
		pending, release, err := LockDiscarded(d.Home, id)
		if err != nil {
			continue
		}
		// A container's directory may be on a volume that the next container mounts too.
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

// update closes the connections that no run will need, and wakes the runs that wait.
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

// Close returns when every connection has ended. No run may still have one.
func (p *Pool) Close() (warnings []string) {
	p.mu.Lock()
	p.expected = 0
	p.update()
	p.mu.Unlock()
	p.work.Wait()
	return slices.Compact(p.warnings)
}
