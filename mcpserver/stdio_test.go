package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"

	"errandry/internal/api"
	"errandry/internal/fault"
)

type absentService struct{}

func (absentService) Call(context.Context, api.Spec, json.RawMessage) (json.RawMessage, error) {
	return nil, fault.New(fault.NotFound, "no service")
}

// Whatever comes in, what goes out is the protocol, and the server answers the next request.
func FuzzStdio(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"confirm","arguments":{"accept":true},"requestState":"x"}}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"result":{}}` + "\r\n{")
	f.Add(`{"id":"a","params":{},"id":-1}`)
	f.Fuzz(func(t *testing.T, input string) {
		if id := idAtEdges([]byte(input)); id != nil && !json.Valid(id) {
			t.Errorf("took %q for an id", id)
		}
		var out bytes.Buffer
		in := strings.NewReader(input + "\n" + `{"jsonrpc":"2.0","id":"the last","method":"ping"}`)
		if err := New(t.Context(), absentService{}, "test").ServeStdio(t.Context(), in, &out); err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(out.Bytes()) {
			if !json.Valid(line) {
				t.Errorf("wrote %q", line)
			}
		}
		if !strings.Contains(out.String(), `"id":"the last","result"`) {
			t.Errorf("no answer to the ping in %q", &out)
		}
	})
}
