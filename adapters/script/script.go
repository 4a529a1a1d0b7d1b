// Package script is the adapter that runs people's own code: action blocks,
// capabilities and custom executors, in any language.
//
// A program gets one JSON document on standard input. Its standard output is the
// result, its standard error the log, and a non-zero exit a failure. Node and
// Python files are loaded by a small runner, so that they can be a function
// instead, and so that their interpreter can be started before it is needed.
package script

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/registry"
)

// The ways in which a script fails.
const (
	Failed        fault.Code = "script_failed"
	InvalidOutput fault.Code = "invalid_output"
)

// Adapter runs scripts.
type Adapter struct {
	spares    spares
	uvPythons sync.Map // by script: where uv last installed its dependencies
}

// New returns the adapter.
func New() *Adapter { return &Adapter{} }

// Spec describes the built-in executor.
func (*Adapter) Spec() registry.AdapterSpec {
	return registry.AdapterSpec{
		Name:       registry.Script,
		Operations: []registry.Operation{{Name: registry.Run, Timeout: registry.DefaultTimeout}},
		Executors: []registry.Executor{{
			Manifest: registry.Manifest{
				Name: registry.Script, Version: "1.0.0",
				Description: "Runs Node, Python, shell, any executable, a command, or a SKILL.md",
			},
			SupportedTypes: []string{"skill", "power", "talent"},
		}},
	}
}

// Close ends the spare interpreters.
func (a *Adapter) Close() error {
	a.spares.close()
	return nil
}

// Run runs the job's action, or with none, its executor's entry point.
func (a *Adapter) Run(ctx context.Context, job *adapters.Job) (any, error) {
	program, err := job.Snapshot.Program(job.Executor, job.Action)
	if err != nil {
		return nil, err
	}
	if program.Runtime == registry.Skill {
		return prompt(program.Entry, job.Input)
	}
	output, err := a.execute(ctx, job, program)
	result := decodeResult(output)
	if err == nil {
		err = judge(job, result)
	}
	if result == nil {
		return nil, err
	}
	return result, err
}

// document is what a program reads on standard input.
func document(job *adapters.Job) (json.RawMessage, error) {
	context := map[string]any{
		"threadId":              cmp.Or(job.Caller.Thread, job.Caller.Connection),
		"parentAgentId":         job.Caller.Client,
		"parentAgentInstanceId": job.Caller.Connection,
		"executionId":           job.TaskID,
		"messages":              []any{},
		"projectPath":           job.Dir,
		"blockPath":             job.Executor.Dir,
	}
	if len(job.Caller.Messages) > 0 && string(job.Caller.Messages) != "null" {
		context["messages"] = job.Caller.Messages
	}
	if job.Instruction != "" {
		context["instruction"] = job.Instruction
	}
	if action := job.Action; action == nil {
		context["operation"] = job.Operation.Name
	} else if context["blockPath"] = action.Dir; job.Executor.Source != registry.Builtin {
		context["capability"] = map[string]any{
			"name": action.Name, "type": action.Type, "path": action.Dir,
			"entryPoint": action.EntryPoint, "manifest": action.Document(),
		}
	}
	doc, err := plainjson.Marshal(map[string]any{"params": job.Input, "context": context})
	return append(doc, '\n'), err // so that a shell's `read` succeeds
}

// decodeResult takes output as JSON where it parses, and else as text.
func decodeResult(output []byte) json.RawMessage {
	if len(output) == 0 {
		return nil
	}
	if json.Valid(output) {
		return output
	}
	text, _ := plainjson.Marshal(string(output))
	return text
}

// judge holds a result to what the action declared. Blocks written for Codebolt
// report a failure as {"success": false, "error": …}, which is honoured.
func judge(job *adapters.Job, result json.RawMessage) error {
	var report map[string]json.RawMessage
	_ = json.Unmarshal(result, &report) // any other shape reports nothing
	if reason := string(report["error"]); string(report["success"]) == "false" && reason != "" && reason != "null" {
		_ = json.Unmarshal(report["error"], &reason)
		return fault.New(Failed, "the script reported a failure: %s", reason)
	}
	if job.Action == nil || job.Action.Output == nil {
		return nil
	}
	if result == nil {
		result = json.RawMessage("null")
	}
	if err := job.Action.Output.Validate(result); err != nil {
		return fault.New(InvalidOutput, "%s ran, but its result is not an object with the outputs that it declares: %w", job.Action.Name, err)
	}
	return nil
}

// prompt returns a skill's instructions, for the calling model to follow.
func prompt(file string, input json.RawMessage) (any, error) {
	if info, err := os.Stat(file); err == nil && info.Size() > registry.MaxFileSize {
		return nil, fault.New(fault.TooLarge, "%s is larger than 1 MiB; move the details into files beside it", file)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fault.New(fault.InvalidConfig, "the skill cannot be read: %w", err)
	}
	var params map[string]json.RawMessage
	_ = json.Unmarshal(input, &params) // a job's input is an object
	arguments := string(params["arguments"])
	_ = json.Unmarshal(params["arguments"], &arguments) // text loses its quotes; anything else stays JSON
	_, body := registry.SplitSkill(text)
	return map[string]string{
		"prompt":    strings.ReplaceAll(strings.TrimSpace(string(body)), "$ARGUMENTS", arguments),
		"directory": filepath.Dir(file),
	}, nil
}
