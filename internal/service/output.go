package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"errandry/adapters"
	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/scrub"
	"errandry/internal/tasks"
	"errandry/registry"
)

const (
	modelPage  = 14 << 10
	personPage = 1 << 20
	longPoll   = 30 * time.Second
)

// usualStreams are empty, rather than unknown, on a task that has none.
var usualStreams = []string{tasks.ResultStream, tasks.LogStream, "diff"}

func (c *Session) output(ctx context.Context, args api.OutputArgs) (none adapters.ToolResult, err error) {
	page, err := c.read(ctx, api.ReadArgs{OutputArgs: args, Limit: modelPage})
	if err != nil {
		return none, err
	}
	reply := struct {
		Text       string `json:"text"`
		NextOffset int64  `json:"next_offset,omitempty"`
		Size       int64  `json:"size"`
		Live       bool   `json:"live,omitempty"`
		Trust      string `json:"trust"`
	}{Size: page.Size, Live: page.Live, Trust: registry.Untrusted}

	if strings.HasPrefix(page.Type, "image/") {
		args.Offset, reply.Text = 0, "The image is attached."
		if page, err = c.read(ctx, api.ReadArgs{OutputArgs: args}); err != nil {
			return none, err
		}
		result, err := adapters.Structured(reply)
		return *result.WithImage(page.Type, page.Data), err
	}
	if page.Type != "" {
		return none, fault.New(fault.InvalidInput, "the %s stream is not text; read one of: %s", args.Stream, strings.Join(usualStreams, ", "))
	}
	// Escaping can multiply a page's size.
	reply.Text = string(page.Data)
	for doc, _ := plainjson.Marshal(reply.Text); len(doc) > replyLimit; doc, _ = plainjson.Marshal(reply.Text) {
		reply.Text = reply.Text[:scrub.Boundary(reply.Text, len(reply.Text)*3/4)]
	}
	if next := page.Offset + int64(len(reply.Text)); next < page.Size {
		reply.NextOffset = next
	}
	result, err := adapters.Structured(reply)
	return *result, err
}

func (c *Session) read(ctx context.Context, args api.ReadArgs) (page api.Page, err error) {
	task, err := c.task(ctx, args.TaskID)
	if err != nil {
		return page, err
	}
	stream, wait := cmp.Or(args.Stream, tasks.ResultStream), time.Duration(0)
	if args.Follow {
		wait = longPoll
	}
	limit := min(max(cmp.Or(args.Limit, personPage), utf8.UTFMax), personPage)
	err = c.until(ctx, wait, []string{tasks.Changed(task.ID)}, func() (string, bool, error) {
		// The task first: if it has ended, then the stream read after it is whole.
		task, err := c.Store.Task(ctx, task.ID)
		if err == nil {
			page, err = c.page(ctx, task, stream, args.Offset, limit)
		}
		return "waiting for output", len(page.Data) > 0 || !page.Live, err
	})
	if err == nil && page.Size == 0 && !slices.Contains(usualStreams, stream) {
		err = fault.New(fault.NotFound, "the task has no stream %.64q, or no longer; the usual ones are: %s", stream, strings.Join(usualStreams, ", "))
	}
	return page, err
}

func (c *Session) page(ctx context.Context, task *tasks.Task, stream string, offset, limit int64) (page api.Page, err error) {
	var inline []byte
	if stream == tasks.ResultStream && !task.Truncated {
		inline = tasks.ResultText(task.Result)
		page.Size = int64(len(inline))
	} else if page.Size, err = c.Store.Size(ctx, task.ID, stream); err != nil {
		return page, err
	}
	if offset < 0 {
		offset = max(page.Size+offset, 0)
	}
	page.Offset, page.Live = min(offset, page.Size), task.State.Live()

	// One byte more than the page shows whether the page ends inside a character.
	length := min(limit+1, page.Size-page.Offset)
	if inline != nil {
		page.Data = inline[page.Offset:][:length]
	} else if page.Data, page.Type, err = c.Store.Read(ctx, task.ID, stream, page.Offset, length); err != nil {
		return page, err
	}
	end := min(len(page.Data), int(limit))
	if page.Type == "" {
		end = scrub.Boundary(page.Data, end)
	}
	page.Data, page.Next = page.Data[:end], page.Offset+int64(end)
	for page.Type == "" && len(page.Data) > 0 && !utf8.RuneStart(page.Data[0]) {
		page.Data, page.Offset = page.Data[1:], page.Offset+1
	}
	return page, nil
}
