package registry

import (
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"
)

// Problem is something that does not work, with what to do about it.
type Problem struct {
	Name    string `json:"name,omitempty"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// Error spells the problem as FILE:LINE: MESSAGE; HINT.
func (p *Problem) Error() string {
	place := p.File
	switch {
	case p.File != "" && p.Line > 0:
		place = fmt.Sprintf("%s:%d", p.File, p.Line)
	case p.Line > 0:
		place = fmt.Sprintf("line %d", p.Line)
	}
	return strings.TrimSuffix(strings.TrimPrefix(place+": "+p.Message+"; "+p.Hint, ": "), "; ")
}

func (p *Problem) hint(text string) *Problem {
	p.Hint = text
	return p
}

func problemAt(node *yaml.Node, format string, args ...any) *Problem {
	return &Problem{Line: node.Line, Message: fmt.Sprintf(format, args...)}
}

// problem attributes an error to the manifest.
func (m *Manifest) problem(err error) Problem {
	problem := Problem{Message: err.Error()}
	if own, ok := err.(*Problem); ok { //nolint:errorlint // a wrapper's words must not be lost
		problem = *own
	}
	problem.Name, problem.File = m.Name, m.File
	return problem
}

// located is a piece of text that remembers its line, for later complaints.
type located struct {
	text string
	line int
}

func (l *located) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return problemAt(node, "this value must be text").hint("put quotes around it")
	}
	*l = located{strings.TrimSpace(node.Value), node.Line}
	return nil
}

func (l *located) problem(format string, args ...any) *Problem {
	return &Problem{Line: l.line, Message: fmt.Sprintf(format, args...)}
}

// choose returns the choice that the text spells.
func (l *located) choose(key string, choices ...string) (string, error) {
	choice, ok := oneOf(l.text, choices...)
	if l.text == "" {
		return "", l.problem("%s is missing", key).hint("use one of " + strings.Join(choices, ", "))
	} else if !ok {
		return "", l.problem("%s cannot be %.64q", key, l.text).hint("use one of " + strings.Join(choices, ", "))
	}
	return choice, nil
}
