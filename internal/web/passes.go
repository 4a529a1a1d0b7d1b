package web

import (
	"crypto/rand"
	"crypto/sha256"
	"sync"
	"time"
)

// passes is secrets that each stand for a T, until they have gone unused for
// their life. They are kept in memory only, and by digest, so that the time a
// look-up takes says nothing about them.
type passes[T any] struct {
	life  time.Duration
	ended func(T) // if set, gets the value of each pass that expires

	mu       sync.Mutex
	byDigest map[[sha256.Size]byte]*pass[T]
}

type pass[T any] struct {
	value T
	used  time.Time
}

func (p *passes[T]) issue(value T) (secret string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byDigest == nil {
		p.byDigest = map[[sha256.Size]byte]*pass[T]{}
	}
	p.expire()
	secret = rand.Text()
	p.byDigest[sha256.Sum256([]byte(secret))] = &pass[T]{value, time.Now()}
	return secret
}

// use returns a secret's value, and renews the secret.
func (p *passes[T]) use(secret string) (T, bool) { return p.find(secret, false) }

// take returns a secret's value, and ends the secret.
func (p *passes[T]) take(secret string) (T, bool) { return p.find(secret, true) }

func (p *passes[T]) find(secret string, spend bool) (value T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expire()
	digest := sha256.Sum256([]byte(secret))
	found, ok := p.byDigest[digest]
	if !ok {
		return value, false
	}
	if found.used = time.Now(); spend {
		delete(p.byDigest, digest)
	}
	return found.value, true
}

func (p *passes[T]) expire() {
	for digest, pass := range p.byDigest {
		if time.Since(pass.used) >= p.life {
			delete(p.byDigest, digest)
			if p.ended != nil {
				p.ended(pass.value)
			}
		}
	}
}
