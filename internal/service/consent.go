package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/tasks"
	"errandry/registry"
)

const formChannel = "form"

// asked finds the task of an approval, whose id starts with the task's.
func (c *Session) asked(ctx context.Context, approvalID string) (*tasks.Task, *tasks.Approval, error) {
	taskID, _, _ := strings.Cut(approvalID, ".")
	task, err := c.task(ctx, taskID)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return nil, nil, err
	}
	if err != nil || task.Approval(approvalID) == nil {
		return nil, nil, fault.New(fault.NotFound, "there is no approval %.64q; status lists those that are pending", approvalID)
	}
	return task, task.Approval(approvalID), nil
}

// mode says who may approve for this caller's client.
func (c *Session) mode(ctx context.Context, task *tasks.Task) (string, error) {
	scope, err := c.In(ctx, task.Workspace)
	if err != nil {
		return "", err
	}
	if scope.Snapshot.Err != nil {
		return "", scope.Snapshot.Err
	}
	approvals := scope.Snapshot.Config.Approvals
	mode := cmp.Or(approvals.Clients[api.MetaOf(ctx).Client], approvals.By)
	if mode == registry.ByClient && !c.May(api.ApproveRight) {
		mode = registry.ByForm
	}
	if mode == registry.ByForm && !c.May(api.FormRight) || c.Channel != ClientChannel {
		mode = registry.ByLocal
	}
	return mode, nil
}

func (c *Session) confirm(ctx context.Context, args api.ConfirmArgs) (api.Task, error) {
	if args.ApprovalID == "" || args.Accept == nil {
		return api.Task{}, fault.New(fault.InvalidInput, "confirm needs approval_id and accept")
	}
	if scope, err := c.In(ctx, ""); err == nil && scope.Snapshot.Err != nil {
		return api.Task{}, scope.Snapshot.Err
	}
	task, approval, err := c.asked(ctx, args.ApprovalID)
	if err != nil {
		return api.Task{}, err
	}
	mode, err := c.mode(ctx, task)
	if err != nil {
		return api.Task{}, err
	}
	decision := tasks.Decision{Person: c.Person, Channel: ClientChannel}
	switch pending := approval.Verdict == ""; {
	case !*args.Accept && (pending || approval.Verdict.Allows()):
		decision.Verdict = tasks.Deny
	case pending && mode == registry.ByClient:
		decision.Verdict = tasks.Approve
	case pending:
		return c.referToPerson(ctx, task, approval, args)
	}
	if decision.Verdict != "" {
		if task, err = c.life.Decide(ctx, task, approval.ID, decision); err != nil {
			return api.Task{}, err
		}
	}
	return c.follow(ctx, task, waitFor(ctx, args.WaitSeconds, usualWait), nil)
}

// referred is the key under which a session remembers that it has asked.
func referred(approvalID string) string { return "referred " + approvalID }

// alreadyAsked keeps a model from going round between confirm and status.
const alreadyAsked = "A person has been asked, and has not decided. Do not call confirm again: tell the user that it waits for them, in `errandry approve` or `errandry ui`. It then starts by itself."

// referToPerson answers a confirm that has decided nothing.
func (c *Session) referToPerson(ctx context.Context, task *tasks.Task, approval *tasks.Approval, args api.ConfirmArgs) (api.Task, error) {
	how := fmt.Sprintf("Ask the user to run `errandry approve %.8s` in a terminal of their own, or to open `errandry ui`", task.ID)
	if c.Person != LocalPerson {
		how += ", with --server and this server's address"
	} else if c.summon != nil && c.summon(c.Env, approval.ID) {
		how = "It is open in the user's browser: ask them to decide there"
	}
	c.told.add(approval.ID)
	c.told.add(referred(approval.ID))
	reply, err := c.follow(ctx, task, waitFor(ctx, args.WaitSeconds, usualWait), nil)
	if reply.Approval != nil && reply.Approval.ApprovalID == approval.ID {
		reply.Next = "Still pending: only a person can approve. " + how + ". It then starts by itself, and status shows the outcome."
	}
	return reply, err
}

func (c *Session) openForm(ctx context.Context, args api.ConfirmArgs) (form api.Form, err error) {
	task, approval, err := c.asked(ctx, args.ApprovalID)
	if err != nil || approval.Verdict != "" {
		return form, err
	}
	if mode, err := c.mode(ctx, task); err != nil || mode != registry.ByForm {
		return form, err
	}
	token, err := c.life.OpenForm(ctx, task, approval.ID)
	if fault.Is(err, fault.Conflict) {
		return form, nil // it has just been closed, as confirm will say
	}
	return api.Form{Token: token, Question: question(task, *approval)}, err
}

func (c *Session) answerForm(ctx context.Context, answer api.FormAnswer) (none api.None, err error) {
	task, approval, err := c.asked(ctx, answer.ApprovalID)
	if err != nil {
		return none, err
	}
	mode, err := c.mode(ctx, task)
	if err != nil {
		return none, err
	}
	// Clients do not check answers against the form, and the mode may have changed.
	if mode == registry.ByLocal || !slices.Contains(question(task, *approval).Verdicts(), answer.Verdict) {
		answer.Verdict = ""
	}
	_, err = c.life.AnswerForm(ctx, task, approval.ID, answer.Token, tasks.Decision{Verdict: answer.Verdict, Person: c.Person, Channel: formChannel})
	return none, err
}

func (c *Session) decided(ctx context.Context, args api.ConfirmArgs) (closed bool, err error) {
	taskID, _, _ := strings.Cut(args.ApprovalID, ".")
	err = c.until(ctx, safeWait, []string{tasks.Signalled(taskID)}, func() (string, bool, error) {
		_, approval, err := c.asked(ctx, args.ApprovalID)
		closed = err == nil && approval.Verdict != ""
		return "waiting for a person to decide", closed, err
	})
	return closed, err
}

func (c *Session) decide(ctx context.Context, args api.DecideArgs) (api.Task, error) {
	if mayRefuse := args.Verdict == tasks.Deny && c.May(api.DispatchRight); !mayRefuse && !c.May(api.ApproveRight) {
		return api.Task{}, lacks(api.ApproveRight)
	}
	task, _, err := c.asked(ctx, args.ApprovalID)
	if err == nil {
		task, err = c.life.Decide(ctx, task, args.ApprovalID, tasks.Decision{Verdict: args.Verdict, Person: c.Person, Channel: c.Channel})
	}
	if err != nil {
		return api.Task{}, err
	}
	return fitTask(present(task)), nil
}

func (c *Session) questions(ctx context.Context, args api.QuestionsArgs) ([]api.Question, error) {
	taskID, _, exact := strings.Cut(args.ID, ".")
	var waiting []*tasks.Task
	var err error
	if taskID == "" {
		waiting, err = c.list(ctx, tasks.Query{State: tasks.AwaitingApproval, Limit: 500})
	} else {
		waiting = make([]*tasks.Task, 1)
		waiting[0], err = c.task(ctx, taskID)
	}
	if err != nil {
		return nil, err
	}
	questions := []api.Question{}
	for _, task := range slices.Backward(waiting) {
		for _, approval := range task.Pending() {
			if !exact || approval.ID == args.ID {
				questions = append(questions, question(task, approval))
			}
		}
	}
	return questions, nil
}

func question(task *tasks.Task, approval tasks.Approval) api.Question {
	return api.Question{
		Consent: approval.Consent, ApprovalID: approval.ID, Stream: approval.Stream, ExpiresAt: approval.Expires,
		TaskID: task.ID, Label: task.Label, Workspace: task.Workspace, Person: task.Person, Client: task.Client,
	}
}
