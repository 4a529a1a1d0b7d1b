package judge_test

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"errandry/adapters/vision/judge"
	"errandry/internal/fault"
	"errandry/internal/studio"
	"errandry/registry"
)

const key = "sk-very-secret"

func setup(t *testing.T, quirk studio.Quirk) func() (judge.Verdict, error) {
	server := studio.NewModel(studio.ShowsParcel)
	t.Cleanup(server.Close)
	server.Misbehave(quirk)
	model, _ := registry.VisionModel{BaseURL: server.URL + "/", Model: "m", APIKey: key}.Resolve(nil)
	j := judge.New(model)
	return func() (judge.Verdict, error) {
		return j.Ask(t.Context(), "a parcel", studio.Scene{}.Shoot(0, studio.Parcel))
	}
}

func TestVerdicts(t *testing.T) {
	for content, want := range map[string]judge.Verdict{
		`{"hit":false,"observation":""}`:                                   {},
		"```json\n{\"hit\":true,\"observation\":\"a box\"}\n```":           {Hit: true, Observation: "a box"},
		`<think>{"hit":false}?</think> {"hit":true,"observation":"a box"}`: {Hit: true, Observation: "a box"},
		`{"hit":true,"observation":"\u001b[2Ja\nb ` + key + `"}`:           {Hit: true, Observation: "a b [redacted]"},
	} {
		if got, err := setup(t, studio.Says(content))(); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", content, got, err)
		}
	}
}

func TestNoFailureIsANo(t *testing.T) {
	for name, test := range map[string]struct {
		quirk studio.Quirk
		code  fault.Code
		final bool
		wait  time.Duration
	}{
		"prose":          {quirk: studio.Says("No, there is nothing."), code: judge.InvalidVerdict},
		"no hit":         {quirk: studio.Says(`{"observation":"x"}`), code: judge.InvalidVerdict},
		"hit as text":    {quirk: studio.Says(`{"hit":"false","observation":"x"}`), code: judge.InvalidVerdict},
		"null":           {quirk: studio.Says(`null`), code: judge.InvalidVerdict},
		"a web page":     {quirk: studio.Refuses(200, "<html>", ""), code: judge.InvalidVerdict},
		"rate limit":     {quirk: studio.Refuses(429, `{"error":{"message":"slow down"}}`, "7"), code: fault.RateLimited, wait: 7 * time.Second},
		"spent quota":    {quirk: studio.Refuses(429, `{"error":{"code":"insufficient_quota"}}`, "1"), code: judge.QuotaSpent, final: true},
		"echoed key":     {quirk: studio.Refuses(401, `{"error":{"message":"bad key `+key+`"}}`, ""), code: fault.InvalidConfig, final: true},
		"a numeric code": {quirk: studio.Refuses(503, `{"error":{"code":503,"message":"Loading model"}}`, ""), code: fault.Unavailable},
	} {
		_, err := setup(t, test.quirk)()
		failure, ok := errors.AsType[*judge.Failure](err)
		if !ok || !fault.Is(err, test.code) || failure.Final != test.final || failure.RetryAfter != test.wait || strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %#v (%v)", name, failure, err)
		}
	}
}

func TestRefusedParametersAreDroppedWithinOneAsk(t *testing.T) {
	refusals := 0
	ask := setup(t, func(w http.ResponseWriter, r *http.Request, body []byte) bool {
		for name, refusal := range map[string]string{
			"max_tokens":  `{"error":{"param":"max_tokens","code":"unsupported_parameter"}}`,
			"temperature": `{"error":{"param":null,"message":"Unsupported value: 'temperature' does not support 0"}}`,
		} {
			if bytes.Contains(body, []byte(`"`+name+`"`)) {
				refusals++
				return studio.Refuses(400, refusal, "")(w, r, body)
			}
		}
		return !bytes.Contains(body, []byte(`"json_schema"`)) // the schema has to stay
	})
	for range 2 {
		if got, err := ask(); err != nil || !got.Hit || refusals != 2 {
			t.Fatalf("got %+v, %v after %d refusals", got, err, refusals)
		}
	}
}

func TestThinkingThatNeverEndsIsNamed(t *testing.T) {
	_, err := setup(t, studio.Refuses(200, `{"choices":[{"message":{"content":"","reasoning":"Hmm"},"finish_reason":"length"}]}`, ""))()
	if !fault.Is(err, judge.InvalidVerdict) || !strings.Contains(err.Error(), "out of tokens") {
		t.Fatal(err)
	}
}
