package actions

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/sandbox"
	"errandry/registry"
)

// unasked is the consent table for the user's own actions and the built-ins.
func unasked(op registry.Operation, enforced bool) bool {
	if op.Confirm != nil {
		return !*op.Confirm
	}
	return op.ReadOnly && enforced
}

func consent(snapshot *registry.Snapshot, program *registry.Program, op registry.Operation, input json.RawMessage) (adapters.Consent, error) {
	_, foreign := program.Origins()
	required := foreign || !unasked(op, enforced(program))
	if !required && op.ReadOnly {
		return adapters.Consent{}, nil // it is never shown, not even as a repeat, so its files need no digest
	}
	consent, err := describe(snapshot, program, op)
	consent.Required, consent.Input = required, input
	return consent, err
}

func enforced(program *registry.Program) bool {
	return program.Runtime == registry.Skill || sandbox.Available() == nil
}

// describe says what a program is, whatever its input.
func describe(snapshot *registry.Snapshot, program *registry.Program, op registry.Operation) (adapters.Consent, error) {
	action := program.Action
	var detail facts
	detail.add("Command", shellquote.Join(program.Argv...))
	if target, _ := filepath.EvalSymlinks(program.Entry); program.Runtime == registry.Skill || target != program.Entry && program.Entry != "" {
		detail.add("File", target)
	}
	detail.add("Folder", snapshot.Workspace)
	switch {
	case op.ReadOnly && enforced(program) && action.Network:
		detail.add("Access", "read-only, with the network")
	case op.ReadOnly && enforced(program):
		detail.add("Access", "read-only, with no network")
	case op.ReadOnly:
		detail.add("Access", "everything that you can do: it claims to be read-only, but "+sandbox.Available().Error())
	default:
		detail.add("Access", "everything that you can do")
	}
	detail.add("Variables and secrets", strings.Join(program.Env(), ", "))
	detail.add("Also covers", strings.Join(action.Covers, ", "))

	origins, _ := program.Origins()
	version, err := program.Version()
	return adapters.Consent{
		Summary: fmt.Sprintf("Run %s %s", action.Type, action.Name), Detail: detail.String(),
		Origin: strings.Join(origins, "; "), Subject: action.ID(), Version: version,
	}, err
}

// facts are labelled lines. A value cannot start a line, so it cannot pose as another fact.
type facts struct{ strings.Builder }

func (f *facts) add(label, value string) {
	if value != "" {
		f.WriteString(label + ": " + strings.ReplaceAll(value, "\n", "\n    | ") + "\n")
	}
}

// Trust says what trusting a block, capability, hook or executor would grant.
func (*Controller) Trust(scope *adapters.Scope, name string) (adapters.Consent, error) {
	snapshot := scope.Snapshot
	matches := map[string]func() (adapters.Consent, error){}
	action, notFound := snapshot.Action(name)
	if fault.Is(notFound, fault.Ambiguous) {
		return adapters.Consent{}, notFound
	} else if notFound == nil {
		matches[action.ID()] = func() (adapters.Consent, error) { return trustAction(snapshot, action) }
	}
	if hook := snapshot.Hook(strings.TrimPrefix(name, registry.HookType+":")); hook != nil {
		matches[hook.ID()] = func() (adapters.Consent, error) { return trustHook(snapshot, hook) }
	}
	executors := slices.Clone(snapshot.Executors)
	for _, unusable := range snapshot.Unusable {
		executors = append(executors, unusable.Executor)
	}
	if at := slices.IndexFunc(executors, func(e *registry.Executor) bool { return e.Foreign() && (e.Name == name || e.ID() == name) }); at >= 0 {
		matches[executors[at].ID()] = func() (adapters.Consent, error) { return trustExecutor(executors[at]) }
	}
	switch ids := slices.Sorted(maps.Keys(matches)); len(ids) {
	case 0:
		return adapters.Consent{}, notFound
	case 1:
		return matches[ids[0]]()
	default:
		return adapters.Consent{}, fault.New(fault.Ambiguous, "%q names several things; use one of: %s", name, strings.Join(ids, ", "))
	}
}

func trustAction(snapshot *registry.Snapshot, action *registry.Action) (adapters.Consent, error) {
	executor, err := snapshot.ExecutorFor(action)
	if err != nil {
		return adapters.Consent{}, err
	}
	op := executor.OperationFor(action)
	switch {
	case action.Source == registry.Builtin:
		return adapters.Consent{}, fault.New(fault.InvalidInput, "%s is built in, and trust does not change whether it asks", action.Name)
	case op.Confirm != nil && *op.Confirm && action.Type != registry.HookType:
		return adapters.Consent{}, fault.New(fault.InvalidInput, "%s asks every time; remove `confirm: true` from its manifest to trust it", action.Name)
	}
	program, err := snapshot.Program(executor, action)
	if err != nil {
		return adapters.Consent{}, err
	}
	consent, err := describe(snapshot, program, op)
	consent.Summary += " with any input, without asking"
	return consent, err
}

func trustHook(snapshot *registry.Snapshot, hook *registry.Hook) (consent adapters.Consent, err error) {
	if hook.Command != nil {
		consent, err = trustAction(snapshot, hook.Command)
	} else {
		consent = adapters.Consent{Subject: hook.ID(), Origin: hook.Origin()}
		consent.Version, err = snapshot.HookVersion(hook)
	}
	consent.Summary = fmt.Sprintf("Let hook %s fire on %s", hook.Name, hook.When)
	consent.Detail += "Hook: " + string(hook.Document())
	return consent, err
}

func trustExecutor(executor *registry.Executor) (adapters.Consent, error) {
	version, err := executor.Digest()
	return adapters.Consent{
		Summary: "Let executor " + executor.Name + " take the roles that it declares",
		Detail:  "Manifest: " + string(executor.Document()), Origin: executor.Origin(), Subject: executor.ID(), Version: version,
	}, err
}
