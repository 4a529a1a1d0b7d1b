package registry

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"gopkg.in/yaml.v3"
)

// The events that a hook can wait for.
const (
	FileCreated       = "fileCreated"
	FileUpdated       = "fileUpdated"
	FileDeleted       = "fileDeleted"
	GitCommit         = "gitCommit"
	GitPush           = "gitPush"
	ThreadCreated     = "threadCreated"
	ThreadCompleted   = "threadCompleted"
	AgentStarted      = "agentStarted"
	AgentCompleted    = "agentCompleted"
	TaskEnded         = "taskEnded"
	ApprovalRequested = "approvalRequested"
	Alert             = "alert"
)

// What a hook can do.
const (
	RunActionBlock = "runActionBlock"
	RunCommand     = "runCommand"
	RunAgent       = "runAgent"
)

// HookType is the type of the action that a hook's own command runs as.
const HookType = "hook"

const hookTimeout = 30 * time.Second

// Hook dispatches a task when something happens.
type Hook struct {
	Manifest
	Enabled bool `json:"enabled"`

	When     string   `json:"when"`
	Patterns []string `json:"patterns,omitempty"` // globs of files
	Branches []string `json:"branches,omitempty"` // globs of branches
	States   []string `json:"states,omitempty"`   // how a task ended

	Then        string          `json:"then"`
	Action      string          `json:"action,omitempty"`      // of RunActionBlock
	Inputs      json.RawMessage `json:"inputs,omitempty"`      // of RunActionBlock and RunAgent
	Agent       string          `json:"agent,omitempty"`       // of RunAgent: an executor's name
	Instruction string          `json:"instruction,omitempty"` // of RunAgent
	Command     *Action         `json:"command,omitempty"`     // of RunCommand: a block of its own
}

// ID is the subject under which the hook is trusted.
func (h *Hook) ID() string { return HookType + ":" + h.Name }

type hookFile struct {
	headerFile `yaml:",inline"`

	Enabled *bool `yaml:"enabled"`
	// A slip of indentation puts these here, where they would narrow nothing.
	Patterns []string `yaml:"patterns"`
	Branches []string `yaml:"branches"`

	When struct {
		Type            located  `yaml:"type"`
		Patterns        []string `yaml:"patterns"`
		Branches        []string `yaml:"branches"`
		States          []string `yaml:"states"`
		CreatorFilter   located  `yaml:"creatorFilter"`
		AgentTypeFilter located  `yaml:"agentTypeFilter"`
	} `yaml:"when"`
	Then struct {
		policyFile `yaml:",inline"`

		Type          located   `yaml:"type"`
		ActionBlockID located   `yaml:"actionBlockId"`
		Inputs        yaml.Node `yaml:"inputs"`
		Command       yaml.Node `yaml:"command"`
		Env           []string  `yaml:"env"`
		Covers        []string  `yaml:"covers"`
		Network       bool      `yaml:"network"`
		AgentID       located   `yaml:"agentId"`
		Instruction   string    `yaml:"instruction"`
	} `yaml:"then"`
}

func parseHook(m Manifest) (*Hook, error) {
	var file hookFile
	if err := decode(m.text, &file, rejectTypos); err != nil {
		return nil, err
	}
	hook := &Hook{Manifest: m, Enabled: file.Enabled == nil || *file.Enabled}
	if err := file.apply(&hook.Manifest); err != nil {
		return nil, err
	}
	return hook, cmp.Or(file.readWhen(hook), file.readThen(hook))
}

