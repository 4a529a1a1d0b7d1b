package service

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"errandry/adapters"
	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/internal/tasks"
)

const (
	instructionLimit = 256 << 10
	idLimit          = 256
	nestingLimit     = 64
)

func (c *Session) dispatch(ctx context.Context, args api.DispatchArgs) (api.Task, error) {
	sub, err := c.submission(ctx, args)
	if err != nil {
		return api.Task{}, err
	}
	wait := waitFor(ctx, args.WaitSeconds, usualWait)
	var task *tasks.Task
	var delivery adapters.Delivery
	if args.TaskID == "" {
		task, err = c.Submit(ctx, args.Workspace, sub)
	} else {
		task, delivery, err = c.followUp(ctx, args.TaskID, sub)
	}
	if err != nil {
		return api.Task{}, err
	}
	reply, err := c.follow(ctx, task, wait, nil)
	reply.Delivery = string(delivery)
	return reply, err
}

// Submit makes a task in the named workspace, or in the caller's default one.
func (c *Session) Submit(ctx context.Context, workspace string, sub tasks.Submission) (*tasks.Task, error) {
	scope, err := c.In(ctx, workspace)
	if err != nil {
		return nil, err
	}
	if c.backlog.full(ctx, c.Store) {
		return nil, fault.New(fault.RateLimited, "%d tasks are already live; wait for some to end, or cancel them", liveLimit)
	}
	if len(sub.Input) == 0 {
		sub.Input = json.RawMessage("{}")
	}
	return c.life.Submit(ctx, scope, sub)
}

// followUp steers a task while it lives, and continues its session after.
func (c *Session) followUp(ctx context.Context, id string, sub tasks.Submission) (*tasks.Task, adapters.Delivery, error) {
	task, err := c.task(ctx, id)
	switch {
	case err != nil:
		return nil, "", err
	case task.Session == "":
		return nil, "", fault.New(fault.InvalidInput, "%s tasks cannot be steered or continued; dispatch without task_id to start another", task.Controller)
	case task.Person != c.Person:
		return nil, "", fault.New(fault.Forbidden, "only %s can steer or continue this task", task.Person)
	case cmp.Or(sub.Controller, task.Controller) != task.Controller:
		return nil, "", fault.New(fault.InvalidInput, "task %s belongs to the %s controller", task.ID, task.Controller)
	case strings.TrimSpace(sub.Instruction) == "":
		return nil, "", fault.New(fault.InvalidInput, "dispatch with a task_id needs an instruction; to wait for the task, call status")
	}
	sub.Controller, sub.Session, sub.Continues = task.Controller, task.Session, task.ID
	if len(sub.Input) == 0 || string(sub.Input) == "{}" {
		sub.Input = task.Order.Input
	}
	scope, err := c.In(ctx, task.Workspace)
	if err != nil {
		return nil, "", err
	}
	task, delivery, err := c.life.Steer(ctx, scope, task, sub)
	if errors.Is(err, tasks.ErrEnded) {
		task, err = c.life.Submit(ctx, scope, sub)
		delivery = adapters.Continued
	}
	return task, delivery, err
}

func (c *Session) submission(ctx context.Context, args api.DispatchArgs) (sub tasks.Submission, err error) {
	switch {
	case args.Controller == "" && args.TaskID == "":
		return sub, fault.New(fault.InvalidInput, "controller is required; this tool's description lists them")
	case len(args.Instruction) > instructionLimit:
		return sub, fault.New(fault.TooLarge, "the instruction is over %d KiB; put the material in a file and name that", instructionLimit>>10)
	case max(len(args.Action), len(args.ThreadID), len(args.RequestID)) > idLimit:
		return sub, fault.New(fault.TooLarge, "action, thread_id and request_id take at most %d bytes", idLimit)
	}
	meta := api.MetaOf(ctx)
	sub = tasks.Submission{ID: meta.Key, RequestID: args.RequestID}
	sub.Request = tasks.Request{Controller: args.Controller, Instruction: args.Instruction, Action: args.Action}
	sub.Caller = adapters.Caller{Client: scrub.Line(cmp.Or(meta.Client, c.Channel), 64), Connection: c.Connection, Thread: cmp.Or(args.ThreadID, c.Connection)}
	if sub.Input, err = shaped("input", args.Input, '{', "an object"); err == nil {
		sub.Caller.Messages, err = shaped("messages", args.Messages, '[', "a list")
	}
	return sub, err
}

