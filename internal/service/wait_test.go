package service

import (
	"testing"
	"time"

	"errandry/internal/api"
)

func TestAWaitEndsBeforeTheClientGivesUp(t *testing.T) {
	for _, c := range []struct {
		client  string
		seconds *float64
		want    time.Duration
	}{
		{"claude-ai", nil, 5 * time.Second},
		{"claude-ai", new(0.5), 500 * time.Millisecond},
		{"claude-ai", new(-1.0), 0},
		{"claude-ai", new(1e300), 45 * time.Second},
		{"gemini-cli-mcp-client", new(600.0), 4 * time.Minute},
	} {
		if got := waitFor(api.WithMeta(t.Context(), api.Meta{Client: c.client}), c.seconds, usualWait); got != c.want {
			t.Errorf("%s: got %s, want %s", c.client, got, c.want)
		}
	}
}
