// Package controllers is the contract of what a model may dispatch to. A
// controller turns a request into a plan for an executor; it runs nothing.
package controllers

import (
	"context"
	"strings"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/tasks"
	"errandry/registry"
)

// Controller plans requests.
type Controller interface {
	Spec() registry.ControllerSpec
	// Plan must be quick and have no effects: it runs before a dispatch is
	// acknowledged, and again just before the start. It need not look at grants
	// or validate the plan's input, since the lifecycle does both.
	Plan(ctx context.Context, scope *adapters.Scope, request tasks.Request) (*tasks.Plan, error)
	// Offers lists each Plan.Need that this machine can meet in the scope.
	Offers(scope *adapters.Scope) []string
}

// Truster is a controller with things that `errandry trust NAME` can name.
type Truster interface {
	// Trust returns what trusting the name would grant, or fault.NotFound.
	Trust(scope *adapters.Scope, name string) (adapters.Consent, error)
}

// Registry is the controllers that were wired in.
type Registry []Controller

// Specs describes them to assembly.
func (r Registry) Specs() []registry.ControllerSpec {
	specs := make([]registry.ControllerSpec, len(r))
	for i, controller := range r {
		specs[i] = controller.Spec()
	}
	return specs
}

// Plan hands a request to its controller, if that one is registered in the scope.
func (r Registry) Plan(ctx context.Context, scope *adapters.Scope, request tasks.Request) (*tasks.Plan, error) {
	snapshot := scope.Snapshot
	if snapshot.Err != nil {
		return nil, snapshot.Err
	}
	var names []string
	for _, controller := range r {
		name := controller.Spec().Name
		if !snapshot.Registered(name) {
			continue
		}
		if name == request.Controller {
			return controller.Plan(ctx, scope, request)
		}
		names = append(names, name)
	}
	if fix, ok := snapshot.NotSetUp[request.Controller]; ok {
		return nil, fault.New(fault.NotFound, "the %s controller is not set up: %s", request.Controller, fix)
	}
	return nil, fault.New(fault.NotFound, "there is no controller %.64q; use one of: %s", request.Controller, strings.Join(names, ", "))
}
