package service

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzDepth(f *testing.F) {
	f.Add([]byte(`{"a\"[":[[],{"b":"\\"}],"c":"]]"}`))
	f.Fuzz(func(t *testing.T, doc []byte) {
		if !json.Valid(doc) {
			return
		}
		decoder, level, want := json.NewDecoder(bytes.NewReader(doc)), 0, 0
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch token {
			case json.Delim('{'), json.Delim('['):
				level++
			case json.Delim('}'), json.Delim(']'):
				level--
			}
			want = max(want, level)
		}
		if got := depth(doc); got != want {
			t.Errorf("depth(%s) = %d, want %d", doc, got, want)
		}
	})
}