func (f *hookFile) readWhen(hook *Hook) (err error) {
	when := &f.When
	hook.Patterns, hook.Branches, hook.States = when.Patterns, when.Branches, lowered(when.States)
	hook.When, err = when.Type.choose("when.type", FileCreated, FileUpdated, FileDeleted, GitCommit, GitPush,
		ThreadCreated, ThreadCompleted, AgentStarted, AgentCompleted, TaskEnded, ApprovalRequested, Alert)
	if err != nil {
		return err
	}
	for _, glob := range slices.Concat(hook.Patterns, hook.Branches) {
		if !doublestar.ValidatePattern(glob) {
			return when.Type.problem("%.200q is not a valid glob", glob).hint("write it like src/**/*.go")
		}
	}
	for _, state := range hook.States {
		if _, err := (&located{state, when.Type.line}).choose("a state", "completed", "failed", "timeout", "cancelled", "declined", "unknown"); err != nil {
			return err
		}
	}
	// A condition that could not be honoured would make the hook fire too often.
	switch {
	case len(f.Patterns)+len(f.Branches) > 0:
		return when.Type.problem("patterns and branches belong under when").hint("indent them")
	case len(hook.Patterns) > 0 && !strings.HasPrefix(hook.When, "file") && hook.When != GitCommit:
		return when.Type.problem("patterns do not apply to %s", hook.When).hint("remove them")
	case len(hook.Branches) > 0 && !strings.HasPrefix(hook.When, "git"):
		return when.Type.problem("branches do not apply to %s", hook.When).hint("remove them")
	case len(hook.States) > 0 && hook.When != TaskEnded:
		return when.Type.problem("states do not apply to %s", hook.When).hint("remove them")
	case !slices.Contains([]string{"", "any"}, fold(when.CreatorFilter.text)):
		return when.CreatorFilter.problem("Errandry cannot tell who caused an event").hint("remove creatorFilter")
	case !slices.Contains([]string{"", "any", "main"}, fold(when.AgentTypeFilter.text)):
		return when.AgentTypeFilter.problem("Errandry sees only main agents").hint("remove agentTypeFilter")
	}
	return nil
}

func (f *hookFile) readThen(hook *Hook) (err error) {
	then := &f.Then
	if hook.Then, err = then.Type.choose("then.type", RunActionBlock, RunCommand, RunAgent); err != nil {
		return err
	}
	hook.Action, hook.Agent, hook.Instruction = then.ActionBlockID.text, then.AgentID.text, strings.TrimSpace(then.Instruction)
	switch {
	case then.Inputs.Kind == yaml.MappingNode:
		hook.Inputs = toJSON(&then.Inputs)
	case !then.Inputs.IsZero() && !isNull(&then.Inputs):
		return problemAt(&then.Inputs, "inputs must hold keys and values")
	}
	switch {
	case hook.Then == RunActionBlock && hook.Action == "":
		return then.Type.problem("runActionBlock needs actionBlockId").hint("give the name of a block")
	case hook.Then == RunAgent && hook.Instruction == "":
		return then.Type.problem("runAgent needs instruction").hint("say what the agent should do")
	case hook.Then != RunCommand && (then.policyFile != policyFile{} || then.Network || len(then.Env)+len(then.Covers) > 0):
		return then.Type.problem("readonly, confirm, timeout, network, env and covers apply only to runCommand").hint("set them in the block's manifest, or for an agent under inputs")
	case hook.Then != RunCommand:
		return nil
	}
	hook.Command = &Action{
		Manifest: hook.Manifest, Type: HookType, Covers: then.Covers, Env: then.Env, Network: then.Network, Confirm: then.Confirm,
		ReadOnly: then.ReadOnly != nil && *then.ReadOnly, Timeout: cmp.Or(time.Duration(then.Timeout), hookTimeout),
	}
	if then.Command.Kind == yaml.ScalarNode && !isNull(&then.Command) {
		hook.Command.Command = []string{"sh", "-c", then.Command.Value}
	} else if then.Command.IsZero() || decodeNode(&then.Command, &hook.Command.Command, rejectUnknown) != nil || len(hook.Command.Command) == 0 {
		return then.Type.problem("runCommand needs command").hint("give a line for the shell, or a list of arguments")
	}
	return cleanCovers(then.Covers)
}
