// Package coding is the controller of coding agents. It picks the executor and
// the folder, issues the session, and says when a person has to agree first.
package coding

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/kballard/go-shellquote"

	"errandry/adapters"
	"errandry/adapters/agent"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/scrub"
	"errandry/internal/tasks"
	"errandry/registry"
)

const need = "role:" + agent.Role

// Controller plans coding tasks.
type Controller struct{ adapters map[string]agent.Adapter }

// New returns the controller of the executors on these adapters.
func New(backends ...agent.Adapter) *Controller {
	c := &Controller{adapters: map[string]agent.Adapter{}}
	for _, adapter := range backends {
		c.adapters[adapter.Spec().Name] = adapter
	}
	return c
}

// Spec implements controllers.Controller.
func (c *Controller) Spec() registry.ControllerSpec {
	return registry.ControllerSpec{
		Name: "coding",
		Summary: "a coding agent does `instruction` in its own copy of the repository; `input` may have executor, readonly, in_place, base (git ref). " +
			"With `task_id` it steers or continues that task. The actions apply-changes and discard-changes take its task_id.",
		Slots:   8,
		Missing: c.missing,
	}
}

// Offers implements controllers.Controller.
func (c *Controller) Offers(scope *adapters.Scope) []string {
	if len(c.executors(scope.Snapshot)) == 0 {
		return nil
	}
	return []string{need}
}

// Trust implements controllers.Truster.
func (c *Controller) Trust(scope *adapters.Scope, name string) (adapters.Consent, error) {
	if strings.TrimPrefix(name, "file:") == agent.IncludeFile {
		_, consent, err := agent.Included(scope)
		return consent, err
	}
	for _, executor := range c.executors(scope.Snapshot) {
		if name == "agent:"+executor.Name {
			program, _ := c.adapters[executor.Adapter].Describe(executor)
			return unsandboxed(executor, program), nil
		}
	}
	return adapters.Consent{}, fault.New(fault.NotFound, "there is no agent or file %.64q to trust", name)
}

// Plan implements controllers.Controller.
func (c *Controller) Plan(ctx context.Context, scope *adapters.Scope, request tasks.Request) (*tasks.Plan, error) {
	input, err := readInput(request)
	if err != nil {
		return nil, err
	}
	plan := &tasks.Plan{Label: request.Instruction, Session: cmp.Or(request.Session, uuid.NewString()), Need: need}
	if request.Session != "" {
		if input, plan.Worker, err = continued(ctx, scope, request.Session, input); err != nil {
			return nil, err
		}
	}
	if plan.Executor, err = c.choose(scope.Snapshot, input.Executor); err != nil {
		return nil, err
	}
	program, sandboxed := c.adapters[plan.Executor.Adapter].Describe(plan.Executor)
	input.Executor, plan.Vars = plan.Executor.Name, program.Vars()
	if input.InPlace, err = inPlace(scope, input, sandboxed); err != nil {
		return nil, err
	}

	// Whether a task has effects is the host's finding, whatever a manifest says.
	operation := agent.OpRun
	if input.ReadOnly {
		operation = agent.OpReview
	}
	plan.Operation, _ = plan.Executor.Operation(operation)
	plan.Operation.ReadOnly, plan.Operation.Trust = input.ReadOnly && sandboxed, registry.Untrusted

	plan.Lock, plan.Consent = "session:"+plan.Session, unsandboxed(plan.Executor, program)
	if sandboxed {
		plan.Consent.Required, plan.Consent.Summary = false, "Run "+input.Executor+" in its sandbox"
	}
	if input.InPlace {
		plan.Lock, plan.Consent.Required, plan.Consent.Subject = agent.WorkspaceLock(scope), true, ""
		plan.Consent.Summary += ", directly on the files in " + scope.Workspace.Dir
	}
	plan.Consent.Summary += ": " + scrub.Line(request.Instruction, 200)
	plan.Consent.Detail += "Instruction:\n" + request.Instruction
	plan.Input, err = plainjson.Marshal(input)
	return plan, err
}

func readInput(request tasks.Request) (input agent.Input, err error) {
	switch {
	case strings.TrimSpace(request.Instruction) == "":
		return input, fault.New(fault.InvalidInput, "coding needs an instruction: what the agent should do")
	case request.Action != "":
		return input, fault.New(fault.InvalidInput, "coding takes no action; dispatch %.64q to the actions controller", request.Action)
	}
	if err := agent.InputSchema.Validate(request.Input); err != nil {
		return input, fault.New(fault.InvalidInput, "coding takes executor, readonly, in_place and base as input: %w", err)
	}
	return input, json.Unmarshal(request.Input, &input)
}

// continued returns the input that a session began with, and the worker that has it.
func continued(ctx context.Context, scope *adapters.Scope, id string, input agent.Input) (agent.Input, string, error) {
	session, err := agent.LoadSession(ctx, scope, id)
	if err != nil || session.Task == "" {
		return input, "", err
	}
	kept := session.Input
	if cmp.Or(input.Executor, kept.Executor) != kept.Executor || cmp.Or(input.Base, kept.Base) != kept.Base ||
		input.InPlace && !kept.InPlace || input.ReadOnly != kept.ReadOnly {
		return input, "", fault.New(fault.InvalidInput, "a session keeps the executor, readonly, in_place and base that it began with; leave out input, or task_id")
	}
	task, err := scope.Ledger.Task(ctx, session.Task)
	if fault.Is(err, fault.NotFound) {
		err = nil
	}
	return kept, task.Worker, err
}

// inPlace reports whether the agent can change the workspace's own files.
func inPlace(scope *adapters.Scope, input agent.Input, sandboxed bool) (bool, error) {
	direct := input.InPlace || !agent.InRepository(scope)
	switch home, _ := filepath.Rel(scope.Workspace.Dir, scope.Home); {
	case direct && input.Base != "":
		return false, fault.New(fault.InvalidInput, "base needs a worktree, so it works neither with in_place nor outside a git repository")
	case !direct || input.ReadOnly && sandboxed:
		return false, nil
	case filepath.IsLocal(home):
		return false, fault.New(fault.Forbidden, "Errandry's own folder %s is inside this workspace, so no agent may edit it in place; open a narrower workspace", scope.Home)
	}
	return true, nil
}

// unsandboxed is the consent to an agent that can do whatever the user can.
func unsandboxed(executor *registry.Executor, program agent.Program) adapters.Consent {
	version := fmt.Sprintf("%x", sha256.Sum256(executor.Settings))
	if executor.File != "" {
		files, _ := executor.Digest() // what it could not read is part of the digest
		version += files
	}
	consent := adapters.Consent{
		Required: true, Summary: "Run " + executor.Name + ", which has no sandbox", Origin: executor.Origin(),
		Subject: "agent:" + executor.Name, Version: version,
	}
	if len(program.Command) > 0 {
		consent.Detail = "Command: " + shellquote.Join(program.Command...) + "\n"
	}
	return consent
}
