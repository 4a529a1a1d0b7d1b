package capture

import (
	"strings"
	"testing"
)

func FuzzReadParts(f *testing.F) {
	f.Add("--b\r\nContent-Length: 2\r\n\r\nab\r\n--b\n\ncd--b\nContent-Length: -1\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		var got pictures
		if readParts(strings.NewReader(stream), &got) == nil {
			t.Error("the end of a stream was not reported")
		}
		for _, picture := range got {
			if !strings.Contains(stream, picture) {
				t.Errorf("%q was never sent", picture)
			}
		}
	})
}
