// Package notify tells a person about the events that cannot wait for a model
// to ask: on the desktop, and through a webhook.
package notify

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"errandry/adapters"
	"errandry/internal/environ"
	"errandry/internal/scrub"
	"errandry/registry"
)

// headlines has the kinds of event that notify.
var headlines = map[string]string{
	"alert":     "Alert",
	"blind":     "Monitor is blind",
	"recovered": "Monitor has recovered",
	"expired":   "Monitor has ended",
	"cap":       "Monitor is at its cap",
	"approval":  "Approval needed",
}

const (
	// inFlight bounds the deliveries under way. Approvals may take only a few
	// of them, so that a flood of dispatches cannot crowd out an alert.
	inFlight, approvalsInFlight = 64, 8
	deliveryLimit               = 30 * time.Second
	flushLimit                  = 2 * time.Second
)

type notice struct {
	title, text string
	urgent      bool
}

// Notifier delivers notices in the background.
type Notifier struct {
	ctx        context.Context
	stop       context.CancelFunc
	slots      chan struct{}
	deliveries sync.WaitGroup
}

// New returns a notifier with nothing under way.
func New() *Notifier {
	ctx, stop := context.WithCancel(context.Background())
	return &Notifier{ctx: ctx, stop: stop, slots: make(chan struct{}, inFlight)}
}

// Destinations says in words where a notice would go from this environment.
func Destinations(env environ.Env, config registry.Notify) (places []string, err error) {
	if config, err = config.Resolve(env); err != nil {
		return nil, err
	}
	if wantsDesktop(config) {
		if _, err := env.LookPath(desktopProgram()); err != nil {
			places = append(places, "not the desktop, since "+desktopProgram()+" is not installed")
		} else {
			places = append(places, "the desktop")
		}
	}
	if config.Webhook != "" {
		places = append(places, "the webhook at "+registry.HostOf(config.Webhook))
	}
	return places, nil
}

func wantsDesktop(config registry.Notify) bool { return config.Desktop == nil || *config.Desktop }

// Observe notifies of an event, if it is of a kind that does. It does not block.
func (n *Notifier) Observe(env environ.Env, config registry.Notify, label string, event adapters.Event) {
	headline, ok := headlines[event.Kind]
	if !ok || event.Kind == "approval" && len(n.slots) >= approvalsInFlight {
		return
	}
	message := notice{title: scrub.Line(headline+": "+label, 120), text: scrub.Line(event.Text, 500), urgent: event.Urgent}
	if _, err := env.LookPath(desktopProgram()); err == nil && wantsDesktop(config) {
		n.deliver("desktop", func(ctx context.Context) error { return showOnDesktop(ctx, env, message) })
	}
	if config.Webhook != "" {
		n.deliver("webhook", func(ctx context.Context) error { return post(ctx, env, config, message) })
	}
}

func (n *Notifier) deliver(where string, send func(context.Context) error) {
	select {
	case n.slots <- struct{}{}:
	default:
		slog.Warn("dropped a notification, since too many are under way", "to", where)
		return
	}
	n.deliveries.Go(func() {
		defer func() { <-n.slots }()
		ctx, cancel := context.WithTimeout(n.ctx, deliveryLimit)
		defer cancel()
		if err := send(ctx); err != nil {
			slog.Warn("cannot deliver a notification", "to", where, "error", err)
		}
	})
}

// Close gives the deliveries under way a moment to finish.
func (n *Notifier) Close() error {
	defer time.AfterFunc(flushLimit, n.stop).Stop()
	n.deliveries.Wait()
	return nil
}
