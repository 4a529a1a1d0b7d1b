package service

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"errandry/adapters"
	"errandry/internal/api"
	"errandry/internal/plainjson"
	"errandry/internal/scrub"
	"errandry/internal/tasks"
	"errandry/registry"
)

// replyLimit keeps a reply under 16 KB, with room for what is added after it is fitted.
const replyLimit = 15_000

const approvalsShown = 4

// present shows a task to a model.
func present(task *tasks.Task) api.Task {
	reply := brief(task)
	reply.SessionID, reply.Result, reply.Truncated, reply.Error = task.Session, task.Result, task.Truncated, task.Error
	reply.Trust, reply.Facts, reply.Next = task.Trust, maps.Clone(task.Facts), next(task)
	delete(reply.Facts, adapters.Attention) // next says it
	for i, approval := range task.Pending() {
		if i > 0 && i < approvalsShown {
			reply.Others = append(reply.Others, *presentApproval(approval))
		}
	}
	return reply
}

func brief(task *tasks.Task) api.Task {
	reply := api.Task{TaskID: task.ID, Controller: task.Controller, Label: task.Label, State: task.State, Progress: task.Progress}
	if pending := task.Pending(); len(pending) > 0 {
		reply.Approval = presentApproval(pending[0])
	}
	return reply
}

func presentApproval(approval tasks.Approval) *api.Approval {
	return &api.Approval{ApprovalID: approval.ID, Summary: approval.Summary, ExpiresAt: approval.Expires.UTC().Truncate(time.Second)}
}

// next says in one line what a model can do now.
func next(task *tasks.Task) string {
	const wait = "call status with this task_id and wait_seconds 45: it returns as soon as there is news."
	switch {
	case task.State.Live() && task.Cancelling:
		return "It is being stopped. To see that finish, " + wait
	case task.State == tasks.AwaitingApproval:
		return "A person must decide. Call confirm with approval_id and accept true to ask them, or accept false to withdraw."
	case task.Parked:
		return "It cannot start until the user acts: tell them what progress says. It then starts by itself."
	case task.State.Live():
		return "It runs on its own, so you can do other work. To wait, " + wait
	case task.State == tasks.Unknown:
		return "Check whether its effects happened, and tell the user. Repeating it asks a person. " + task.Attention()
	case task.Attention() != "":
		return task.Attention()
	case task.State == tasks.Declined:
		return "Nothing ran. Do not dispatch it again unless the user asks."
	case task.State == tasks.Cancelled:
		return "It has stopped, and none of its processes is left."
	case task.State != tasks.Completed:
		return "See error. Call output with stream log for what it printed."
	case task.Truncated:
		return "The result is shortened. Call output with this task_id for all of it."
	case task.Session != "":
		return "Done. To continue this session, dispatch with this task_id and an instruction."
	}
	return "Done."
}

func presentAll(workspace string, shown []*tasks.Task, more bool) api.Overview {
	reply := api.Overview{Workspace: workspace, Tasks: []api.Task{}, Truncated: more, Trust: registry.Untrusted}
	for _, task := range shown {
		entry := brief(task)
		entry.Next = scrub.Clip(task.Attention(), 300)
		if task.Error != nil {
			entry.Error = new(*task.Error)
			entry.Error.Message = scrub.Line(task.Error.Message, 160)
		}
		reply.Tasks = append(reply.Tasks, entry)
	}
	switch {
	case len(shown) == 0:
		reply.Next = "There are no tasks. Call catalog to see what can be dispatched."
	case shown[0].State == tasks.AwaitingApproval:
		reply.Next = "Call confirm to ask a person about each pending approval."
	case slices.ContainsFunc(shown, func(t *tasks.Task) bool { return t.State.Live() }):
		reply.Next = "To wait for any of them, call status with this cursor and wait_seconds 45."
	default:
		reply.Next = "Nothing is running. Call status with a task_id for its result."
	}
	return reply
}

func presentEvents(events []tasks.Event) []api.Event {
	shown := make([]api.Event, len(events))
	for i, event := range events {
		shown[i] = api.Event{
			Kind: event.Kind, TaskID: event.TaskID, At: event.At.UTC().Truncate(time.Millisecond),
			Text: event.Text, Urgent: event.Urgent, ApprovalID: event.Approval, Facts: map[string]json.RawMessage{},
		}
		for name, value := range event.Facts {
			shown[i].Facts[name], _ = plainjson.Marshal(value)
		}
	}
	return shown
}

// fitTask shortens the parts of a task that came from outside until it fits.
func fitTask(reply api.Task) api.Task {
	if len(reply.Facts) == 0 && len(reply.Events) == 0 && len(reply.Others) == 0 {
		return reply // the rest is bounded when it is stored
	}
	for limit := 8 << 10; size(reply) > replyLimit && limit >= 64; limit /= 2 {
		reply.Result, _ = plainjson.Fit(reply.Result, limit)
		fitFacts(reply.Facts, limit)
		fitEvents(reply.Events, limit/4)
		reply.Truncated = true
	}
	return reply
}

func fitOverview(reply api.Overview) api.Overview {
	if size(reply) > replyLimit {
		fitEvents(reply.Events, 128)
	}
	for size(reply) > replyLimit && len(reply.Tasks) > 1 {
		reply.Tasks, reply.Truncated = reply.Tasks[:len(reply.Tasks)-1], true
	}
	return reply
}

func fitEvents(events []api.Event, limit int) {
	for i := range events {
		events[i].Text = scrub.Clip(events[i].Text, max(limit, 64))
		fitFacts(events[i].Facts, max(limit, 64))
	}
}

func fitFacts(facts map[string]json.RawMessage, limit int) {
	for name, value := range facts {
		facts[name], _ = plainjson.Fit(value, limit)
	}
}

func size(reply any) int {
	doc, _ := plainjson.Marshal(reply)
	return len(doc)
}

// row shows a task to a person, in a list.
func row(task *tasks.Task) api.Row {
	note := cmp.Or(task.Attention(), task.Progress)
	if pending := task.Pending(); len(pending) > 0 {
		note = pending[0].Summary
	} else if task.Error != nil {
		note = fmt.Sprint(task.Error)
	}
	return api.Row{
		TaskID: task.ID, Controller: task.Controller, Label: task.Label, State: task.State,
		Note: scrub.Line(note, 200), Attention: task.Attention() != "" || task.State == tasks.AwaitingApproval,
		Workspace: task.Workspace, Person: task.Person, Client: task.Client, Hook: task.Hook, Worker: task.Worker,
		Created: task.Created, Started: task.Started, Ended: task.Ended,
	}
}
