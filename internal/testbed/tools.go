package testbed

import (
	"github.com/tidwall/gjson"

	"errandry/internal/tasks"
)

// Reply is a tool's structured content. Get reads paths from it, in gjson's syntax.
type Reply struct {
	gjson.Result
	Whole gjson.Result // with content and isError
}

// ID returns the task's id.
func (r Reply) ID() string { return r.Get("task_id").Str }

// State returns the task's state.
func (r Reply) State() string { return r.Get("state").Str }

// Live reports whether the task has yet to end.
func (r Reply) Live() bool { return tasks.State(r.State()).Live() }

// Approval returns the id of the pending approval.
func (r Reply) Approval() string { return r.Get("approval.approval_id").Str }

// Code returns the code of the task's or the call's error.
func (r Reply) Code() string { return r.Get("error.code").Str }

// Refused reports whether the call was a tool error.
func (r Reply) Refused() bool { return r.Whole.Get("isError").Bool() }

// ReplyOf reads the result of a tools/call.
func ReplyOf(result gjson.Result) Reply { return Reply{result.Get("structuredContent"), result} }

// Try calls a tool that may refuse.
func (c *Client) Try(tool string, args any) Reply {
	c.T.Helper()
	return ReplyOf(c.Request("tools/call", Args{"name": tool, "arguments": args}))
}

// Call calls a tool that must not refuse.
func (c *Client) Call(tool string, args any) Reply {
	c.T.Helper()
	reply := c.Try(tool, args)
	if reply.Refused() {
		c.T.Fatalf("%s was refused: %s", tool, reply.Whole.Get("content.0.text").Str)
	}
	return reply
}

// Tools lists the tools' names.
func (c *Client) Tools() (names []string) {
	c.T.Helper()
	for _, name := range c.Request("tools/list", Args{}).Get("tools.#.name").Array() {
		names = append(names, name.Str)
	}
	return names
}

// Action dispatches a block, and returns when it has ended or needs approval.
func (c *Client) Action(name string, input any) Reply {
	c.T.Helper()
	return c.Settle(c.Call("dispatch", Args{"controller": "actions", "action": name, "input": input}))
}

// Confirm calls confirm for the task's approval, and does not wait for the task.
func (c *Client) Confirm(task Reply, accept bool) Reply {
	c.T.Helper()
	return c.Call("confirm", Args{"approval_id": task.Approval(), "accept": accept, "wait_seconds": 0})
}

// Status returns the task as it is now.
func (c *Client) Status(task Reply) Reply {
	c.T.Helper()
	return c.Call("status", Args{"task_id": task.ID()})
}

// Settle waits until the task has ended or needs approval.
func (c *Client) Settle(task Reply) Reply {
	c.T.Helper()
	Eventually(c.T, "this task ends or asks: "+task.Raw, func() bool {
		if task.State() == "queued" || task.State() == "running" {
			task = c.Call("status", Args{"task_id": task.ID(), "wait_seconds": 10})
		}
		return task.State() != "queued" && task.State() != "running"
	})
	return task
}

// Expect waits until the task is in a state, and fails if it ends in another.
func (c *Client) Expect(task Reply, state string) Reply {
	c.T.Helper()
	return expect(c.T, task, state, func() Reply { return c.Status(task) })
}

func expect(t T, task Reply, state string, look func() Reply) Reply {
	t.Helper()
	Eventually(t, "this task is "+state+": "+task.Raw, func() bool {
		if task = look(); task.State() != state && !task.Live() && task.Code() != "unavailable" {
			t.Fatalf("the task did not become %s: %s", state, task.Whole.Raw)
		}
		return task.State() == state
	})
	return task
}

// Output returns the whole of one of a task's streams.
func (c *Client) Output(task Reply, stream string) (text string) {
	c.T.Helper()
	for offset := int64(0); ; {
		page := c.Call("output", Args{"task_id": task.ID(), "stream": stream, "offset": offset})
		text += page.Get("text").Str
		if offset = page.Get("next_offset").Int(); offset == 0 {
			return text
		}
	}
}
