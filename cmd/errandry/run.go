package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/tasks"
	"errandry/internal/terminal"
)

func runCommand(a *app) *cobra.Command {
	var args api.DispatchArgs
	var input string
	var detach bool
	cmd := &cobra.Command{
		Use: "run NAME|INSTRUCTION [KEY=VALUE...]", GroupID: workGroup, Short: "Run a block, a coding task or a monitor", Args: cobra.MinimumNArgs(1),
		Long: `The log goes to standard error, and the result to standard output. Ctrl-C cancels
the task. A VALUE is read as JSON where it is valid JSON, and else as text.`,
		Example: `  errandry run git-summary
  errandry run lint-changed-files 'files=["a.go"]'
  errandry run --controller coding "Fix the failing test" --detach
  errandry run --task 3f2a9c1e "Also update the docs"
  errandry run --controller vision "A parcel is at the door" camera=door`,
		ValidArgsFunction: a.completeActions,
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			if args.Controller == "" && args.TaskID == "" || args.Controller == "actions" {
				args.Controller, args.Action = "actions", words[0]
			} else {
				args.Instruction = words[0]
			}
			if args.Input, err = gatherInput(input, words[1:]); err != nil {
				return err
			}
			args.WaitSeconds = new(0.0)
			task, err := api.Dispatch.Call(cmd.Context(), a, args)
			if err != nil {
				return err
			}
			if detach {
				return a.print(task, func() { a.out.Line("%s", task.TaskID) })
			}
			return a.seeThrough(cmd.Context(), task)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&args.Controller, "controller", "c", "", "coding or vision, to give an instruction instead of a block's name")
	flags.StringVar(&args.TaskID, "task", "", "steer or continue the task with this `id`")
	flags.StringVar(&args.RequestID, "request-id", "", "the same `text` again returns the same task")
	flags.StringVarP(&input, "input", "i", "", "the input as a `JSON` object, @FILE, or - for standard input")
	flags.BoolVarP(&detach, "detach", "d", false, "print the task's id and return at once")
	return cmd
}

func gatherInput(source string, pairs []string) (json.RawMessage, error) {
	doc, err := []byte(source), error(nil)
	if path, ok := strings.CutPrefix(source, "@"); ok {
		doc, err = os.ReadFile(path)
	} else if source == "-" {
		doc, err = io.ReadAll(io.LimitReader(os.Stdin, api.MessageLimit+1))
	}
	if len(doc) > api.MessageLimit {
		return nil, fault.New(fault.TooLarge, "the input is over %d MiB; pass a file's path instead of its content", api.MessageLimit>>20)
	}
	if err == nil {
		doc, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), doc)
	}
	input := map[string]json.RawMessage{}
	if err == nil && source != "" {
		err = json.Unmarshal(doc, &input)
	}
	if err != nil || input == nil {
		return nil, fault.New(fault.InvalidInput, "--input must be a JSON object: %v", err)
	}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fault.New(fault.InvalidInput, "%q is not KEY=VALUE; put an instruction in quotes", pair)
		}
		if input[key] = json.RawMessage(value); !json.Valid(input[key]) {
			input[key], _ = json.Marshal(value)
		}
	}
	return json.Marshal(input)
}

// seeThrough shows a task until it ends, asking the person what it needs.
func (a *app) seeThrough(ctx context.Context, task api.Task) error {
	logging, stopLog := context.WithCancel(context.WithoutCancel(ctx))
	defer stopLog()
	logged := make(chan error, 1)
	go func() {
		logged <- a.copyStream(logging, clearing{a.err}, api.ReadArgs{OutputArgs: api.OutputArgs{TaskID: task.TaskID, Stream: tasks.LogStream}, Follow: true})
	}()

	latest, err := a.await(ctx, task)
	a.err.Status("")
	if ctx.Err() != nil {
		latest, err = api.Cancel.Call(logging, a, api.CancelArgs{TaskID: task.TaskID})
	}
	if err != nil {
		return err
	}
	if !latest.State.Live() {
		<-logged
	}
	if err := a.print(latest, func() { err = a.showOutcome(logging, latest) }); err != nil {
		return err
	}
	if code, ok := stateCodes[latest.State]; ok && err == nil {
		return exit(code)
	}
	return err
}

