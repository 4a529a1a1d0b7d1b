package tasks

import (
	"context"
	"encoding/json"
	"io"

	"github.com/google/uuid"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/scrub"
	"errandry/registry"
)

// directLimit bounds the result of a block that is called as a tool, which has
// no task whose output could be paged.
const directLimit = 15 << 10

func (l *Lifecycle) planBlock(ctx context.Context, scope *adapters.Scope, name string, input json.RawMessage) (*Plan, error) {
	plan, err := l.world.PlanBlock(ctx, scope, name, input)
	if err != nil {
		return nil, err
	}
	return plan, plan.check(input)
}

// CallBlock runs a read-only block as a direct tool, with no task.
func (l *Lifecycle) CallBlock(ctx context.Context, scope *adapters.Scope, name string, input json.RawMessage) (*adapters.ToolResult, error) {
	plan, err := l.planBlock(ctx, scope, name, input)
	if err != nil {
		return nil, err
	}
	if _, needed := consentFor(scope, plan, false); needed || !plan.Operation.ReadOnly {
		return nil, fault.New(fault.Forbidden, "%s needs a person's approval, which a direct tool cannot ask for; dispatch it instead", plan.Label)
	}
	host := &directHost{}
	job := NewJob(scope, host, plan)
	job.TaskID = uuid.NewString()
	result, err := l.execute(ctx, job)
	if err != nil {
		return nil, &fault.Error{Code: fault.From(err).Code, Message: host.secrets.Text(err.Error())}
	}
	fitted, cut := plainjson.Fit(scrubbed(result, &host.secrets), directLimit)
	return adapters.Structured(struct {
		Result    json.RawMessage `json:"result"`
		Truncated bool            `json:"truncated,omitempty"`
		Trust     string          `json:"trust"`
	}{fitted, cut, registry.Untrusted})
}

// directHost records nothing, and refuses whatever only a task may do.
type directHost struct{ secrets scrub.Secrets }

var errDirect = fault.New(fault.Forbidden, "a direct tool cannot do this; dispatch it instead")

func (h *directHost) Redact(secrets ...string)                  { h.secrets.Add(secrets...) }
func (*directHost) Log() io.Writer                              { return io.Discard }
func (*directHost) Progress(string)                             {}
func (*directHost) Note(adapters.Facts) error                   { return nil }
func (*directHost) Attach(string, adapters.Attachment) error    { return nil }
func (*directHost) Steers() <-chan adapters.Steer               { return nil }
func (*directHost) Tools() []registry.Tool                      { return nil }
func (*directHost) Raise(adapters.Event) error                  { return errDirect }
func (*directHost) Ask(context.Context, adapters.Consent) error { return errDirect }

func (*directHost) RunBlock(context.Context, adapters.Block) (any, error) { return nil, errDirect }

func (*directHost) CallTool(context.Context, string, json.RawMessage) (*adapters.ToolResult, error) {
	return nil, errDirect
}
