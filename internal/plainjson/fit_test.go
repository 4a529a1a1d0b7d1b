package plainjson_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"errandry/internal/plainjson"
)

func TestFitKeepsTheShape(t *testing.T) {
	doc, _ := plainjson.Marshal(map[string]any{"log": strings.Repeat("é", 5000), "rows": make([]int, 5000), "ok": true})
	fitted, cut := plainjson.Fit(doc, 1000)
	got := gjson.ParseBytes(fitted)
	if !cut || len(fitted) > 1000 || !got.Get("ok").Bool() || !strings.HasSuffix(got.Get("log").Str, "é…") || !got.Get("rows").IsArray() {
		t.Errorf("got %s", fitted)
	}
}

func FuzzFit(f *testing.F) {
	f.Add(`{"a":["`+strings.Repeat(`\"`, 200)+`",[[1,2,3]]]}`, uint8(0))
	f.Add(strings.Repeat("9", 300), uint8(9))
	f.Fuzz(func(t *testing.T, doc string, extra uint8) {
		if limit := 64 + int(extra); json.Valid([]byte(doc)) {
			if fitted, _ := plainjson.Fit([]byte(doc), limit); len(fitted) > limit || !json.Valid(fitted) {
				t.Errorf("%q became %q, for a limit of %d", doc, fitted, limit)
			}
		}
	})
}
