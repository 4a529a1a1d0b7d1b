package codex

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"errandry/adapters/agent"
	"errandry/internal/proc"
)

// sessionVariable marks the commands of a session, to find them by.
const sessionVariable = "ERRANDRY_SESSION"

// open starts or resumes the work's thread.
func (a *Adapter) open(ctx context.Context, launch agent.Launch, s settings, work *agent.Work) (agent.Agent, error) {
	server := a.pool.acquire(launch)
	t := &thread{Work: work, server: server, network: s.Network, release: func() { a.pool.release(server) }}
	params := threadParams(s, work)
	t.settings = fmt.Sprint(params)
	for _, other := range a.pool.all() {
		if other != server && work.Thread != "" {
			other.yield(ctx, work.Thread)
		}
	}
	var err error
	if t.id, err = server.load(ctx, t, params); err != nil {
		t.release()
		return nil, explain(err)
	}
	server.attach(t)
	return t, nil
}

// threadParams override whatever the user's or the project's configuration says.
func threadParams(s settings, work *agent.Work) object {
	params := object{
		"cwd": work.Dir, "approvalPolicy": "on-request", "approvalsReviewer": "user",
		// A thread that starts writable marks its project as trusted in the user's
		// configuration, and starts that project's MCP servers. Each turn is made
		// writable instead.
		"sandbox": "read-only",
		"config": object{
			"shell_environment_policy.set.TMPDIR":             work.Temp,
			"shell_environment_policy.set." + sessionVariable: work.Job.Session,

			// Without it, no model reports a plan.
			"tools.update_plan.enabled": true,
			// It would wait for the network for ever.
			"features.unbounded_connection_retries": false,
			// It would write the client's environment to disk.
			"features.shell_snapshot": false,
			// These start MCP servers.
			"features.plugins": false, "features.apps": false, "features.skill_mcp_dependency_install": false,
			// These start turns and threads that no task would own.
			"features.goals": false, "features.multi_agent": false, "agents.enabled": false,
		},
	}
	if s.Model != "" {
		params["model"] = s.Model
	}
	return params
}

// load returns the id of a thread that is ready for a turn.
func (s *server) load(ctx context.Context, t *thread, params object) (string, error) {
	if err := s.loggedIn(ctx); err != nil {
		return "", err
	}
	earlier := t.Work.Thread
	if warm := s.takeWarm(earlier); warm == t.settings {
		return earlier, nil
	} else if warm != "" {
		s.unsubscribe(earlier) // or Codex would ignore the new settings
	}
	if err := s.disableMCP(ctx, params); err != nil {
		return "", err
	}
	if earlier != "" {
		if err := s.resume(ctx, earlier, params); !refusedWith(err, "no rollout found") {
			return earlier, err
		}
	}
	var tools []object
	for _, tool := range t.Job.Tools() {
		tools = append(tools, object{"type": "function", "name": tool.Name, "description": tool.Description, "inputSchema": tool.Input})
	}
	params["dynamicTools"] = tools
	var reply struct{ Thread struct{ ID string } }
	err := s.call(ctx, "thread/start", params, &reply)
	return reply.Thread.ID, err
}

// resume is patient with a thread that a server still holds on its way out.
func (s *server) resume(ctx context.Context, id string, params object) error {
	params = maps.Clone(params)
	params["threadId"], params["excludeTurns"] = id, true
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if err := s.call(ctx, "thread/resume", params, nil); !refusedWith(err, "active writer") || time.Since(start) > 2*proc.Grace {
			return err
		}
	}
}

// disableMCP turns off each MCP server that the thread would inherit. They can
// only be turned off by name, and one of them may be Errandry itself.
func (s *server) disableMCP(ctx context.Context, params object) error {
	var reply struct {
		Config struct {
			Servers map[string]any `json:"mcp_servers"`
		}
	}
	err := s.call(ctx, "config/read", object{"cwd": params["cwd"]}, &reply)
	for server := range reply.Config.Servers {
		reply.Config.Servers[server] = object{"enabled": false}
	}
	if len(reply.Config.Servers) > 0 {
		params["config"].(object)["mcp_servers"] = reply.Config.Servers
	}
	return err
}

// explain gives a refusal its code and its fix.
func explain(err error) error {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return agent.Failure(agent.Failed, name, refused.Message)
	}
	return err
}
