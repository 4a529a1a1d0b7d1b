package judge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"errandry/internal/fault"
	"errandry/registry"
)

// The codes that judging adds.
const (
	InvalidVerdict fault.Code = "invalid_verdict"
	QuotaSpent     fault.Code = "quota_spent"
)

// Failure is a call that gave no verdict.
type Failure struct {
	error
	Final      bool          // no retry can succeed until a person acts
	Outage     bool          // the frame is not to blame
	RetryAfter time.Duration // what the endpoint asked for, if anything
}

func (f *Failure) Unwrap() error { return f.error }

func failure(code fault.Code, format string, args ...any) *Failure {
	return &Failure{error: fault.New(code, format, args...)}
}

func (f *Failure) final() *Failure {
	f.Final = true
	return f
}

func (j *Judge) unreachable(cause error) *Failure {
	if errors.Is(cause, context.DeadlineExceeded) {
		return failure(fault.Timeout, "the model gave no answer within %s; use a faster one, or raise vision.timeout", time.Duration(j.model.Timeout))
	}
	f := failure(fault.Unavailable, "the model at %s cannot be reached: %s; check that its server is running",
		registry.HostOf(j.model.BaseURL), j.quote(cause.Error(), 200))
	f.Outage = true
	return f
}

func (j *Judge) refusal(response *http.Response, body []byte) *Failure {
	var answer struct {
		Error struct {
			Message, Type, Param string
			Code                 any // a string at OpenAI, a number at llama.cpp and vLLM
		}
	}
	_ = json.Unmarshal(body, &answer) // a proxy's error page is quoted as it is
	reason, status := answer.Error, response.StatusCode
	said := "HTTP " + strconv.Itoa(status) + ": " + j.quote(cmp.Or(reason.Message, string(body)), 200)
	if status == http.StatusBadRequest { // gateways and vLLM name the parameter only in words
		maps.DeleteFunc(j.tuning, func(name string, _ any) bool { return strings.Contains(reason.Param+" "+reason.Message, name) })
	}

	var f *Failure
	switch {
	case status == http.StatusPaymentRequired || reason.Type == "insufficient_quota" || reason.Code == "insufficient_quota":
		return failure(QuotaSpent, "the model's quota is spent (%s); add credit, or use another model", said).final()
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return failure(fault.InvalidConfig, "the model's server refused the key (%s); check vision.api_key", said).final()
	case status == http.StatusNotFound || status < http.StatusBadRequest:
		return failure(fault.InvalidConfig, "the model is not at that address (%s); check vision.model, and vision.base_url, which mostly ends in /v1", said).final()
	case status == http.StatusTooManyRequests:
		f = failure(fault.RateLimited, "the model's server is limiting calls (%s); lower vision.calls_per_minute", said)
	default:
		f = failure(fault.Unavailable, "the model's server failed (%s); check that the model takes images", said)
	}
	f.RetryAfter, f.Outage = retryAfter(response.Header), status >= http.StatusTooManyRequests
	return f
}

func retryAfter(header http.Header) time.Duration {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return wait
	}
	if wait, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return wait
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(date)
	}
	return 0
}