// shaped checks the kind and the depth of a JSON argument. Null counts as absent.
func shaped(name string, doc json.RawMessage, opening byte, kind string) (json.RawMessage, error) {
	if len(doc) == 0 || string(doc) == "null" {
		return nil, nil
	}
	if doc[0] != opening {
		return nil, fault.New(fault.InvalidInput, "%s must be %s, not %s", name, kind, scrub.Line(string(doc), 40))
	}
	if bytes.Count(doc, []byte("{"))+bytes.Count(doc, []byte("[")) > nestingLimit && depth(doc) > nestingLimit {
		return nil, fault.New(fault.TooLarge, "%s is nested more than %d levels deep", name, nestingLimit)
	}
	return doc, nil
}

// depth measures the nesting of a valid document.
func depth(doc []byte) (deepest int) {
	level := 0
	for token := range scrub.Tokens(doc) {
		switch token[0] {
		case '{', '[':
			level++
			deepest = max(deepest, level)
		case '}', ']':
			level--
		}
	}
	return deepest
}

func (c *Session) cancel(ctx context.Context, args api.CancelArgs) (api.Task, error) {
	id, err := args.TaskID, error(nil)
	if id == "" {
		if id, err = c.soleTask(ctx, args.Controller); err != nil {
			return api.Task{}, err
		}
	}
	task, err := c.task(ctx, id)
	if err != nil {
		return api.Task{}, err
	}
	if args.Controller != "" && args.Controller != task.Controller {
		return api.Task{}, fault.New(fault.NotFound, "there is no %.64q task %s; give its task_id alone", args.Controller, task.ID)
	}
	if task.State.Live() {
		entry := c.entry("cancel", task.Label)
		entry.Workspace, entry.TaskID, entry.AskedBy = task.Workspace, task.ID, task.Person
		waiting, stop := context.WithTimeout(ctx, longestWait(ctx))
		defer stop()
		if task, err = c.life.Cancel(waiting, task, entry); err != nil {
			return api.Task{}, err
		}
	}
	return c.follow(ctx, task, 0, nil)
}

// soleTask finds the caller's one live task. Tasks of other open connections
// are not theirs; those of an earlier connection of the same client are.
func (c *Session) soleTask(ctx context.Context, controller string) (string, error) {
	scope, err := c.In(ctx, "")
	if err != nil {
		return "", err
	}
	live, err := c.list(ctx, tasks.Query{Person: c.Person, Controller: controller, Live: true})
	if err != nil {
		return "", err
	}
	client := cmp.Or(api.MetaOf(ctx).Client, c.Channel)
	live = slices.DeleteFunc(live, func(t *tasks.Task) bool {
		_, open := c.connections.Load(t.Connection)
		return t.Connection != c.Connection && (open || t.Client != client || t.Workspace != scope.Workspace.Name)
	})
	switch {
	case controller == "":
		return "", fault.New(fault.InvalidInput, "give a task_id, or a controller where you have exactly one live task")
	case len(live) == 1:
		return live[0].ID, nil
	case len(live) == 0:
		return "", fault.New(fault.NotFound, "you have no live %.64q task; status lists the tasks", controller)
	}
	var choices []string
	for _, task := range live[:min(len(live), 10)] {
		choices = append(choices, task.ID+" ("+task.Label+")")
	}
	return "", fault.New(fault.Ambiguous, "you have %d live %s tasks; give a task_id: %s", len(live), controller, strings.Join(choices, ", "))
}