var stateCodes = map[tasks.State]int{
	tasks.Failed: exitFailed, tasks.Unknown: exitFailed, tasks.Running: exitFailed, tasks.TimedOut: exitTimeout, tasks.Cancelled: exitCancelled,
	tasks.Declined: exitNotApproved, tasks.AwaitingApproval: exitNotApproved,
}

// await returns when the task has ended, or needs a person and none is here.
func (a *app) await(ctx context.Context, task api.Task) (_ api.Task, err error) {
	waiting := ctx
	if a.err.Columns > 0 {
		waiting = api.WithMeta(ctx, api.Meta{Progress: a.err.Status})
	}
	asked := map[string]bool{}
	ask := func(question api.Question) (err error) {
		if !asked[question.ApprovalID] {
			asked[question.ApprovalID] = true
			a.err.Status("")
			_, err = a.decide(ctx, question, "")
		}
		return err
	}
	for cursor := "0"; task.State.Live(); {
		if task.Approval != nil && !terminal.IsTerminal(os.Stdin) {
			return task, nil
		} else if task.Approval != nil {
			err := a.eachPending(ctx, task.TaskID, ask)
			if err != nil && !fault.Is(err, fault.Conflict) && !fault.Is(err, fault.NotFound) { // or it was decided elsewhere
				return task, err
			}
		}
		if task, err = api.Status.Call(waiting, a, api.StatusArgs{TaskID: task.TaskID, Cursor: cursor, WaitSeconds: new(45.0)}); err != nil {
			return task, err
		}
		cursor = task.Cursor
		for _, event := range task.Events {
			a.err.Status("")
			a.err.Line("%s %s %s", event.At.Local().Format("15:04:05"), a.err.Paint(terminal.Yellow, event.Kind), event.Text)
		}
	}
	return task, nil
}

// clearing writes over a status line.
type clearing struct{ *terminal.Screen }

func (c clearing) Write(p []byte) (int, error) {
	c.Status("")
	return c.Screen.Write(p)
}

func (a *app) showOutcome(ctx context.Context, task api.Task) error {
	if task.Approval != nil {
		a.err.Line("%s\nA person must decide: run `errandry approve %.8s` in a terminal. It then starts by itself.", task.Approval.Summary, task.TaskID)
		return nil
	}
	if task.Truncated {
		if err := a.copyStream(ctx, a.out, api.ReadArgs{OutputArgs: api.OutputArgs{TaskID: task.TaskID}}); err != nil {
			return err
		}
	} else if len(task.Result) > 0 {
		a.out.Line("%s", readable(task.Result))
	}
	for _, name := range slices.Sorted(maps.Keys(task.Facts)) {
		a.err.Line("%s %s", a.err.Paint(terminal.Faint, name+":"), tasks.ResultText(task.Facts[name]))
	}
	if task.State != tasks.Completed {
		line := a.err.Paint(stateStyles[task.State], string(task.State))
		if task.Error != nil {
			line += ": " + task.Error.Message
		}
		a.err.Line("%s", line)
	}
	return nil
}

// readable is a string as itself, and anything else as indented JSON.
func readable(result json.RawMessage) string {
	var indented bytes.Buffer
	if result[0] == '"' || json.Indent(&indented, result, "", "  ") != nil {
		return strings.TrimSuffix(string(tasks.ResultText(result)), "\n")
	}
	return indented.String()
}

func (a *app) completeActions(cmd *cobra.Command, words []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	var catalog struct {
		Entries []struct{ Name, Kind, Description string }
	}
	if doc, err := json.Marshal(api.CatalogArgs{Query: typed}); err == nil && len(words) == 0 {
		doc, _ = a.Call(cmd.Context(), api.Catalog.Spec, doc)
		_ = json.Unmarshal(doc, &catalog)
	}
	for _, entry := range catalog.Entries {
		if entry.Kind != "executor" {
			names = append(names, cobra.CompletionWithDesc(entry.Name, entry.Description))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
