package coding

import (
	"context"
	"strings"

	"errandry/adapters"
	"errandry/adapters/agent"
	"errandry/internal/tasks"
)

// PlanReview completes the plan of apply-changes or discard-changes: a person is
// shown the diffs, and the block runs where the worktrees are.
func PlanReview(ctx context.Context, scope *adapters.Scope, plan *tasks.Plan) error {
	selection, err := agent.Select(ctx, scope, plan.Operation.Name, plan.Input)
	if err != nil {
		return err
	}
	plan.Consent, plan.Worker, plan.Need = selection.Consent(scope), selection.Worker, ""
	plan.Label += " " + strings.Join(selection.Tasks(), ", ")
	if plan.Operation.Name == agent.ApplyChanges {
		plan.Lock = agent.WorkspaceLock(scope)
	}
	return nil
}
