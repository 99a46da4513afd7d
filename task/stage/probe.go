package stage

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"devtask/config"
	"devtask/internal/proc"
)

const (
	probeTimeout = 2 * time.Second
	// maxPartialLine is how much of an unfinished line is kept until the rest arrives.
	maxPartialLine = 4 << 10
)

// probe tells whether a service is ready. It is also the writer that watches the
// service's output.
type probe struct {
	config.Ready
	pattern *regexp.Regexp

	mu      sync.Mutex
	partial []byte
	seen    bool
}

func newProbe(ready config.Ready, env proc.Env) *probe {
	expand := func(s string) string {
		return os.Expand(s, func(name string) string { return cmp.Or(env.Get(name), "$"+name) })
	}
	expanded := config.Ready{HTTP: expand(ready.HTTP), TCP: expand(ready.TCP), Log: expand(ready.Log)}
	p := &probe{Ready: expanded, seen: ready.Log == ""}
	if p.TCP != "" && !strings.Contains(p.TCP, ":") {
		p.TCP = "localhost:" + p.TCP
	}
	// Text that is no valid regular expression, or one that matches anything, is matched literally.
	if pattern, err := regexp.Compile("(?m)" + p.Log); err == nil && !pattern.MatchString("") {
		p.pattern = pattern
	}
	return p
}

func (p *probe) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.seen {
		p.partial = append(p.partial, data...)
		visible := strings.ReplaceAll(ansi.Strip(string(p.partial)), "\r", "\n")
		p.seen = strings.Contains(visible, p.Log) || p.pattern != nil && p.pattern.MatchString(visible)
		p.partial = bytes.Clone(p.partial[max(bytes.LastIndexByte(p.partial, '\n')+1, len(p.partial)-maxPartialLine):])
	}
	return len(data), nil
}

func (p *probe) logged() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seen
}

func (p *probe) usesNetwork() bool { return p.address() != "" }

func (p *probe) address() string { return cmp.Or(p.HTTP, p.TCP) }

func (p *probe) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if p.TCP != "" {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", p.TCP)
		if err != nil {
			return false
		}
		_ = connection.Close()
	}
	if p.HTTP == "" {
		return true
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.HTTP, nil)
	if err != nil {
		return false
	}
	// No proxy and no redirect. A development server signs its own certificate,
	// and all we learn from it is that it is up.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode < http.StatusBadRequest
}
