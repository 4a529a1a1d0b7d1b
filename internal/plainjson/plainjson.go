// Package plainjson encodes JSON for people and models to read. Unlike
// json.Marshal it leaves <, > and & as they are.
package plainjson

import (
	"bytes"
	"encoding/json"
)

// Marshal returns the compact encoding of value.
func Marshal(value any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}
