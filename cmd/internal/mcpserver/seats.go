package mcpserver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"drydock/cmd/internal/campaign"
	"drydock/internal/clean"
)

// seat is an open workspace. Its lock lets it do one thing at a time.
type seat struct {
	*campaign.Seat
	name     string
	mu       sync.Mutex
	isClosed bool
}

// seats are a client's workspaces. They are safe for concurrent use.
type seats struct {
	mu sync.Mutex
	// all are in the order in which they were opened.
	all []*seat
	// opening counts those that are on their way, and named all that there have been.
	opening, named int
	pending        sync.WaitGroup
}

func (s *seats) open(limit int, open func() (*campaign.Seat, error)) (*seat, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.all)+s.opening >= limit {
		return nil, fmt.Errorf("at most %d workspaces can be open; close one first (%s)", limit, s.list())
	}
	s.opening++
	s.pending.Add(1)
	defer s.pending.Done()
	s.mu.Unlock()
	opened, err := open()
	s.mu.Lock()
	if s.opening--; err != nil {
		return nil, err
	}
	s.named++
	s.all = append(s.all, &seat{Seat: opened, name: fmt.Sprint("w", s.named)})
	return s.all[len(s.all)-1], nil
}

func (s *seats) list() string {
	var names []string
	for _, one := range s.all {
		names = append(names, one.name+" has "+one.Task.Bug)
	}
	return strings.Join(names, ", ")
}

// find returns the workspace with a name, or for "" the one that was opened last.
func (s *seats) find(name string) (*seat, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.all) == 0 {
		return nil, errors.New("no workspace is open; call open with a bug")
	}
	for _, one := range slices.Backward(s.all) {
		if name == "" || name == one.name {
			return one, nil
		}
	}
	return nil, fmt.Errorf("there is no workspace %q; %s", clean.Line(name, 40), s.list())
}

// take waits for a workspace to be free, and keeps it until done is called.
func (s *seats) take(name string) (_ *seat, done func(), err error) {
	one, err := s.find(name)
	if err != nil {
		return nil, nil, err
	}
	if one.mu.Lock(); one.isClosed {
		one.mu.Unlock()
		return nil, nil, fmt.Errorf("the workspace %s has been closed; open another", one.name)
	}
	return one, one.mu.Unlock, nil
}

func (s *seats) close(name string) error {
	one, done, err := s.take(name)
	if err != nil {
		return err
	}
	defer done()
	s.mu.Lock()
	one.isClosed, s.all = true, slices.DeleteFunc(s.all, func(other *seat) bool { return other == one })
	s.mu.Unlock()
	return one.Close()
}

func (s *seats) closeAll() (err error) {
	s.pending.Wait()
	s.mu.Lock()
	open := slices.Clone(s.all)
	s.mu.Unlock()
	for _, one := range open {
		err = errors.Join(err, s.close(one.name))
	}
	return err
}
