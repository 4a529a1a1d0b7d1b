// Package clock is an example adapter. It brings one block, `wait`, which runs
// inside the daemon. docs/adapters.md goes through it.
package clock

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"errandry/adapters"
	"errandry/registry"
)

const input = `{"type": "object", "required": ["seconds"], "additionalProperties": false,
	"properties": {"seconds": {"type": "number", "minimum": 0, "maximum": 86400}}}`

// Adapter waits.
type Adapter struct{}

// Spec declares an operation, an executor that has it, and a block that runs it.
func (Adapter) Spec() registry.AdapterSpec {
	return registry.AdapterSpec{
		Name:       "clock",
		Operations: []registry.Operation{{Name: "wait", ReadOnly: true, Resumable: true, Timeout: 25 * time.Hour}},
		Executors:  []registry.Executor{{Manifest: registry.Manifest{Name: "clock"}}},
		Actions: []registry.Action{{
			Manifest: registry.Manifest{Name: "wait", Description: "Raises an alert after some seconds"},
			Type:     registry.Block, Executor: "clock", ReadOnly: true, Input: registry.NewSchema(input),
		}},
	}
}

// Run counts from the task's first start, so a restart of the daemon loses no time.
func (Adapter) Run(ctx context.Context, job *adapters.Job) (any, error) {
	var params struct{ Seconds float64 }
	if err := json.Unmarshal(job.Input, &params); err != nil {
		return nil, err
	}
	due := job.Started.Add(time.Duration(params.Seconds * float64(time.Second)))
	job.Progress("waiting until " + due.Format(time.TimeOnly))
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(time.Until(due)):
		return "done", job.Raise(adapters.Event{Kind: "alert", Text: fmt.Sprintf("%g seconds have passed", params.Seconds)})
	}
}
