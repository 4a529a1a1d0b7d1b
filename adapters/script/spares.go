package script

import (
	"encoding/json"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// spareLife is how long a spare waits after the last use of its recipe.
	spareLife = 5 * time.Minute
	// maxSpares bounds the memory that waiting interpreters hold.
	maxSpares = 4
	// replenishAfter keeps an interpreter's start from competing with the reply to the last run.
	replenishAfter = 5 * time.Millisecond
)

// spares are interpreters that were started ahead of need, one for each recipe
// that was used lately. Each runs one script and exits, so runs share no state.
type spares struct {
	mu      sync.Mutex
	waiting []*spare // oldest first
	closed  bool
	ending  sync.WaitGroup
}

type spare struct {
	*process
	key    string
	dir    fs.FileInfo // the folder that it waits in
	expiry *time.Timer
}

// usableIn is false once the folder has been replaced, as by a fresh clone.
func (s *spare) usableIn(dir string) bool {
	now, err := os.Stat(dir)
	return err == nil && os.SameFile(now, s.dir) && !s.ended()
}

func keyOf(how recipe) string {
	key, _ := json.Marshal(how)
	return string(key)
}

func (s *spares) index(key string) int {
	return slices.IndexFunc(s.waiting, func(w *spare) bool { return w.key == key })
}

// take returns the recipe's spare, or else a process started now.
func (s *spares) take(how recipe) (*process, error) {
	key := keyOf(how)
	s.mu.Lock()
	if at := s.index(key); at >= 0 && s.waiting[at].usableIn(how.Dir) {
		defer s.mu.Unlock()
		return s.remove(at), nil
	} else if at >= 0 {
		s.ending.Go(s.remove(at).discard)
	}
	s.mu.Unlock()
	return start(how)
}

func (s *spares) remove(at int) *process {
	found := s.waiting[at]
	found.expiry.Stop()
	s.waiting = slices.Delete(s.waiting, at, at+1)
	return found.process
}

// replenish has a spare ready for the recipe's next use.
func (s *spares) replenish(how recipe) {
	time.AfterFunc(replenishAfter, func() {
		key := keyOf(how)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.closed || s.index(key) >= 0 {
			return
		}
		p, err := start(how)
		if err != nil {
			return // the next run meets the same error, and has someone to tell
		}
		if len(s.waiting) == maxSpares {
			s.ending.Go(s.remove(0).discard)
		}
		fresh := &spare{process: p, key: key}
		fresh.dir, _ = os.Stat(how.Dir)
		fresh.expiry = time.AfterFunc(spareLife, func() { s.expire(fresh) })
		s.waiting = append(s.waiting, fresh)
	})
}

func (s *spares) expire(old *spare) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.Index(s.waiting, old); at >= 0 {
		s.ending.Go(s.remove(at).discard)
	}
}

func (s *spares) close() {
	s.mu.Lock()
	s.closed = true
	for len(s.waiting) > 0 {
		s.ending.Go(s.remove(0).discard)
	}
	s.mu.Unlock()
	s.ending.Wait()
}
