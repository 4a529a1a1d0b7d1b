// Package vision is the controller of camera monitors. It owns the hidden
// channels watch and guard, and is the only way to reach them.
package vision

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/notify"
	"errandry/internal/scrub"
	"errandry/internal/tasks"
	"errandry/registry"
)

const (
	name             = "vision"
	prefix           = "camera:"
	longestCondition = 1000
	defaultDuration  = time.Hour
)

// Controller plans monitors.
type Controller struct{}

// Spec describes the controller.
func (Controller) Spec() registry.ControllerSpec {
	return registry.ControllerSpec{
		Name: name,
		Summary: "alerts when a camera shows the condition in `instruction`. input: camera (a configured name), urgent (alerts interrupt every wait), " +
			"duration_seconds (default 3600, at most 86400), once (end at the first alert)",
		Channels: []string{"watch", "guard"},
		Slots:    16,
		Missing: func(snapshot *registry.Snapshot) string {
			switch config := snapshot.Config; {
			case len(config.Cameras) == 0:
				return "no camera is configured; run `errandry camera add`"
			case config.Vision.Model == "":
				return "no vision model is configured; run `errandry camera add`, or set vision.base_url and vision.model in config.yaml"
			}
			return ""
		},
	}
}

// Plan chooses the channel, and says what the person is agreeing to.
func (c Controller) Plan(_ context.Context, scope *adapters.Scope, request tasks.Request) (*tasks.Plan, error) {
	condition := strings.TrimSpace(request.Instruction)
	switch {
	case condition == "" || request.Action != "":
		return nil, fault.New(fault.InvalidInput, `vision takes the condition to look for as instruction, such as "a parcel is on the doorstep", and no action`)
	case utf8.RuneCountInString(condition) > longestCondition:
		return nil, fault.New(fault.TooLarge, "the condition is over %d characters; say in a sentence what a frame must show", longestCondition)
	}
	executor := scope.Snapshot.Channel(name, "watch")
	if err := executor.Operations[0].Input.Validate(request.Input); err != nil {
		return nil, fault.New(fault.InvalidInput, "vision's input takes camera, urgent, duration_seconds and once: %w", err)
	}
	input := struct {
		Camera  string  `json:"camera"`
		Urgent  bool    `json:"urgent"`
		Seconds float64 `json:"duration_seconds"`
		Once    bool    `json:"once"`
	}{Seconds: defaultDuration.Seconds()}
	if err := json.Unmarshal(request.Input, &input); err != nil {
		return nil, fault.New(fault.InvalidInput, "vision's input is not valid: %w", err)
	}
	if input.Urgent {
		executor = scope.Snapshot.Channel(name, "guard")
	}

	config := scope.Snapshot.Config
	var err error
	if input.Camera, err = registry.PickCamera(input.Camera, config.CameraNames()); err != nil {
		return nil, err
	}
	consent, err := c.Trust(scope, prefix+input.Camera)
	if err != nil {
		return nil, err
	}
	alertsTo, err := notify.Destinations(scope.Env, config.Notify)
	if err != nil {
		return nil, err
	}
	ends := time.Duration(input.Seconds*float64(time.Second)).String() + " after it starts"
	if input.Once {
		ends += ", or at the first alert"
	}
	consent.Detail = fmt.Sprintf("Looking for: %q\nWatching ends: %s\nAlerts go to: %s\n%s", condition, ends, alertsTo, consent.Detail)

	completed, _ := json.Marshal(input)
	return &tasks.Plan{
		Label:    input.Camera + ": " + scrub.Line(condition, 80),
		Executor: executor, Operation: executor.Operations[0], Input: completed, Consent: consent,
		Facts: adapters.Facts{"camera": input.Camera, "alerts_to": alertsTo, "watching_ends": ends},
		Vars:  slices.Concat(config.Cameras[input.Camera].Vars(), config.Vision.Vars(), config.Notify.Vars()),
		Need:  prefix + input.Camera,
	}, nil
}

// Trust describes watching a camera. It lapses when the camera's address, the
// model or the model's address changes, but not when a password does.
func (Controller) Trust(scope *adapters.Scope, subject string) (adapters.Consent, error) {
	config := scope.Snapshot.Config
	cameraName := strings.TrimPrefix(subject, prefix)
	camera, ok := config.Cameras[cameraName]
	if !ok {
		return adapters.Consent{}, fault.New(fault.NotFound, "there is no camera %.64q; `errandry camera list` shows them", cameraName)
	}
	camera, err := camera.Resolve(scope.Env)
	if err != nil {
		return adapters.Consent{}, err
	}
	model, err := config.Vision.Resolve(scope.Env)
	if err != nil {
		return adapters.Consent{}, err
	}
	source := camera.Source
	if address, err := url.Parse(source); err == nil {
		address.User = nil
		source = address.String()
	}
	return adapters.Consent{
		Required: true,
		Summary:  fmt.Sprintf("Monitor the camera %q (%s), sending its frames to %s at %s", cameraName, camera.Shown(), model.Model, registry.HostOf(model.BaseURL)),
		Detail:   "Only the frames of alerts are kept.",
		Origin:   "config.yaml",
		Subject:  prefix + cameraName,
		Version:  fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", source, model.BaseURL, model.Model))),
	}, nil
}

// Offers lists the cameras that are configured here.
func (Controller) Offers(scope *adapters.Scope) (needs []string) {
	for _, camera := range scope.Snapshot.Config.CameraNames() {
		needs = append(needs, prefix+camera)
	}
	return needs
}
