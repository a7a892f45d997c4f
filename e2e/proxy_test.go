//go:build integration

package e2e

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// proxy is a socket in front of the engine, which can go away as an engine does
// without disturbing the engine's other users.
type proxy struct {
	t    *testing.T
	path string

	mu   sync.Mutex
	open []io.Closer
}

func newProxy(t *testing.T) *proxy {
	t.Helper()
	if !strings.HasPrefix(engineHost, "unix://") {
		t.Skipf("the engine at %s has no socket to stand in front of", engineHost)
	}
	// The test's own folder can be too long for a socket's name.
	dir, err := os.MkdirTemp("", "engine-")
	must(t, err)
	p := &proxy{t: t, path: filepath.Join(dir, "docker.sock")}
	t.Cleanup(func() {
		p.down()
		must(t, os.RemoveAll(dir))
	})
	p.up()
	return p
}

func (p *proxy) up() {
	listener, err := net.Listen("unix", p.path)
	must(p.t, err)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = []io.Closer{listener}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(conn)
		}
	}()
}

func (p *proxy) relay(front net.Conn) {
	defer front.Close()
	back, err := net.Dial("unix", strings.TrimPrefix(engineHost, "unix://"))
	if err != nil {
		return
	}
	defer back.Close()
	p.mu.Lock()
	isUp := p.open != nil
	if isUp {
		p.open = append(p.open, front, back)
	}
	p.mu.Unlock()
	if !isUp {
		return
	}
	var both sync.WaitGroup
	for _, way := range [][2]net.Conn{{front, back}, {back, front}} {
		both.Go(func() {
			// Either end may vanish; the other then sees the stream end.
			_, _ = io.Copy(way[0], way[1])
			_ = way[0].(*net.UnixConn).CloseWrite()
		})
	}
	both.Wait()
}

// down removes the socket and breaks every connection.
func (p *proxy) down() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.open {
		_ = c.Close() // Most have ended by themselves.
	}
	p.open = nil
}
