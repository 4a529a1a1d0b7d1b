package service

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"

	"errandry/internal/api"
	"errandry/internal/store"
	"errandry/internal/tasks"
	"errandry/internal/wake"
)

const (
	toldLimit   = 2048
	urgentShown = 4
	// heardRecord holds the latest urgent event that any of a person's clients
	// was told in a workspace, so that one raised while none was open is not missed.
	heardRecord = "heard"
)

// told is the news that a caller has had. It forgets the oldest, at worst
// ending one wait early.
type told struct {
	mu            sync.Mutex
	recent, older map[string]bool
	urgent        map[string]mark // by workspace
}

func newsKey(event tasks.Event) string {
	switch event.Kind {
	case tasks.EventApproval:
		return event.Approval
	case tasks.EventEnded:
		return event.TaskID
	}
	return strconv.FormatInt(event.Seq, 10)
}

func (t *told) has(key string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.recent[key] || t.older[key]
}

func (t *told) lacksAny(events []tasks.Event) bool {
	return slices.ContainsFunc(events, func(e tasks.Event) bool { return !t.has(newsKey(e)) })
}

func (t *told) add(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.recent == nil || len(t.recent) >= toldLimit {
		t.recent, t.older = map[string]bool{}, t.recent
	}
	t.recent[key] = true
}

func (t *told) addTask(task *tasks.Task) {
	for _, approval := range task.Approvals {
		t.add(approval.ID)
	}
	if !task.State.Live() {
		t.add(task.ID)
	}
}

// mark is how far a caller is through a workspace's urgent events.
type mark struct {
	known   bool
	seq     int64 // the latest that they have had
	clearAt int64 // a count of wake-ups at which there was none after it
}

func (t *told) mark(workspace string) mark {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.urgent[workspace]
}

func (t *told) advance(workspace string, to mark) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.urgent == nil {
		t.urgent = map[string]mark{}
	}
	from := t.urgent[workspace]
	t.urgent[workspace] = mark{true, max(from.seq, to.seq), max(from.clearAt, to.clearAt)}
}

func (c *Session) heardKey(workspace string) string { return c.Person + "\n" + workspace }

// urgent returns the workspace's urgent events that this caller has not had.
// Only models get them this way: people are notified.
func (c *Session) urgent(ctx context.Context, workspace string) ([]tasks.Event, error) {
	if c.Channel != ClientChannel {
		return nil, nil
	}
	// Nearly always there are none, which a count says without a query.
	counter, ok := c.urgencies.Load(workspace)
	if !ok {
		counter, _ = c.urgencies.LoadOrStore(workspace, c.Store.Counter(tasks.Urgent(workspace)))
	}
	count, mark := counter.(*wake.Counter).Count(), c.told.mark(workspace)
	if mark.clearAt == count {
		return nil, nil
	}
	if !mark.known {
		if _, err := c.Store.Get(ctx, heardRecord, c.heardKey(workspace), &mark.seq); err != nil {
			return nil, err
		}
	}
	events, err := c.Store.Events(ctx, store.EventQuery{Workspace: workspace, Person: c.only(), After: mark.seq, Urgent: true, Latest: true, Limit: urgentShown + 1})
	if len(events) > urgentShown {
		events = events[1:]
		events[0].Facts = maps.Collect(maps.All(events[0].Facts))
		events[0].Facts["more_before"] = `earlier urgent events are left out; status with cursor "` + strconv.FormatInt(mark.seq, 10) + `" pages them`
	}
	if err == nil && len(events) == 0 {
		mark.clearAt = count
	}
	c.told.advance(workspace, mark)
	return events, err
}

// tell presents events in order, and remembers that the caller has had them.
func (c *Session) tell(ctx context.Context, workspace string, events, urgent []tasks.Event) []api.Event {
	if len(urgent) > 0 {
		latest := urgent[len(urgent)-1].Seq
		c.told.advance(workspace, mark{seq: latest})
		record := tasks.Record{Kind: heardRecord, Key: c.heardKey(workspace), Value: latest}
		if err := c.Store.Commit(ctx, &tasks.Change{Records: []tasks.Record{record}}); err != nil {
			slog.Warn("an urgent event may be told twice", "error", err)
		}
	}
	events = slices.Concat(urgent, events)
	slices.SortStableFunc(events, func(a, b tasks.Event) int { return int(a.Seq - b.Seq) })
	events = slices.CompactFunc(events, func(a, b tasks.Event) bool { return a.Seq == b.Seq })
	for _, event := range events {
		c.told.add(newsKey(event))
	}
	return presentEvents(events)
}
