package api

import "errandry/adapters"

// The ways to read a task's streams.
var (
	// Output is the output tool: a page of text for a model, or an image.
	Output = query[OutputArgs, adapters.ToolResult]("output")
	// Read returns a stream's bytes, for a person's tools.
	Read = query[ReadArgs, Page]("read")
)

// OutputArgs names a place in a stream.
type OutputArgs struct {
	TaskID string `json:"task_id"`
	Stream string `json:"stream,omitempty"`
	Offset int64  `json:"offset,omitempty"`
}

// ReadArgs names a part of a stream. A negative offset counts from its end.
type ReadArgs struct {
	OutputArgs
	Limit int64 `json:"limit,omitempty"` // 1 MiB by default and at most
	// Follow waits, for up to half a minute, until there is more or the task ends.
	Follow bool `json:"follow,omitempty"`
}

// Page is a part of a stream. A page of text holds whole characters.
type Page struct {
	Data   []byte `json:"data"`
	Type   string `json:"type,omitempty"` // empty for text
	Offset int64  `json:"offset"`
	Next   int64  `json:"next"`
	Size   int64  `json:"size"`
	Live   bool   `json:"live"` // the task may still add to it
}
