package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/tasks"
	"errandry/internal/terminal"
)

var pendingTasks = api.HistoryArgs{All: true, State: tasks.AwaitingApproval}

func approveCommand(a *app) *cobra.Command {
	var yes, always bool
	cmd := &cobra.Command{
		Use: "approve [TASK|APPROVAL]", GroupID: decideGroup, Short: "See what is waiting, and decide", Args: cobra.MaximumNArgs(1),
		Long:              "Shows exactly what would run, and asks. Without an id it goes through all that is\npending. It needs a terminal.",
		Example:           "  errandry approve\n  errandry approve 3f2a",
		ValidArgsFunction: a.completeTasks(pendingTasks),
		RunE: func(cmd *cobra.Command, words []string) error {
			if err := needPerson("approve"); err != nil {
				return err
			}
			var verdict tasks.Verdict
			switch {
			case (yes || always) && len(words) == 0:
				return fault.New(fault.InvalidInput, "--yes and --always need the id of what you are approving")
			case always:
				verdict = tasks.Always
			case yes:
				verdict = tasks.Approve
			}
			return a.eachPending(cmd.Context(), strings.Join(words, ""), func(question api.Question) error {
				task, err := a.decide(cmd.Context(), question, verdict)
				if task == nil {
					return err
				}
				return a.showState(*task)
			})
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve without asking")
	cmd.Flags().BoolVar(&always, "always", false, "approve without asking, and trust this version from now on")
	return cmd
}

func denyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "deny TASK|APPROVAL", GroupID: decideGroup, Short: "Refuse a pending approval", Args: cobra.ExactArgs(1),
		Example:           "  errandry deny 3f2a",
		ValidArgsFunction: a.completeTasks(pendingTasks),
		RunE: func(cmd *cobra.Command, words []string) error {
			return a.eachPending(cmd.Context(), words[0], func(question api.Question) error {
				task, err := a.give(cmd.Context(), question, tasks.Deny)
				if err != nil {
					return err
				}
				return a.showState(*task)
			})
		},
	}
}

func (a *app) eachPending(ctx context.Context, id string, visit func(api.Question) error) error {
	questions, err := api.Questions.Call(ctx, a, api.QuestionsArgs{ID: id})
	if err != nil {
		return err
	}
	if len(questions) == 0 && id != "" {
		return fault.New(fault.NotFound, "%s is not waiting for a decision; `errandry tasks %.8s` shows what became of it", id, id)
	} else if len(questions) == 0 {
		a.err.Line("Nothing is waiting for a decision.")
	}
	for _, question := range questions {
		if err := visit(question); err != nil {
			return err
		}
	}
	return nil
}

// decide shows all of a question, and asks unless the verdict is given. It
// returns the task, or nil if the person left the question open.
func (a *app) decide(ctx context.Context, question api.Question, verdict tasks.Verdict) (*api.Task, error) {
	if question.Stream != "" {
		var whole strings.Builder
		if err := a.copyStream(ctx, &whole, api.ReadArgs{OutputArgs: api.OutputArgs{TaskID: question.TaskID, Stream: question.Stream}}); err != nil {
			return nil, err
		}
		question.Detail = whole.String()
	}
	screen := a.err
	screen.Line("\n%s", screen.Paint(terminal.Bold, question.Summary))
	if question.Detail != "" {
		screen.Line("\n    %s\n", strings.ReplaceAll(strings.TrimRight(question.Detail, "\n"), "\n", "\n    "))
	}
	if question.Origin != "" {
		screen.Line("From %s", question.Origin)
	}
	screen.Line("%s", screen.Paint(terminal.Faint, "Asked by "+question.Client+" in "+question.Workspace+"; expires in "+terminal.Span(time.Until(question.ExpiresAt))))

	prompt := "Approve? [y]es, [n]o, or Enter to leave it:"
	if question.Subject != "" {
		prompt = "Approve? [y]es, [a]lways, [n]o, or Enter to leave it:"
	}
	for verdict == "" {
		answer, err := a.ask(ctx, prompt)
		if err != nil || answer == "" {
			return nil, err
		}
		verdict = typedVerdicts[answer]
	}
	return a.give(ctx, question, verdict)
}

var typedVerdicts = map[string]tasks.Verdict{
	"y": tasks.Approve, "yes": tasks.Approve, "approve": tasks.Approve,
	"a": tasks.Always, "always": tasks.Always,
	"n": tasks.Deny, "no": tasks.Deny, "deny": tasks.Deny,
}

func (a *app) give(ctx context.Context, question api.Question, verdict tasks.Verdict) (*api.Task, error) {
	task, err := api.Decide.Call(ctx, a, api.DecideArgs{ApprovalID: question.ApprovalID, Verdict: verdict})
	if err != nil {
		return nil, err
	}
	return &task, nil
}
