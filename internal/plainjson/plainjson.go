// Package plainjson encodes JSON for people and models to read. Unlike
// json.Marshal it leaves <, > and & as they are.
package plainjson

import (
	"bytes"
	"encoding/json"

	"errandry/internal/scrub"
)

// Marshal returns the compact encoding of value.
func Marshal(value any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// Unescape undoes the escapes that a valid document does not need. Order,
// spacing and numbers stay as they are.
func Unescape(doc []byte) (out []byte) {
	for token := range scrub.Tokens(doc) {
		if text := ""; bytes.IndexByte(token, '\\') >= 0 && json.Unmarshal(token, &text) == nil {
			token, _ = Marshal(text)
		}
		out = append(out, token...)
	}
	return out
}
