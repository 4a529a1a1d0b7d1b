// Package vision runs camera monitors, and takes snapshots. A monitor passes a
// camera's frames (capture) through a filter (gate) to a model (judge), and
// reports what comes out as events.
package vision

import (
	"context"
	"encoding/json"
	"time"

	"errandry/adapters"
	"errandry/adapters/vision/capture"
	"errandry/adapters/vision/gate"
	"errandry/adapters/vision/judge"
	"errandry/registry"
)

const name = "vision"

// channel is what tells the two hidden executors apart.
type channel struct {
	urgent   bool
	patience time.Duration
}

var channels = map[string]channel{
	"watch": {patience: 5 * time.Second},
	"guard": {patience: 2 * time.Second, urgent: true},
}

// order is a monitor's input, as the controller has completed it.
type order struct {
	Camera  string  `json:"camera"`
	Seconds float64 `json:"duration_seconds"`
	Once    bool    `json:"once"`
}

var orderSchema = registry.NewSchema(`{"type":"object","properties":{
	"camera":{"type":"string"},
	"urgent":{"type":"boolean"},
	"duration_seconds":{"type":"number","minimum":1,"maximum":86400},
	"once":{"type":"boolean"}
},"additionalProperties":false}`)

// Adapter owns the camera streams.
type Adapter struct{ hub capture.Hub }

// New returns an adapter with no camera open.
func New() *Adapter { return &Adapter{} }

// Spec describes the two hidden channels.
func (*Adapter) Spec() registry.AdapterSpec {
	operations := []registry.Operation{{Name: "monitor", Input: orderSchema, ReadOnly: true, Resumable: true}}
	hidden := func(channel string) registry.Executor {
		return registry.Executor{
			Manifest: registry.Manifest{Name: channel, Source: registry.Builtin},
			Adapter:  name, Operations: operations, Hidden: true,
		}
	}
	return registry.AdapterSpec{Name: name, Operations: operations, Executors: []registry.Executor{hidden("watch"), hidden("guard")}}
}

// Run watches until the monitor's time is up.
func (a *Adapter) Run(ctx context.Context, job *adapters.Job) (any, error) {
	m := &monitor{job: job, channel: channels[job.Executor.Name]}
	if err := json.Unmarshal(job.Input, &m.order); err != nil {
		return nil, err
	}
	config := job.Snapshot.Config
	source, err := capture.NewSource(config.Cameras[m.Camera], job.Env)
	if err != nil {
		return nil, err
	}
	if m.model, err = config.Vision.Resolve(job.Env); err != nil {
		return nil, err
	}
	job.Redact(append(source.Secrets, m.model.APIKey)...)
	if _, err := job.Ledger.Get(ctx, adapters.Checkpoint, job.TaskID, &m.tally); err != nil {
		return nil, err
	}
	m.judge = judge.New(m.model)
	m.gate = gate.New(gate.Policy{Patience: m.patience, Recheck: time.Duration(m.model.Recheck)}, m.Holding)

	lease := a.hub.Open(source)
	defer lease.Release()
	reason, err := m.run(ctx, lease.Updates)
	return m.summary(reason), err
}

// Close closes any camera that is still open.
func (a *Adapter) Close() error { return a.hub.Close() }
