package web

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAPassLastsUntilItIsSpentOrLeftUnused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ended []string
		p := passes[string]{life: time.Minute, ended: func(value string) { ended = append(ended, value) }}
		busy, idle := p.issue("busy"), p.issue("idle")
		for range 2 {
			time.Sleep(40 * time.Second)
			if value, ok := p.use(busy); !ok || value != "busy" {
				t.Fatalf("a pass in use gave %q, %v", value, ok)
			}
		}
		if _, ok := p.use(idle); ok || len(ended) != 1 || ended[0] != "idle" {
			t.Fatalf("the idle pass works: %v; ended: %v", ok, ended)
		}
		_, first := p.take(busy)
		if _, second := p.take(busy); !first || second {
			t.Fatalf("taken the first time: %v, and the second: %v", first, second)
		}
	})
}
