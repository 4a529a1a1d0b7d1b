package service

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/store"
	"errandry/internal/tasks"
)

func (c *Session) history(ctx context.Context, args api.HistoryArgs) ([]api.Row, error) {
	if args.State != "" && !slices.Contains(tasks.States, args.State) {
		return nil, fault.New(fault.InvalidInput, "there is no state %.32q; there are: %s", args.State, tasks.States)
	}
	query := tasks.Query{
		Controller: args.Controller, State: args.State, Live: args.Live, Attention: args.Attention,
		Unfolded: !args.Hooks, Before: args.Before, Limit: min(cmp.Or(max(args.Limit, 0), 50), 1000),
	}
	var err error
	if !args.All {
		if query.Workspace, err = c.pick(ctx, args.Workspace); err != nil {
			return nil, err
		}
	}
	found, err := c.list(ctx, query)
	rows := make([]api.Row, len(found))
	for i, task := range found {
		rows[i] = row(task)
	}
	return rows, err
}

func (c *Session) inspect(ctx context.Context, args api.InspectArgs) (detail api.Detail, err error) {
	task, err := c.task(ctx, args.TaskID)
	if err != nil {
		return detail, err
	}
	task = c.explained(ctx, task)
	detail = api.Detail{Row: row(task), Task: present(task), Instruction: task.Order.Instruction, Approvals: slices.Clone(task.Approvals)}
	detail.Input, _ = plainjson.Fit(task.Order.Input, 64<<10)
	for i := range detail.Approvals {
		detail.Approvals[i].Forms = nil
	}
	events, err := c.Store.Events(ctx, store.EventQuery{TaskID: task.ID, Quiet: true, Latest: true, Limit: 200})
	if err != nil {
		return detail, err
	}
	detail.Timeline = presentEvents(events)
	detail.Streams, err = c.Store.Streams(ctx, task.ID)
	return detail, err
}

func (c *Session) changes(ctx context.Context, seen api.Counts) (now api.Counts, err error) {
	err = c.until(ctx, longPoll, append([]string{tasks.AnyTask}, registryTopics...), func() (string, bool, error) {
		now = api.Counts{Tasks: c.taskChanges.Count(), Registry: c.registryChanges.Count()}
		return "waiting for a change", now != seen, nil
	})
	return now, err
}

func (c *Session) audit(ctx context.Context, args api.AuditArgs) ([]store.Audited, error) {
	return c.Store.Audit(ctx, args.After, 1000)
}

// keepWithinRetention prunes a minute after the start, and then every hour.
func (s *Service) keepWithinRetention(ctx context.Context) {
	for pause := time.Minute; ; pause = time.Hour {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if removed, err := s.Prune(ctx); err != nil {
			slog.Warn("cannot prune old tasks", "error", err)
		} else if removed > 0 {
			slog.Info("pruned old tasks", "count", removed)
		}
	}
}

// Prune applies the retention now. While the configuration is broken, it does
// nothing: the user may have asked to keep more than the defaults do.
func (s *Service) Prune(ctx context.Context) (removed int, err error) {
	snapshot := s.registry.Snapshot("", s.OwnEnv, nil)
	if snapshot.Err != nil {
		return 0, snapshot.Err
	}
	return s.Store.Prune(ctx, snapshot.Config.Retention, time.Now())
}
