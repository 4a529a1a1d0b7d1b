// Package builtin is the adapter of the blocks that come with Errandry and run
// inside it.
package builtin

import (
	"context"
	"time"

	"errandry/adapters"
	"errandry/registry"
)

const (
	name       = "builtin"
	echo       = "echo"
	gitSummary = "git-summary"
)

// Adapter runs echo and git-summary.
type Adapter struct{}

// New returns the adapter.
func New() Adapter { return Adapter{} }

// Spec describes the blocks.
func (Adapter) Spec() registry.AdapterSpec {
	block := func(blockName, description string, input *registry.Schema) registry.Action {
		return registry.Action{
			Manifest: registry.Manifest{Name: blockName, Version: "1.0.0", Description: description},
			Type:     registry.Block, Executor: name, ReadOnly: true, Input: input,
		}
	}
	return registry.AdapterSpec{
		Name:       name,
		Operations: []registry.Operation{{Name: echo, ReadOnly: true}, {Name: gitSummary, ReadOnly: true, Timeout: time.Minute}},
		Executors:  []registry.Executor{{Manifest: registry.Manifest{Name: name, Version: "1.0.0", Description: "Runs the blocks that come with Errandry"}}},
		Actions: []registry.Action{
			block(echo, "Returns its input unchanged", nil),
			block(gitSummary, "The workspace's branch, uncommitted changes and latest commits", registry.NewSchema(summaryInput)),
		},
	}
}

// Run runs one of the blocks.
func (Adapter) Run(ctx context.Context, job *adapters.Job) (any, error) {
	if job.Operation.Name == gitSummary {
		return summarize(ctx, job)
	}
	return job.Input, nil
}
