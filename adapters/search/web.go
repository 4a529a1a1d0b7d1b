package search

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"errandry/internal/endpoint"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/registry"
)

const maxReply = 4 << 20

// provider is what sets one search API apart from the others.
type provider struct {
	base, path string
	// keyHeader carries the key, after keyPrefix.
	keyHeader, keyPrefix string
	// A provider has either parameters, for a GET, or a body, for a POST.
	parameters func(Query) url.Values
	body       func(Query) any
	pages      func(reply []byte) ([]Hit, error)
	// refusal reads a failed reply. It gives no code where HTTP's usual meaning holds.
	refusal func(status int, reply []byte) (code fault.Code, said string)
	// limitFix is set where waiting does not end a rate limit.
	limitFix string
}

// web is a provider at an address, with a key.
type web struct {
	provider
	address *url.URL
	key     string
}

func openWeb(env environ.Env, settings registry.SearchSource) (Transport, error) {
	p := providerOf(settings.Transport)
	key, keyErr := env.Expand(settings.APIKey)
	base, baseErr := env.Expand(cmp.Or(settings.URL, p.base))
	if err := cmp.Or(keyErr, baseErr); err != nil {
		return nil, err
	}
	key = strings.TrimSpace(key)
	if settings.APIKey != "" && (key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' })) {
		return nil, fault.New(fault.InvalidConfig, "api_key is empty, or holds a character that no key has; copy it again from the provider")
	}
	address, err := endpoint.Parse(base, key != "")
	if err != nil {
		return nil, err
	}
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), p.path) + p.path
	return web{p, address, key}, nil
}

func (w web) Search(ctx context.Context, query Query) (Found, error) {
	request, err := w.request(ctx, query)
	if err != nil {
		return Found{}, err
	}
	response, err := endpoint.Client.Do(request)
	if err != nil {
		return Found{}, w.unreachable(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return Found{}, w.unreachable(err)
	case response.StatusCode != http.StatusOK:
		return Found{}, w.refused(response, reply)
	case len(reply) > maxReply:
		return Found{}, fault.New(fault.TooLarge, "the reply is over %d MiB; check that `url` is a search API", maxReply>>20)
	}
	pages, err := w.pages(reply)
	return fromWeb(pages), err
}

func (w web) request(ctx context.Context, query Query) (*http.Request, error) {
	method, address, body := http.MethodGet, *w.address, []byte(nil)
	if w.body != nil {
		method = http.MethodPost
		body, _ = json.Marshal(w.body(query))
	} else {
		parameters := address.Query() // an address copied from a browser has a q of its own
		maps.Copy(parameters, w.parameters(query))
		address.RawQuery = parameters.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, endpoint.Cause(err)
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "errandry")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if w.key != "" {
		request.Header.Set(w.keyHeader, w.keyPrefix+w.key)
	}
	return request, nil
}

func (w web) unreachable(err error) error {
	return fault.New(fault.Unavailable, "cannot reach %s: %w; check `url` and the network", w.address.Host, endpoint.Cause(err))
}

func (w web) refused(response *http.Response, reply []byte) error {
	status := response.StatusCode
	if status/100 == 3 {
		return fault.New(fault.InvalidConfig, "%s redirects, and keys and queries follow no redirect; set `url` to the final address", w.address.Host)
	}
	code, said := w.refusal(status, reply)
	if code == "" {
		code = usualMeaning(status)
	}
	seen := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, said))
	if wait := response.Header.Get("Retry-After"); wait != "" {
		seen += ", Retry-After " + wait
	}
	if code == fault.RateLimited && w.limitFix != "" {
		return fault.New(code, "its limiter refused the request (%s); %s", seen, w.limitFix)
	}
	return failure(code, seen)
}

func usualMeaning(status int) fault.Code {
	switch status {
	case http.StatusUnauthorized:
		return BadKey
	case http.StatusPaymentRequired:
		return QuotaSpent
	case http.StatusForbidden:
		return fault.Forbidden
	case http.StatusTooManyRequests:
		return fault.RateLimited
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return fault.Timeout
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return fault.InvalidInput
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return BadReply
	default:
		return fault.Unavailable
	}
}

// failure words a cause and its fix the same way for every provider.
func failure(code fault.Code, seen string) error {
	cause, fix := "the provider failed", "try again later"
	switch code {
	case BadKey:
		cause, fix = "the key was refused", "check `api_key`"
	case QuotaSpent:
		cause, fix = "the quota is spent", "top up the plan, or add a `fallback`"
	case JSONDisabled:
		cause, fix = "the instance has its JSON format disabled", "add json to search.formats in its settings.yml"
	case BadReply:
		cause, fix = "the reply is not a list of search results", "check the source's `url` or `tool`"
	case fault.Forbidden:
		cause, fix = "the request was forbidden", "check what the key's plan allows"
	case fault.RateLimited:
		cause, fix = "the rate limit was reached", "wait before searching again"
	case fault.Timeout:
		cause = "the provider timed out"
	case fault.InvalidInput:
		cause, fix = "the query was refused", "try a shorter or plainer one"
	}
	return fault.New(code, "%s (%s); %s", cause, strings.ReplaceAll(seen, "; ", ", "), fix)
}
