package web

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"errandry/internal/environ"
)

const (
	// pollGap is the longest that a tab in view takes between two polls.
	pollGap = 2 * time.Second
	// browserStart is how long a browser has to come up before another is opened.
	browserStart = 15 * time.Second
)

// summon brings an approval before the user. A tab in view shows every
// approval, so one is opened only if there is none, and once for each approval.
func (l *Local) summon(env environ.Env, approvalID string) (shown bool) {
	if l.viewers.looking() {
		return true
	}
	if !HasDesktop(env) { // some clients pass on almost nothing of their environment
		if env = l.service.OwnEnv; !HasDesktop(env) {
			return false
		}
	}
	return l.viewers.call(approvalID, func() error {
		link, err := l.link("", "approvals/"+approvalID)
		if err != nil {
			return err
		}
		return Browse(env, link)
	})
}

// viewers is what is known of the open tabs. One in view always has a poll for
// changes under way; one in the background only calls now and then.
type viewers struct {
	mu      sync.Mutex
	heard   time.Time
	polls   int
	awaited time.Time // until then, a tab is about to poll

	calling sync.Mutex
	called  map[string]bool // the approvals that a tab was opened for
}

func (v *viewers) hear() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.heard = time.Now()
}

func (v *viewers) heardWithin(span time.Duration) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return time.Since(v.heard) < span
}

// watch counts a poll until done. One that the tab broke off is its last.
func (v *viewers) watch(request context.Context) (done func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.polls, v.awaited = v.polls+1, time.Time{}
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.polls--; request.Err() == nil {
			v.awaited = time.Now().Add(pollGap)
		}
	}
}

func (v *viewers) looking() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.polls > 0 || time.Now().Before(v.awaited)
}

// call opens a tab for an approval, and reports whether one is on its way. Once
// the user has left that tab, asking again does not bring another.
func (v *viewers) call(approvalID string, open func() error) bool {
	v.calling.Lock()
	defer v.calling.Unlock()
	if looking := v.looking(); looking || v.called[approvalID] {
		return looking
	}
	if err := open(); err != nil {
		slog.Warn("cannot open the page for an approval", "error", err)
		return false
	}
	if v.called == nil || len(v.called) >= 1000 { // by then the first have long expired
		v.called = map[string]bool{}
	}
	v.called[approvalID] = true
	v.mu.Lock()
	defer v.mu.Unlock()
	v.awaited = time.Now().Add(browserStart)
	return true
}
