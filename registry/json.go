package registry

import (
	"bytes"
	"encoding/json"
	"slices"

	"gopkg.in/yaml.v3"

	"errandry/internal/plainjson"
)

// toJSON keeps the order of keys and, where JSON allows it, the spelling of
// numbers. What JSON has no form for, such as a date, becomes the text as written.
func toJSON(node *yaml.Node) json.RawMessage {
	var parts [][]byte
	switch node.Kind {
	case yaml.MappingNode:
		var fields object
		for pair := range slices.Chunk(node.Content, 2) {
			fields.set(pair[0].Value, toJSON(pair[1]))
		}
		return fields.json()
	case yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, toJSON(item))
		}
		return slices.Concat([]byte("["), bytes.Join(parts, []byte(",")), []byte("]"))
	}
	var value any
	if tag := node.ShortTag(); slices.Contains([]string{"!!null", "!!bool", "!!int", "!!float"}, tag) && node.Decode(&value) == nil {
		if json.Valid([]byte(node.Value)) {
			return json.RawMessage(node.Value)
		}
		if doc, err := json.Marshal(value); err == nil {
			return doc
		}
	}
	return quote(node.Value)
}

// asWritten turns into text each value that toJSON would respell, such as 0755.
// It is for a document that Decode reads again, and that knows which are text.
func asWritten(node *yaml.Node) *yaml.Node {
	for _, child := range node.Content {
		respelled := child.Kind == yaml.ScalarNode && !json.Valid([]byte(child.Value))
		if asWritten(child); respelled && (!isNull(child) || node.Kind == yaml.SequenceNode) {
			child.Tag = "!!str"
		}
	}
	return node
}

func quote(text string) json.RawMessage {
	doc, _ := plainjson.Marshal(text)
	return doc
}

// object builds a JSON object whose keys stay in the order that they were set.
type object []byte

func (o *object) set(key string, value json.RawMessage) {
	*o = append(append(append(append(*o, ','), quote(key)...), ':'), value...)
}

func (o *object) json() json.RawMessage {
	return slices.Concat([]byte("{"), bytes.TrimPrefix(*o, []byte(",")), []byte("}"))
}
