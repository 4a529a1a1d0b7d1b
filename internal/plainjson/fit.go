package plainjson

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"errandry/internal/scrub"
)

// Fit shortens a document to at most limit bytes, and reports whether it had
// to. It clips long strings and lists but keeps the shape, so that the fields
// a reader looks for are still there.
func Fit(doc json.RawMessage, limit int) (fitted json.RawMessage, cut bool) {
	if len(doc) <= limit {
		return doc, false
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(doc))
	decoder.UseNumber()
	if decoder.Decode(&value) == nil {
		for size := limit * 7 / 8; size >= 16; size /= 2 {
			value = clip(value, size)
			if fitted, _ = Marshal(value); len(fitted) <= limit {
				return fitted, true
			}
		}
	}
	fitted, _ = Marshal(scrub.Clip(string(doc), limit/4))
	return fitted, true
}

// clip cuts each string to size bytes, and each collection to a related length.
func clip(value any, size int) any {
	items := max(size/16, 8)
	switch v := value.(type) {
	case string:
		return scrub.Clip(v, size)
	case []any:
		v = v[:min(len(v), items)]
		for i := range v {
			v[i] = clip(v[i], size)
		}
		return v
	case map[string]any:
		for i, key := range slices.Sorted(maps.Keys(v)) {
			if i >= items {
				delete(v, key)
			} else {
				v[key] = clip(v[key], size)
			}
		}
	}
	return value
}
