package registry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"errandry/internal/plainjson"
)

// param is one declared input or output.
type param struct {
	Name        located   `yaml:"name"`
	Type        located   `yaml:"type"`
	Description string    `yaml:"description"`
	Required    required  `yaml:"required"`
	Default     yaml.Node `yaml:"default"`
	Enum        yaml.Node `yaml:"enum"`
	Properties  params    `yaml:"properties"`
	Items       *param    `yaml:"items"`
	Pattern     string    `yaml:"pattern"`
	Minimum     *float64  `yaml:"minimum"`
	Maximum     *float64  `yaml:"maximum"`
	MinLength   *int      `yaml:"minLength"`
	MaxLength   *int      `yaml:"maxLength"`
	MinItems    *int      `yaml:"minItems"`
	MaxItems    *int      `yaml:"maxItems"`
}

// UnmarshalYAML also takes a bare type, as in `items: string`.
func (p *param) UnmarshalYAML(node *yaml.Node) error {
	type plain param
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&p.Type)
	}
	return decodeNode(node, (*plain)(p), rejectTypos)
}

// required is a flag on a parameter or, as in JSON Schema, a list of its properties.
type required struct {
	self       bool
	properties []string
}

func (r *required) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return node.Decode(&r.properties)
	}
	if decodeNode(node, &r.self, rejectUnknown) != nil {
		return problemAt(node, "required must be true or false, not %.40q", node.Value)
	}
	return nil
}

type params []param

func (ps *params) UnmarshalYAML(node *yaml.Node) (err error) {
	*ps, err = decodeNamed(node, func(p *param) *located { return &p.Name })
	return err
}

// decodeNamed reads a list of entries with names, or a mapping from name to entry.
func decodeNamed[T any](node *yaml.Node, nameOf func(*T) *located) ([]T, error) {
	step := map[yaml.Kind]int{yaml.SequenceNode: 1, yaml.MappingNode: 2}[node.Kind]
	if step == 0 {
		return nil, problemAt(node, "this value must be a list").hint("start each entry with `- name:`")
	}
	entries, seen := []T{}, map[string]bool{}
	for nodes := range slices.Chunk(node.Content, step) {
		var entry T
		if err := decodeNode(nodes[step-1], &entry, rejectTypos); err != nil {
			return nil, err
		}
		name := nameOf(&entry)
		if step == 2 {
			*name = located{strings.TrimSpace(nodes[0].Value), nodes[0].Line}
		}
		if name.text == "" {
			return nil, problemAt(nodes[0], "this entry has no name").hint("start it with `- name:`")
		}
		if seen[name.text] {
			return nil, name.problem("%.64q is declared twice", name.text).hint("keep one of them")
		}
		seen[name.text], entries = true, append(entries, entry)
	}
	return entries, nil
}

// direction says which way values flow. An input that nobody declared is a
// mistake; an extra output is harmless, and so is an optional one that is null.
type direction bool

const (
	inward  direction = true
	outward direction = false
)

// schema is nil where nothing is declared, which accepts anything.
func (ps params) schema(flow direction) (*Schema, error) {
	if len(ps) == 0 {
		return nil, nil
	}
	var schema object
	schema.set("type", quote("object"))
	if err := ps.describe(&schema, nil, flow); err != nil {
		return nil, err
	}
	if flow == inward {
		schema.set("additionalProperties", json.RawMessage("false"))
	}
	return NewSchema(schema.json()), nil
}

func (ps params) describe(schema *object, needed []string, flow direction) error {
	var properties object
	for i := range ps {
		p := &ps[i]
		if p.Required.self && !p.hasDefault() && !slices.Contains(needed, p.Name.text) {
			needed = append(needed, p.Name.text)
		}
		property, err := p.schema(flow, flow == outward && !slices.Contains(needed, p.Name.text))
		if err != nil {
			return err
		}
		properties.set(p.Name.text, property)
	}
	schema.set("properties", properties.json())
	if len(needed) > 0 {
		list, _ := json.Marshal(needed)
		schema.set("required", list)
	}
	return nil
}

func (p *param) hasDefault() bool { return !p.Default.IsZero() && !isNull(&p.Default) }

func (p *param) schema(flow direction, nullable bool) (json.RawMessage, error) {
	kind, err := parseType(p.Type.text)
	if err != nil {
		return nil, p.Type.problem("%v", err).hint(typeHint)
	}
	schema := kind.schema(nullable)
	if p.Description != "" {
		schema.set("description", quote(strings.TrimSpace(p.Description)))
	}
	if p.hasDefault() {
		if !kind.adopt(&p.Default) {
			return nil, problemAt(&p.Default, "the default of %.64q is not of its type, %s", p.Name.text, p.Type.text)
		}
		schema.set("default", toJSON(&p.Default))
	}
	if !p.Enum.IsZero() {
		if !(valueType{names: []string{"array"}, items: &kind}).adopt(&p.Enum) {
			return nil, problemAt(&p.Enum, "enum must be a list of %s values", cmp.Or(p.Type.text, "any"))
		}
		schema.set("enum", toJSON(&p.Enum))
	}
	if p.Items != nil && kind.items == nil {
		items, err := p.Items.schema(flow, false)
		if err != nil {
			return nil, err
		}
		schema.set("items", items)
	}
	if len(p.Properties) > 0 || len(p.Required.properties) > 0 {
		if err := p.Properties.describe(&schema, p.Required.properties, flow); err != nil {
			return nil, err
		}
	}
	err = p.bound(&schema)
	return schema.json(), err
}

// bound adds the keywords that narrow a type.
func (p *param) bound(schema *object) error {
	if p.Pattern != "" {
		if _, err := regexp.Compile(p.Pattern); err != nil {
			return p.Name.problem("the pattern of %.64q is invalid: %v", p.Name.text, err)
		}
		schema.set("pattern", quote(p.Pattern))
	}
	setNumber(schema, "minimum", p.Minimum)
	setNumber(schema, "maximum", p.Maximum)
	setNumber(schema, "minLength", p.MinLength)
	setNumber(schema, "maxLength", p.MaxLength)
	setNumber(schema, "minItems", p.MinItems)
	setNumber(schema, "maxItems", p.MaxItems)
	return nil
}

func setNumber[T int | float64](schema *object, key string, number *T) {
	if number == nil {
		return
	}
	if doc, err := json.Marshal(number); err == nil { // an infinite bound is no bound
		schema.set(key, doc)
	}
}

// Declares reports whether the manifest has an input of that name.
func (a *Action) Declares(input string) bool {
	return slices.ContainsFunc(a.inputs, func(p param) bool { return p.Name.text == input })
}

// WithDefaults returns the input with the declared defaults filled in, in
// nested objects too. What is not an object is left for validation to refuse.
func (a *Action) WithDefaults(input json.RawMessage) json.RawMessage { return a.inputs.fill(input) }

func (ps params) fill(value json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if len(ps) == 0 || json.Unmarshal(value, &fields) != nil || fields == nil {
		return value
	}
	changed := false
	for i := range ps {
		p := &ps[i]
		given, ok := fields[p.Name.text]
		filled := given
		if !ok && p.hasDefault() {
			filled = toJSON(&p.Default)
		}
		if filled = p.Properties.fill(filled); !bytes.Equal(filled, given) {
			fields[p.Name.text], changed = filled, true
		}
	}
	if changed {
		value, _ = plainjson.Marshal(fields)
	}
	return value
}
