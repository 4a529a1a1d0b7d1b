package main

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"errandry/internal/api"
	"errandry/internal/scrub"
	"errandry/internal/tasks"
	"errandry/internal/terminal"
)

var stateStyles = map[tasks.State]terminal.Style{
	tasks.AwaitingApproval: terminal.Yellow, tasks.Running: terminal.Cyan, tasks.Completed: terminal.Green,
	tasks.Failed: terminal.Red, tasks.TimedOut: terminal.Red, tasks.Unknown: terminal.Red,
	tasks.Cancelled: terminal.Faint, tasks.Declined: terminal.Faint,
}

func tasksCommand(a *app) *cobra.Command {
	var args api.HistoryArgs
	cmd := &cobra.Command{
		Use: "tasks [TASK]", GroupID: workGroup, Short: "List tasks, or show one", Args: cobra.MaximumNArgs(1),
		Example:           "  errandry tasks --live\n  errandry tasks --all --state failed\n  errandry tasks 3f2a",
		ValidArgsFunction: a.completeTasks(api.HistoryArgs{}),
		RunE: func(cmd *cobra.Command, words []string) error {
			if len(words) == 1 {
				return a.showTask(cmd.Context(), words[0])
			}
			rows, err := api.History.Call(cmd.Context(), a, args)
			if err != nil {
				return err
			}
			return a.print(map[string]any{"tasks": rows}, func() {
				a.listTasks(rows, args.All)
				overview, _ := api.Survey.Call(cmd.Context(), a, api.StatusArgs{})
				for _, problem := range overview.Problems {
					a.err.Line("%s %s: %s; %s", a.err.Paint(terminal.Yellow, "!"), scrub.Line(problem.Name, 80), problem.Message, scrub.Line(problem.Hint, 200))
				}
			})
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&args.All, "all", "a", false, "in every workspace")
	flags.BoolVar(&args.Live, "live", false, "only those that have not ended")
	flags.BoolVar(&args.Hooks, "hooks", false, "with the hook runs that passed")
	flags.StringVar((*string)(&args.State), "state", "", "only those in this `state`")
	flags.StringVar(&args.Before, "before", "", "only those older than the task with this full `id`")
	flags.IntVarP(&args.Limit, "limit", "n", 50, "how many, up to 1000")
	return cmd
}

func (a *app) listTasks(rows []api.Row, withWorkspace bool) {
	if len(rows) == 0 {
		a.err.Line("No tasks. Try `errandry run git-summary`.")
		return
	}
	table := make([][]any, len(rows))
	for i, row := range rows {
		where, took := row.Controller, ""
		if withWorkspace {
			where = row.Workspace + "/" + where
		}
		if !row.Started.IsZero() {
			took = terminal.Span(cmp.Or(row.Ended, time.Now()).Sub(row.Started))
		}
		table[i] = []any{
			row.TaskID[:8], terminal.Cell{Style: stateStyles[row.State], Text: string(row.State)}, where,
			terminal.Span(time.Since(row.Created)), took, strings.TrimSuffix(row.Label+" · "+row.Note, " · "),
		}
	}
	a.out.Table([]string{"id", "state", "controller", "age", "took", "task"}, table)
}

func (a *app) showTask(ctx context.Context, id string) error {
	detail, err := api.Inspect.Call(ctx, a, api.InspectArgs{TaskID: id})
	if err != nil {
		return err
	}
	return a.print(detail, func() {
		rows := [][]any{
			{"Task", detail.TaskID}, {"Label", detail.Label},
			{"State", terminal.Cell{Style: stateStyles[detail.State], Text: strings.TrimSuffix(string(detail.State)+": "+detail.Note, ": ")}},
			{"Asked by", detail.Person + " through " + cmp.Or(detail.Hook, detail.Client) + " in " + detail.Workspace},
			{"Created", detail.Created.Local().Format(time.DateTime)}, {"Input", string(detail.Input)},
		}
		for _, approval := range detail.Approvals {
			rows = append(rows, []any{"Approval", strings.Join([]string{cmp.Or(string(approval.Verdict), "pending"), approval.By, approval.Channel}, " ") + ": " + approval.Summary})
		}
		for _, name := range slices.Sorted(maps.Keys(detail.Task.Facts)) {
			rows = append(rows, []any{name, string(tasks.ResultText(detail.Task.Facts[name]))})
		}
		a.out.Table(nil, rows)
		if len(detail.Task.Result) > 0 {
			a.out.Line("\n%s", readable(detail.Task.Result))
		}
	})
}

func logsCommand(a *app) *cobra.Command {
	var args api.ReadArgs
	cmd := &cobra.Command{
		Use: "logs TASK", GroupID: workGroup, Short: "Print a task's log, result or diff", Args: cobra.ExactArgs(1),
		Example:           "  errandry logs 3f2a --follow\n  errandry logs 3f2a --stream diff",
		ValidArgsFunction: a.completeTasks(api.HistoryArgs{}),
		RunE: func(cmd *cobra.Command, words []string) error {
			args.TaskID = words[0]
			if !a.json {
				return a.copyStream(cmd.Context(), a.out, args)
			}
			var text strings.Builder
			if err := a.copyStream(cmd.Context(), &text, args); err != nil {
				return err
			}
			return a.print(map[string]string{"stream": args.Stream, "text": text.String()}, nil)
		},
	}
	cmd.Flags().BoolVarP(&args.Follow, "follow", "f", false, "keep printing until the task ends")
	cmd.Flags().StringVar(&args.Stream, "stream", tasks.LogStream, "log, result, diff, or an alert's frame")
	return cmd
}

// copyStream writes all of a task's stream, and with Follow all that is to come.
func (a *app) copyStream(ctx context.Context, to io.Writer, args api.ReadArgs) error {
	for {
		page, err := api.Read.Call(ctx, a, args)
		if err != nil {
			return err
		}
		if len(page.Data) > 0 {
			if _, err := to.Write(page.Data); err != nil {
				return err
			}
		}
		if args.Offset = page.Next; page.Next >= page.Size && (!args.Follow || !page.Live) {
			return nil
		}
	}
}

func cancelCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "cancel TASK", GroupID: workGroup, Short: "Stop a task and all of its processes", Args: cobra.ExactArgs(1),
		Example:           "  errandry cancel 3f2a",
		ValidArgsFunction: a.completeTasks(api.HistoryArgs{Live: true, All: true}),
		RunE: func(cmd *cobra.Command, words []string) error {
			task, err := api.Cancel.Call(cmd.Context(), a, api.CancelArgs{TaskID: words[0]})
			if err != nil {
				return err
			}
			return a.showState(task)
		},
	}
}

func (a *app) showState(task api.Task) error {
	return a.print(task, func() {
		a.out.Line("%.8s %s %s", task.TaskID, a.out.Paint(stateStyles[task.State], string(task.State)), task.Label)
	})
}

func (a *app) completeTasks(which api.HistoryArgs) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
		rows, _ := api.History.Call(cmd.Context(), a, which)
		for _, row := range rows {
			ids = append(ids, cobra.CompletionWithDesc(row.TaskID[:8], row.Label))
		}
		return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}
