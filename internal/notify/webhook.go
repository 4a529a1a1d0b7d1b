package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/cenkalti/backoff/v5"

	"errandry/internal/endpoint"
	"errandry/internal/environ"
	"errandry/registry"
)

// post tries a few times. Its errors never hold the address, which is the secret.
func post(ctx context.Context, env environ.Env, config registry.Notify, message notice) error {
	config, err := config.Resolve(env)
	if err != nil {
		return err
	}
	header, body := compose(config, message)
	_, err = backoff.Retry(ctx, func() (none struct{}, err error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, config.Webhook, strings.NewReader(body))
		if err != nil {
			return none, backoff.Permanent(errors.New("notify.webhook is not a valid address"))
		}
		request.Header = header
		response, err := endpoint.Client.Do(request)
		if err != nil {
			return none, endpoint.Cause(err)
		}
		defer response.Body.Close()
		switch status := response.StatusCode; {
		case status < http.StatusMultipleChoices:
			return none, nil
		case status < http.StatusTooManyRequests:
			return none, backoff.Permanent(fmt.Errorf("HTTP %d", status))
		}
		err = fmt.Errorf("HTTP %d", response.StatusCode)
		if seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); seconds > 0 { // Slack's way to slow a sender
			err = fmt.Errorf("%w, %w", err, backoff.RetryAfter(seconds))
		}
		return none, err
	}, backoff.WithMaxTries(6))
	if err != nil {
		return fmt.Errorf("the webhook failed: %w", err)
	}
	return nil
}

func compose(config registry.Notify, message notice) (http.Header, string) {
	header := http.Header{}
	if config.Token != "" {
		header.Set("Authorization", "Bearer "+config.Token)
	}
	if config.Format == "slack" || config.Format == "" && registry.HostOf(config.Webhook) == "https://hooks.slack.com" {
		header.Set("Content-Type", "application/json")
		body, _ := json.Marshal(map[string]any{
			"text":   escapeMarkup(message.title + "\n" + message.text),
			"mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
		})
		return header, string(body)
	}
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("Title", mime.BEncoding.Encode("UTF-8", message.title))
	if message.urgent {
		header.Set("Priority", "urgent")
	}
	return header, message.text
}
