package scrub

import (
	"strings"
	"sync"
)

const tailSize = 4096

// Tail is a writer that keeps the end of what it is given: a process's last words.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(piece []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, piece[max(len(piece)-tailSize, 0):]...)
	t.text = t.text[max(len(t.text)-tailSize, 0):]
	return len(piece), nil
}

// Last returns the whole lines among the last bytes, so that no secret is cut
// in two, and so escapes its mask.
func (t *Tail) Last(bytes int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.text)
	if bytes = min(bytes, tailSize-1); len(text) > bytes {
		_, text, _ = strings.Cut(text[len(text)-bytes:], "\n")
	}
	return strings.TrimSpace(text)
}
