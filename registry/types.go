package registry

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

const typeHint = "use string, number, integer, boolean, object, array or any; string[] is a list, and string|number either"

// longestType also bounds how deeply lists can nest.
const longestType = 100

// typeNames maps the spellings that people use to JSON Schema's.
var typeNames = map[string]string{
	"string": "string", "str": "string", "text": "string",
	"number": "number", "float": "number",
	"integer": "integer", "int": "integer",
	"boolean": "boolean", "bool": "boolean",
	"object": "object", "map": "object", "dict": "object",
	"array": "array", "list": "array",
	"null": "null",
}

// valueType is a declared type. Its zero value accepts anything.
type valueType struct {
	names []string
	items *valueType
}

// parseType reads string, string[], Array<string> and string|number.
func parseType(written string) (valueType, error) {
	var union valueType
	if len(written) > longestType {
		return union, fmt.Errorf("a type is at most %d characters long", longestType)
	}
	for word := range strings.SplitSeq(fold(written), "|") {
		if word == "any" || written == "" {
			return valueType{}, nil
		}
		item, isList := strings.CutSuffix(word, "[]")
		if inner, ok := strings.CutPrefix(word, "array<"); ok && !isList {
			item, isList = strings.CutSuffix(inner, ">")
		}
		name := typeNames[word]
		if isList && item != "" {
			items, err := parseType(item)
			if err != nil {
				return union, err
			}
			name, union.items = "array", &items
		}
		if name == "" || slices.Contains(union.names, name) {
			return union, fmt.Errorf("%q is not a type", written)
		}
		union.names = append(union.names, name)
	}
	return union, nil
}

func (t valueType) schema(nullable bool) (schema object) {
	names := t.names
	if nullable && len(names) > 0 && !slices.Contains(names, "null") {
		names = append(slices.Clip(names), "null")
	}
	if len(names) == 1 {
		schema.set("type", quote(names[0]))
	} else if len(names) > 1 {
		list, _ := json.Marshal(names)
		schema.set("type", list)
	}
	if t.items != nil {
		items := t.items.schema(false)
		schema.set("items", items.json())
	}
	return schema
}

// adopt reports whether a value in a manifest is of the type. Where only text
// will do, what YAML took for a number, such as 1.10, becomes the text as written.
func (t valueType) adopt(node *yaml.Node) bool {
	has := func(name string) bool { return len(t.names) == 0 || slices.Contains(t.names, name) }
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		return has("object")
	case node.Kind == yaml.SequenceNode:
		return has("array") && (t.items == nil || !slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return !t.items.adopt(item) }))
	case tag == "!!int" && has("integer"), (tag == "!!int" || tag == "!!float") && has("number"),
		tag == "!!bool" && has("boolean"), tag == "!!null" && has("null"):
		return true
	}
	node.Tag = "!!str"
	return has("string")
}
