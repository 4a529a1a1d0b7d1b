package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"

	"errandry/internal/api"
	"errandry/internal/fault"
)

const (
	replyLimit = 64 << 20
	tries      = 3
)

// direct follows no redirect, which would take the token somewhere else.
var direct = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Client is an api.Conn to a server.
type Client struct {
	URL, Token string
}

// Base returns the server's address without a path of ours, and refuses one
// that would send the token in the clear.
func (c *Client) Base() (string, error) {
	address, err := url.Parse(c.URL)
	if err != nil || address.Host == "" || address.Scheme != "https" && (address.Scheme != "http" || !Loopback(address.Hostname())) {
		return "", fault.New(fault.InvalidInput, "--server takes an https:// address, or http:// on this machine")
	}
	return strings.TrimSuffix(strings.TrimSuffix(c.URL, "/"), "/mcp"), nil
}

// Call implements api.Conn.
func (c *Client) Call(ctx context.Context, method api.Spec, args json.RawMessage) (json.RawMessage, error) {
	base, err := c.Base()
	if err != nil {
		return nil, err
	}
	if c.Token == "" {
		return nil, fault.New(fault.Unauthorized, "put your token for %s in ERRANDRY_TOKEN", base)
	}
	key := uuid.NewString()
	for try := 1; ; try++ {
		reply, err := c.post(ctx, base+"/api/"+method.Name, key, args)
		if !fault.Is(err, fault.Unavailable) || !method.Repeatable || try == tries || ctx.Err() != nil {
			return reply, err
		}
		time.Sleep(time.Duration(try) * 200 * time.Millisecond)
	}
}

func (c *Client) post(ctx context.Context, address, key string, args []byte) (json.RawMessage, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(args))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.Token}, "Content-Type": {"application/json"}, keyHeader: {key}}
	response, err := direct.Do(request)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot reach the server: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, replyLimit))
	if err != nil {
		return nil, fault.New(fault.Unavailable, "the server's reply broke off: %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return body, nil
	}
	var refusal struct{ Error *fault.Error }
	if json.Unmarshal(body, &refusal) != nil || refusal.Error == nil {
		return nil, fault.New(fault.Unavailable, "%s answered %s; check that it is an Errandry server", address, response.Status)
	}
	return nil, refusal.Error
}
