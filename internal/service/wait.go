package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/store"
	"errandry/internal/tasks"
)

const (
	usualWait = 5 * time.Second
	// Some clients abandon a call at 60 seconds, whatever their settings say.
	safeWait = 45 * time.Second

	heartbeat = 5 * time.Second // of progress, for clients that time out on silence

	eventsShown = 12
	tasksShown  = 20
)

// patientClients are known to allow calls of ten minutes or more.
var patientClients = []string{"gemini-cli-mcp-client", "Visual Studio Code"}

func longestWait(ctx context.Context) time.Duration {
	if slices.Contains(patientClients, api.MetaOf(ctx).Client) {
		return 4 * time.Minute
	}
	return safeWait
}

func waitFor(ctx context.Context, seconds *float64, usual time.Duration) time.Duration {
	if seconds == nil {
		return usual
	}
	return time.Duration(min(max(*seconds, 0), longestWait(ctx).Seconds()) * float64(time.Second))
}

// until calls look now, and whenever a topic fires, until it has found news or
// the wait is over. Look's line is passed on as progress.
func (c *Session) until(ctx context.Context, wait time.Duration, topics []string, look func() (line string, news bool, err error)) error {
	if wait == 0 {
		_, _, err := look()
		return err
	}
	watcher := c.Store.Watch(topics...)
	defer watcher.Stop()
	over := time.NewTimer(wait)
	defer over.Stop()
	progress, said := api.MetaOf(ctx).Progress, ""
	for last := false; ; {
		line, news, err := look()
		if news || last || err != nil {
			return err
		}
		var beat <-chan time.Time
		if progress != nil {
			if line != said {
				progress(line)
			}
			said, beat = line, time.After(heartbeat)
		}
		select {
		case <-watcher.C:
		case <-beat:
			said = ""
		case <-over.C:
			last = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *Session) status(ctx context.Context, args api.StatusArgs) (any, error) {
	var cursor *int64
	if args.Cursor != "" {
		seq, err := strconv.ParseInt(args.Cursor, 10, 64)
		if err != nil {
			return nil, fault.New(fault.InvalidInput, "the cursor must be one that an earlier reply gave; leave it out to see the latest events")
		}
		cursor = &seq
	}
	wait := waitFor(ctx, args.WaitSeconds, 0)
	if args.TaskID == "" {
		return c.survey(ctx, args.Workspace, wait, cursor)
	}
	task, err := c.task(ctx, args.TaskID)
	if err != nil {
		return nil, err
	}
	return c.follow(ctx, task, wait, cursor)
}

// follow waits for news of a task that the caller has not been told, and
// returns the task as a model sees it.
func (c *Session) follow(ctx context.Context, task *tasks.Task, wait time.Duration, cursor *int64) (api.Task, error) {
	topics := []string{tasks.News(task.ID), tasks.Urgent(task.Workspace)}
	if api.MetaOf(ctx).Progress != nil {
		topics = append(topics, tasks.Changed(task.ID))
	}
	if !task.State.Live() {
		wait = 0
	}
	var own, urgent []tasks.Event
	err := c.until(ctx, wait, topics, func() (_ string, _ bool, err error) {
		if wait > 0 {
			fresh, err := c.Store.Task(ctx, task.ID)
			if err != nil {
				return "", false, err
			}
			task = fresh
		}
		if task.Raised {
			if own, err = c.Store.Events(ctx, since(cursor, store.EventQuery{TaskID: task.ID})); err != nil {
				return "", false, err
			}
		}
		urgent, err = c.urgent(ctx, task.Workspace)
		asks := slices.ContainsFunc(task.Pending(), func(a tasks.Approval) bool { return !c.told.has(a.ID) })
		news := !task.State.Live() || asks || len(urgent) > 0 || c.told.lacksAny(raised(own)) || cursor != nil && len(own) == eventsShown
		return task.Label + ": " + cmp.Or(task.Progress, string(task.State)), news, err
	})
	// The task is committed, so a failure to look again must not hide its id.
	if err != nil && !fault.Is(err, fault.Unavailable) {
		return api.Task{}, err
	}
	reply := present(c.explained(ctx, task))
	if len(own) > 0 || cursor != nil {
		reply.Cursor = cursorAfter(own, cursor)
	}
	if reply.Approval != nil && c.told.has(referred(reply.Approval.ApprovalID)) {
		reply.Next = alreadyAsked
	}
	c.told.addTask(task)
	reply.Events = c.tell(ctx, task.Workspace, raised(own), urgent)
	return fitTask(reply), nil
}

// survey is follow for a whole workspace.
func (c *Session) survey(ctx context.Context, workspace string, wait time.Duration, cursor *int64) (reply api.Overview, err error) {
	if workspace, err = c.pick(ctx, workspace); err != nil {
		return reply, err
	}
	var events, urgent []tasks.Event
	err = c.until(ctx, wait, []string{tasks.News(workspace)}, func() (_ string, _ bool, err error) {
		if events, err = c.Store.Events(ctx, since(cursor, store.EventQuery{Workspace: workspace, Person: c.only()})); err == nil {
			urgent, err = c.urgent(ctx, workspace)
		}
		return "waiting for news", len(urgent) > 0 || c.told.lacksAny(events) || cursor != nil && len(events) == eventsShown, err
	})
	if err != nil {
		return reply, err
	}
	shown, more, err := c.foremost(ctx, workspace)
	if err != nil {
		return reply, err
	}
	scope, err := c.In(ctx, workspace)
	if err != nil {
		return reply, err
	}
	reply = presentAll(workspace, shown, more)
	unasked := func(t api.Task) bool { return t.Approval != nil && !c.told.has(referred(t.Approval.ApprovalID)) }
	if len(shown) > 0 && shown[0].State == tasks.AwaitingApproval && !slices.ContainsFunc(reply.Tasks, unasked) {
		reply.Next = alreadyAsked
	}
	reply.Problems = stalledHooks(ctx, scope)
	reply.Cursor, reply.Events = cursorAfter(events, cursor), c.tell(ctx, workspace, events, urgent)
	return fitOverview(reply), nil
}

// foremost lists what needs attention, then the newest, and says if there is more.
func (c *Session) foremost(ctx context.Context, workspace string) (shown []*tasks.Task, more bool, err error) {
	for _, query := range []tasks.Query{{Attention: true, State: tasks.AwaitingApproval}, {Attention: true}, {}} {
		query.Workspace, query.Unfolded, query.Limit = workspace, true, tasksShown+1
		found, err := c.list(ctx, query)
		if err != nil {
			return nil, false, err
		}
		for _, task := range found {
			if !slices.ContainsFunc(shown, func(t *tasks.Task) bool { return t.ID == task.ID }) {
				shown = append(shown, task)
			}
		}
	}
	return shown[:min(len(shown), tasksShown)], len(shown) > tasksShown, nil
}

// since pages events from a cursor, or takes the latest if there is none.
func since(cursor *int64, query store.EventQuery) store.EventQuery {
	query.Limit, query.Latest = eventsShown, cursor == nil
	if cursor != nil {
		query.After = *cursor
	}
	return query
}

func cursorAfter(events []tasks.Event, cursor *int64) string {
	var seq int64
	if len(events) > 0 {
		seq = events[len(events)-1].Seq
	} else if cursor != nil {
		seq = *cursor
	}
	return strconv.FormatInt(seq, 10)
}

// raised leaves out the events that a task's own state already tells.
func raised(events []tasks.Event) []tasks.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e tasks.Event) bool {
		return e.Kind == tasks.EventApproval || e.Kind == tasks.EventEnded
	})
}
