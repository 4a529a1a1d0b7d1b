package vision

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"errandry/adapters"
	"errandry/adapters/vision/judge"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/notify"
	"errandry/registry"
)

// Examine takes a frame from each camera, and has the model judge a blank
// picture: nobody has agreed to send it a real one.
func (a *Adapter) Examine(ctx context.Context, scope *adapters.Scope) []adapters.Finding {
	config := scope.Snapshot.Config
	names := config.CameraNames()
	if len(names) == 0 {
		return []adapters.Finding{{Kind: "camera", Name: "cameras", Optional: true, Detail: "none is set up", Fix: "run `errandry camera add`"}}
	}
	findings := make([]adapters.Finding, len(names)+1)
	var looks sync.WaitGroup
	for i, name := range names {
		looks.Go(func() {
			frame, err := a.Look(ctx, config.Cameras[name], scope.Env)
			if findings[i] = finding("camera", name, err); err == nil {
				findings[i].Detail = fmt.Sprintf("sends frames of %d×%d", frame.Size().X, frame.Size().Y)
			}
		})
	}
	findings[len(names)] = examineModel(ctx, config.Vision, scope.Env)
	looks.Wait()
	return append(findings, examineNotify(config.Notify, scope.Env))
}

// examineNotify sends nothing. It finds the settings that would keep a monitor from starting.
func examineNotify(config registry.Notify, env environ.Env) adapters.Finding {
	destinations, err := notify.Destinations(env, config)
	found := finding("alerts", "notify", err)
	if err == nil {
		found.Detail = "go to " + destinations
	}
	return found
}

func examineModel(ctx context.Context, model registry.VisionModel, env environ.Env) adapters.Finding {
	const kind = "vision model"
	if model.Model == "" {
		return adapters.Finding{Kind: kind, Name: "vision", Optional: true, Detail: "none is set up, so no monitor can start", Fix: "run `errandry camera add`"}
	}
	resolved, err := model.Resolve(env)
	if err == nil {
		err = judge.New(resolved).Trial(ctx)
	}
	found := finding(kind, model.Model, err)
	if err == nil {
		found.Detail = "gives verdicts, at " + registry.HostOf(resolved.BaseURL)
	}
	return found
}

func finding(kind, name string, err error) adapters.Finding {
	if err == nil {
		return adapters.Finding{Kind: kind, Name: name, OK: true}
	}
	cause, fix := fault.CauseAndFix(err)
	return adapters.Finding{Kind: kind, Name: name, Detail: cause, Fix: cmp.Or(fix, "check its entry in config.yaml")}
}
