package registry

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// The schemas that editors use are written by hand, for their descriptions.
// This keeps them in step with what is parsed.
func TestPublishedSchemas(t *testing.T) {
	for name, kind := range map[string]struct {
		file     any
		unlisted []string
		examples string
	}{
		"actionblock": {actionFile{}, []string{"type"}, "**/actionblock.yaml"},
		"capability":  {actionFile{}, nil, "**/capability.yaml"},
		"executor":    {executorFile{}, nil, "**/executor.yaml"},
		"hook":        {hookFile{}, []string{"branches", "patterns"}, "**/*.hook"},
		"config":      {Config{}, nil, ""},
	} {
		doc, err := os.ReadFile("../schemas/" + name + ".schema.json")
		must(t, err)
		schema := NewSchema(doc)
		must(t, schema.Err())
		var published struct{ Properties map[string]any }
		must(t, json.Unmarshal(doc, &published))
		var parsed []string
		for _, field := range fieldsOf(reflect.TypeOf(kind.file)) {
			if !slices.Contains(kind.unlisted, field.key) {
				parsed = append(parsed, field.key)
			}
		}
		slices.Sort(parsed)
		same(t, slices.Sorted(maps.Keys(published.Properties)), parsed)
		if kind.examples == "" {
			continue
		}
		examples, _ := doublestar.FilepathGlob("../examples/" + kind.examples)
		same(t, len(examples) > 0, true)
		for _, path := range examples {
			text, err := os.ReadFile(path)
			must(t, err)
			must(t, schema.Validate((&Manifest{text: text}).Document()))
		}
		says(t, schema.Validate(json.RawMessage(`{"name":[]}`)), "name")
	}
}
