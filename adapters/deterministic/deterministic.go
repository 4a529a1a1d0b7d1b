// Package deterministic is a coding backend with no model. It plays a declared
// script through the same boundary as a live agent, for tests and demonstrations.
package deterministic

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"errandry/adapters/agent"
	"errandry/internal/fault"
)

// Name is the backend's name, in settings and in results.
const Name = "deterministic"

// Script is played from its start on every turn.
type Script []Step

// Step does one thing.
type Step struct {
	Say     string `yaml:"say"`
	Write   string `yaml:"write"` // a path, which gets Content
	Content string `yaml:"content"`
	Delete  string `yaml:"delete"`
	Wait    string `yaml:"wait"` // a duration, or "message" for a steer
	Fail    string `yaml:"fail"` // an error code

	// These play Then if the turn's messages contain the text, or if a person
	// approves the command, which is not run.
	When string `yaml:"when"`
	Ask  string `yaml:"ask"`
	Then Script `yaml:"then"`
}

const forMessage = "message"

// Check says what is wrong with a script, if anything.
func (s Script) Check() error {
	for i, step := range s {
		verbs := slices.DeleteFunc([]string{step.Say, step.Write, step.Delete, step.Wait, step.Fail, step.When, step.Ask}, func(v string) bool { return v == "" })
		_, badWait := time.ParseDuration(step.Wait)
		var problem string
		switch path := step.Write + step.Delete; {
		case len(verbs) != 1:
			problem = "needs exactly one of say, write, delete, wait, fail, when and ask"
		case step.Then != nil && step.When+step.Ask == "":
			problem = "has then, which only when and ask take"
		case step.Content != "" && step.Write == "":
			problem = "has content, which only write takes"
		case step.Wait != "" && step.Wait != forMessage && badWait != nil:
			problem = "must wait for a duration such as 2s, or for `message`"
		case path != "" && (!filepath.IsLocal(path) || inGitFolder(path)):
			problem = "must name a path inside the workspace, and outside .git"
		}
		if problem != "" {
			return fault.New(fault.InvalidConfig, "step %d of the script %s", i+1, problem)
		}
		if err := step.Then.Check(); err != nil {
			return fault.New(fault.InvalidConfig, "under step %d: %w", i+1, err)
		}
	}
	return nil
}

func inGitFolder(path string) bool {
	return slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(path)), "/"), ".git")
}

// Backend returns the backend that plays the script.
func (s Script) Backend() agent.Backend {
	return agent.Backend{Name: Name, Sandboxed: true, Open: func(_ context.Context, work *agent.Work) (agent.Agent, error) {
		work.Notice("This is the deterministic backend: it played a script, and no model ran.")
		root, err := os.OpenRoot(work.Dir)
		return &player{Work: work, script: s, root: root}, err
	}}
}

type player struct {
	*agent.Work
	script Script
	root   *os.Root
	heard  string

	mu    sync.Mutex
	inbox chan string // set while a step waits for a message
}

func (p *player) Thread() string { return p.Job.Session }
func (p *player) Close()         { _ = p.root.Close() }

func (p *player) Start(ctx context.Context, prompt string) (<-chan error, error) {
	done := make(chan error, 1)
	p.heard = prompt
	go func() { done <- p.play(ctx, p.script) }()
	return done, nil
}

// Steer succeeds only while a step waits for it: no other would notice.
func (p *player) Steer(_ context.Context, text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inbox == nil {
		return false
	}
	p.inbox <- text
	p.inbox = nil
	return true
}

func (p *player) play(ctx context.Context, script Script) error {
	for _, step := range script {
		if err := cmp.Or(p.step(ctx, step), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) step(ctx context.Context, step Step) error {
	switch path := step.Write + step.Delete; {
	case step.Say != "":
		p.Said(step.Say)
	case path != "" && p.ReadOnly:
		p.Refuse("change "+path, "the task is read-only")
	case path != "":
		return p.edit(path, step)
	case step.Wait != "":
		return p.wait(ctx, step.Wait)
	case step.Fail != "":
		return agent.Failure(fault.Code(step.Fail), p.Job.Executor.Name, "as its script says")
	case step.When != "" && strings.Contains(p.heard, step.When), step.Ask != "" && p.Ask(ctx, "run "+step.Ask, step.Ask):
		return p.play(ctx, step.Then)
	}
	return nil
}

func (p *player) edit(path string, step Step) error {
	p.Doing("editing " + path)
	// A link could lead into .git, where a write runs code later.
	for part := filepath.Clean(path); part != "."; part = filepath.Dir(part) {
		if info, err := p.root.Lstat(part); err == nil && info.Mode()&os.ModeSymlink != 0 {
			return fault.New(fault.Forbidden, "%s is a link, which a script does not follow", part)
		}
	}
	if step.Delete != "" {
		return p.root.Remove(path)
	}
	return errors.Join(p.root.MkdirAll(filepath.Dir(path), 0o755), p.root.WriteFile(path, []byte(step.Content), 0o644))
}

func (p *player) wait(ctx context.Context, what string) error {
	var over <-chan time.Time
	inbox := make(chan string, 1)
	if duration, err := time.ParseDuration(what); err == nil {
		over = time.After(duration)
	} else {
		p.mu.Lock()
		p.inbox = inbox
		p.mu.Unlock()
	}
	p.Doing("waiting: " + what)
	select {
	case text := <-inbox:
		p.heard += "\n\n" + text
	case <-over:
	case <-ctx.Done():
	}
	return ctx.Err()
}
