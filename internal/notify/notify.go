// Package notify tells a person about the events that cannot wait for a model
// to ask: on the desktop, and through a webhook.
package notify

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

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
	deliveryLimit               = 2 * time.Minute
	flushLimit                  = 2 * time.Second
)

type notice struct {
	title, text string
	urgent      bool
}

// Notifier delivers notices in the background.
type Notifier struct {
	ctx   context.Context
	stop  context.CancelFunc
	slots chan struct{}
}

// New returns a notifier with nothing under way.
func New() *Notifier {
	ctx, stop := context.WithCancel(context.Background())
	return &Notifier{ctx: ctx, stop: stop, slots: make(chan struct{}, inFlight)}
}

// Destinations says in words where a task's alert would go from this environment.
func Destinations(env environ.Env, config registry.Notify) (string, error) {
	config, err := config.Resolve(env)
	if err != nil {
		return "", err
	}
	places := []string{"the task's events"}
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
	return strings.Join(places, "; "), nil
}

func wantsDesktop(config registry.Notify) bool { return config.Desktop == nil || *config.Desktop }

// Observe notifies of a task's event, if it is of a kind that does. It does not
// block: even the task's scope is looked up in the background.
func (n *Notifier) Observe(label string, event adapters.Event, scopeOf func(context.Context) (*adapters.Scope, error)) {
	headline, ok := headlines[event.Kind]
	if !ok || event.Kind == "approval" && len(n.slots) >= approvalsInFlight {
		return
	}
	message := notice{title: scrub.Line(headline+": "+label, 120), text: scrub.Line(event.Text, 500), urgent: event.Urgent}
	select {
	case n.slots <- struct{}{}:
	default:
		slog.Warn("dropped a notification, since too many are under way or the daemon is stopping", "kind", event.Kind)
		return
	}
	go func() {
		defer func() { <-n.slots }()
		ctx, cancel := context.WithTimeout(n.ctx, deliveryLimit)
		defer cancel()
		scope, err := scopeOf(ctx)
		if err == nil {
			err = deliver(ctx, scope.Env, scope.Snapshot.Config.Notify, message)
		}
		if err != nil {
			slog.Warn("cannot deliver a notification", "kind", event.Kind, "error", err)
		}
	}()
}

func deliver(ctx context.Context, env environ.Env, config registry.Notify, message notice) error {
	var routes errgroup.Group
	if _, err := env.LookPath(desktopProgram()); err == nil && wantsDesktop(config) {
		routes.Go(func() error { return showOnDesktop(ctx, env, message) })
	}
	if config.Webhook != "" {
		routes.Go(func() error { return post(ctx, env, config, message) })
	}
	return routes.Wait()
}

// Close gives the deliveries under way a moment to finish.
func (n *Notifier) Close() {
	defer time.AfterFunc(flushLimit, n.stop).Stop()
	for range inFlight { // with every slot taken, none is under way and none can start
		n.slots <- struct{}{}
	}
}
