package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"errandry/adapters/agent"
	"errandry/internal/fault"
	"errandry/internal/proc"
	"errandry/internal/scrub"
)

// answerWithin bounds each call that does not wait for the model.
const answerWithin = 2 * time.Minute

// process is a running agent.
type process struct {
	name   string
	conn   *sdk.Connection
	can    sdk.AgentCapabilities
	stderr scrub.Tail
	stop   func() // returns once its whole tree is gone
}

// start launches an agent, and agrees on the protocol. It offers neither files
// nor terminals, so the agent uses its own, inside its supervised tree.
func start(ctx context.Context, name string, launch agent.Launch, dir string, handle sdk.MethodHandler) (*process, error) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	p, cmd := &process{name: name}, proc.Command(life, dir, launch.Env, launch.Argv...)
	cmd.Stderr = &p.stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		end()
		return nil, agent.Failure(agent.Failed, name, err.Error())
	}
	p.stop = sync.OnceFunc(func() {
		end()
		_ = cmd.Wait() // it was told to stop
	})
	p.conn = sdk.NewConnection(handle, in, out)
	p.conn.SetLogger(slog.New(slog.DiscardHandler)) // it would log the agent's words unscrubbed
	hello, err := call[sdk.InitializeResponse](ctx, p, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion: sdk.ProtocolVersionNumber, ClientInfo: &sdk.Implementation{Name: "errandry", Version: "1"},
	})
	if err == nil && hello.ProtocolVersion != sdk.ProtocolVersionNumber {
		err = agent.Failure(agent.Failed, name, fmt.Sprintf("it speaks version %d of the protocol, not %d", hello.ProtocolVersion, sdk.ProtocolVersionNumber))
	}
	if err != nil {
		p.stop()
		return nil, err
	}
	p.can = hello.AgentCapabilities
	return p, nil
}

func call[T any](ctx context.Context, p *process, method string, params any) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerWithin, agent.Failure(agent.Failed, p.name, "it did not answer "+method))
	defer cancel()
	reply, err := sdk.SendRequest[T](p.conn, ctx, method, params)
	if err = p.explain(ctx, err); fault.Is(err, agent.Died) { // before a turn, dying leaves nothing in doubt
		err = agent.Failure(agent.Failed, p.name, "it exited at its start: "+p.stderr.Last(500))
	}
	return reply, err
}

// authRequired is the protocol's one code for a failure of the model's provider.
const authRequired = -32000

// signs recognise the others, which each agent words in its own way.
var signs = []struct {
	code  fault.Code
	words []string
}{
	{agent.NotLoggedIn, []string{"unauthorized", "unauthenticated", "api key", "api_key", "api-key", "authentication"}},
	{fault.RateLimited, []string{"rate limit", "rate_limit", "usage limit", "too many requests", "quota"}},
	{agent.ContextFull, []string{"context window", "context length", "context_length", "prompt is too long"}},
	{agent.ModelUnreachable, []string{"fetch failed", "econnrefused", "unable to connect", "error sending request", "disconnected", "overloaded", "high demand"}},
}

// explain gives a failed call its code and its fix.
func (p *process) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case <-p.conn.Done():
		p.stop()
		return agent.Failure(agent.Died, p.name, cmp.Or(p.stderr.Last(500), "it exited"))
	default:
	}
	refused, ok := errors.AsType[*sdk.RequestError](err)
	if !ok {
		return agent.Failure(agent.Failed, p.name, err.Error())
	}
	said := strings.TrimSpace(refused.Message + " " + string(refused.Data))
	code := agent.CodeOfStatus(refused.Code) // some pass on the provider's HTTP status
	if refused.Code == authRequired {
		code = agent.NotLoggedIn
	}
	for _, sign := range signs {
		if slices.ContainsFunc(sign.words, func(word string) bool { return strings.Contains(strings.ToLower(said), word) }) {
			code = sign.code
			break
		}
	}
	return agent.Failure(code, p.name, said)
}
