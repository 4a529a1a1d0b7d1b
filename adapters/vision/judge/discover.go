package judge

import (
	"context"
	"slices"
	"strings"
	"time"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/registry"
)

// seeing are parts of the names of models that take images.
var seeing = []string{"vl", "vision", "llava", "gemma3", "gemma-3", "moondream", "minicpm-v", "pixtral"}

// Discover completes a model: with no address, from the first server on this
// machine that answers; with no name, from those that the server lists. It
// returns the zero model if there is no server. It sends no picture.
func Discover(ctx context.Context, env environ.Env, model registry.VisionModel) (registry.VisionModel, error) {
	if model.BaseURL != "" {
		return named(ctx, env, model)
	}
	// Where Ollama, llama.cpp, vLLM and LM Studio listen by default.
	hosts := []string{"127.0.0.1:11434", "127.0.0.1:8080", "127.0.0.1:8000", "127.0.0.1:1234"}
	if host := strings.TrimPrefix(env["OLLAMA_HOST"], "http://"); strings.HasPrefix(host, "127.0.0.1:") || strings.HasPrefix(host, "localhost:") {
		hosts[0] = strings.TrimRight(host, "/")
	}
	for _, host := range hosts {
		model.BaseURL = "http://" + host + "/v1"
		// No key goes to a port that may be anyone's.
		names, err := New(registry.VisionModel{BaseURL: model.BaseURL, Timeout: registry.Duration(2 * time.Second)}).Models(ctx)
		if err == nil && len(names) > 0 {
			return named(ctx, env, model)
		}
	}
	return registry.VisionModel{}, nil
}

func named(ctx context.Context, env environ.Env, model registry.VisionModel) (registry.VisionModel, error) {
	resolved, err := model.Resolve(env)
	if err != nil || model.Model != "" {
		return model, err
	}
	names, err := New(resolved).Models(ctx)
	if err != nil {
		return model, err
	}
	at := slices.IndexFunc(names, func(name string) bool {
		return len(names) == 1 || slices.ContainsFunc(seeing, func(part string) bool { return strings.Contains(strings.ToLower(name), part) })
	})
	if at < 0 {
		return model, fault.New(fault.Ambiguous, "no model at %s is known to take images; pull one such as qwen2.5vl, or pass --model with one of: %.400s",
			registry.HostOf(resolved.BaseURL), strings.Join(names, ", "))
	}
	model.Model = names[at]
	return model, nil
}
