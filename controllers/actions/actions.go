// Package actions is the controller of action blocks and capabilities. It finds
// what runs an action, and applies the consent table to it.
package actions

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"errandry/adapters"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/tasks"
	"errandry/registry"
)

// Name is what `dispatch` calls this controller.
const Name = "actions"

// HookInput is the parameter in which a hook passes its event. No block has to declare it.
const HookInput = "hookInput"

// Refine completes the plan of a built-in block with what only its adapter's
// side can know, such as the diff that a person is asked to apply. The plan's
// input is valid. Like Plan, it has no effects.
type Refine func(ctx context.Context, scope *adapters.Scope, plan *tasks.Plan) error

// Controller plans actions.
type Controller struct{ refiners map[string]Refine }

// New returns the controller. Refiners are keyed by the names of built-in blocks.
func New(refiners map[string]Refine) *Controller { return &Controller{refiners} }

// Spec describes the controller.
func (*Controller) Spec() registry.ControllerSpec {
	return registry.ControllerSpec{
		Name: Name, Slots: 32,
		Summary: "runs a script or built-in: `action` is its name in `catalog`, `input` its parameters",
		Missing: func(s *registry.Snapshot) string {
			if len(s.Actions) == 0 {
				return "write a block with `errandry new block`"
			}
			return ""
		},
	}
}

// interpreters are what a team's worker may or may not have, by runtime.
var interpreters = map[string][]string{
	registry.Node: {"node"}, registry.Python: {"python3", "python"}, registry.PythonUV: {"uv"}, registry.Shell: {"sh"},
}

// Offers lists the runtimes that are installed.
func (*Controller) Offers(scope *adapters.Scope) (offers []string) {
	installed := func(program string) bool {
		_, err := scope.Env.LookPath(program)
		return err == nil
	}
	for _, runtime := range slices.Sorted(maps.Keys(interpreters)) {
		if slices.ContainsFunc(interpreters[runtime], installed) {
			offers = append(offers, "runtime:"+runtime)
		}
	}
	return offers
}

// Plan plans one run of an action.
func (c *Controller) Plan(ctx context.Context, scope *adapters.Scope, request tasks.Request) (*tasks.Plan, error) {
	action, err := find(scope.Snapshot, request)
	if err != nil {
		return nil, err
	}
	executor, err := scope.Snapshot.ExecutorFor(action)
	if err != nil {
		return nil, err
	}
	plan := &tasks.Plan{
		Label: action.Name, Action: action, Executor: executor,
		Operation: executor.OperationFor(action), Input: action.WithDefaults(request.Input),
	}
	if action.Exclusive {
		plan.Lock = "action:" + scope.Workspace.Name + ":" + action.ID()
	}
	if err := checkInput(plan, request); err != nil {
		return nil, err
	}
	if action.Source != registry.Builtin {
		return plan, planScript(scope.Snapshot, plan)
	}
	plan.Consent = adapters.Consent{Required: !unasked(plan.Operation, true), Origin: action.Origin(), Input: plan.Input}
	if refine := c.refiners[action.Name]; refine != nil {
		if err := validate(plan, plan.Operation.Input, plan.Input); err != nil {
			return nil, err
		}
		return plan, refine(ctx, scope, plan)
	}
	return plan, nil
}

func find(snapshot *registry.Snapshot, request tasks.Request) (*registry.Action, error) {
	if hook := snapshot.Hook(request.Hook); hook != nil && hook.Command != nil && request.Action == hook.ID() {
		return hook.Command, nil
	}
	if strings.TrimSpace(request.Action) == "" {
		return nil, fault.New(fault.InvalidInput, "the actions controller needs `action`, the name of a block or capability; `catalog` lists them")
	}
	return snapshot.Action(request.Action)
}

// checkInput leaves the lifecycle one schema to hold the whole input to, and
// checks here what does not fit that: a second schema, and a hook's event.
func checkInput(plan *tasks.Plan, request tasks.Request) error {
	declared, own := plan.Action.Input, plan.Operation.Input
	if request.Hook == "" {
		if plan.Operation.Input = cmp.Or(declared, own); declared == nil {
			return nil
		}
		return validate(plan, own, plan.Input)
	}
	plan.Operation.Input = nil
	if declared.Validate(plan.Input) == nil && own.Validate(plan.Input) == nil {
		return nil
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(plan.Input, &fields) // a request's input is an object
	delete(fields, HookInput)
	rest, _ := plainjson.Marshal(fields)
	return cmp.Or(validate(plan, declared, rest), validate(plan, own, rest))
}

func validate(plan *tasks.Plan, schema *registry.Schema, input json.RawMessage) error {
	if err := schema.Validate(input); err != nil {
		return fault.New(fault.InvalidInput, "the input for %s is not valid: %w", plan.Label, err)
	}
	return nil
}

func planScript(snapshot *registry.Snapshot, plan *tasks.Plan) error {
	program, err := snapshot.Program(plan.Executor, plan.Action)
	if err != nil {
		return err
	}
	if interpreters[program.Runtime] != nil && program.Venv == "" {
		plan.Need = "runtime:" + program.Runtime
	}
	for _, name := range program.Env() {
		if secret, ok := snapshot.Config.Secrets[name]; ok {
			plan.Vars = append(plan.Vars, environ.Names(append([]string{secret.File}, secret.Command...)...)...)
		} else {
			plan.Vars = append(plan.Vars, name)
		}
	}
	if _, foreign := program.Origins(); foreign {
		plan.Operation.Trust = registry.Untrusted
	}
	plan.Consent, err = consent(snapshot, program, plan.Operation, plan.Input)
	return err
}
