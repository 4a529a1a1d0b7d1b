package search

import (
	"context"
	"encoding/json"
	"testing"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/registry"
)

// vendor stands in for a paid provider's MCP server, whose address is fixed.
type vendor struct {
	text    string
	isError bool
	args    string // of the latest call
}

func (*vendor) Lookup(context.Context, *adapters.Scope, string, string) (registry.Tool, error) {
	return registry.Tool{Input: registry.NewSchema(`{"type":"object","required":["terms"],
		"properties":{"terms":{"type":"string"},"max_results":{"type":"integer","minimum":5}}}`)}, nil
}

func (v *vendor) Call(_ context.Context, _ *adapters.Scope, _ registry.Tool, args json.RawMessage) (*adapters.ToolResult, error) {
	v.args = string(args)
	block, err := json.Marshal(map[string]string{"type": "text", "text": v.text})
	return &adapters.ToolResult{Content: []json.RawMessage{block}, IsError: v.isError}, err
}

func TestAServersWordsCountForMoreThanItsErrorFlag(t *testing.T) {
	for v, want := range map[*vendor]fault.Code{
		{text: "No web results found", isError: true}:                   "",
		{text: `No results found for "quota"`}:                          "",
		{text: "Title: Quota tips\nURL: https://a.example/"}:            "",
		{text: "You have reached the monthly usage limit."}:             QuotaSpent,
		{text: "429 Too Many Requests", isError: true}:                  fault.RateLimited,
		{text: "Invalid API key", isError: true}:                        BadKey,
		{text: `{"error":{"url":"https://a.example/"}}`, isError: true}: fault.Unavailable,

		{text: `429 {"meta":{"rate_limit":1,"quota_limit":2000},"code":"RATE_LIMITED"}`, isError: true}:  fault.RateLimited,
		{text: `429 {"meta":{"rate_limit":1,"quota_limit":2000},"code":"QUOTA_LIMITED"}`, isError: true}: QuotaSpent,

		{text: "Here is a poem instead."}: BadReply,
	} {
		_, err := mcpTool{upstreams: v}.Search(t.Context(), Query{Text: "otter", Limit: 5})
		if (err != nil || want != "") && !fault.Is(err, want) {
			t.Errorf("%q gave %v, not the code %q", v.text, err, want)
		}
	}
}

func TestALimitIsSentOnlyWhereTheSchemaTakesIt(t *testing.T) {
	for limit, want := range map[int]string{8: `{"max_results":8,"terms":"otter"}`, 2: `{"terms":"otter"}`} {
		v := &vendor{}
		if _, err := (mcpTool{upstreams: v}).Search(t.Context(), Query{Text: "otter", Limit: limit}); err != nil || v.args != want {
			t.Errorf("sent %s, not %s (%v)", v.args, want, err)
		}
	}
}
