package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"errandry/adapters/vision"
	"errandry/adapters/vision/capture"
	"errandry/adapters/vision/judge"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/terminal"
	"errandry/registry"
)

const trialCondition = "a person is visible"

// cameraSetup is one run of `errandry camera add`.
type cameraSetup struct {
	*app
	name   string
	camera registry.Camera
	model  registry.VisionModel
	yes    bool
}

func cameraAddCommand(a *app) *cobra.Command {
	s := &cameraSetup{app: a, name: "webcam"}
	cmd := &cobra.Command{
		Use: "add [NAME] [SOURCE]", Short: "Try a camera and a model, and write both into config.yaml", Args: cobra.MaximumNArgs(2),
		Long: `SOURCE is an http(s) or rtsp(s) address, /dev/videoN, device:NAME, screen, or a
video file. Without one, you choose among the attached devices. Unless a model is
set up or given, a server on this machine is looked for. Nothing is written
unless the camera, and the model if there is one, work.`,
		RunE: func(cmd *cobra.Command, words []string) error {
			if len(words) == 1 && strings.ContainsAny(words[0], `:/\`) {
				return fault.New(fault.InvalidInput, "give the camera a name first: errandry camera add NAME SOURCE")
			} else if len(words) > 0 {
				s.name, s.camera.Source = words[0], strings.Join(words[1:], "")
			}
			return s.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&s.camera.Username, "username", "", "the camera's login")
	flags.StringVar(&s.camera.Password, "password", "", "its password; '${VAR}' is written as it is, and keeps the password out of the file")
	flags.BoolVar(&s.camera.Snapshot, "snapshot", false, "let models take snapshots without asking")
	flags.StringVar(&s.model.BaseURL, "base-url", "", "an OpenAI-compatible endpoint's `URL`")
	flags.StringVar(&s.model.Model, "model", "", "the vision model's `name`")
	flags.StringVar(&s.model.APIKey, "api-key", "", "the endpoint's key, best as '${VAR}'")
	flags.BoolVarP(&s.yes, "yes", "y", false, "send the trial frame to a server that is found, without asking")
	return cmd
}

func (s *cameraSetup) run(ctx context.Context) error {
	env := environ.Current()
	file, err := openConfigFile()
	if err != nil {
		return err
	}
	if err := s.chooseSource(ctx, env); err != nil {
		return err
	}
	if err := file.add("cameras", map[string]any{s.name: s.camera}); err != nil {
		return err
	}
	frame, err := vision.New().Look(ctx, s.camera, env)
	if err != nil {
		return err
	}
	s.err.Line("The camera sends frames of %d×%d.", frame.Size().X, frame.Size().Y)
	if err := s.chooseModel(ctx, env, file); err != nil {
		return err
	}
	report := map[string]any{"camera": s.name, "source": s.camera.Shown(), "config": file.path}
	next := "No model server was found, so monitors cannot start yet. Start one, such as Ollama\nwith qwen2.5vl, and set vision.base_url and vision.model in that file."
	if file.config.Vision.Model != "" {
		model, err := file.config.Vision.Resolve(env)
		if err != nil {
			return err
		}
		candidate := judge.New(model)
		if err := candidate.Trial(ctx); err != nil {
			return err
		}
		verdict, err := candidate.Ask(ctx, trialCondition, frame.Picture())
		if err != nil {
			return err
		}
		s.err.Line("Asked whether %s, %s says %t: %s", trialCondition, model.Model, verdict.Hit, verdict.Observation)
		report["model"], report["verdict"] = model.Model, verdict
		next = fmt.Sprintf(`Now ask your assistant: "tell me when someone appears on the %s camera".`, s.name)
	}
	if err := file.save(); err != nil {
		return err
	}
	return s.print(report, func() { s.out.Line("Added %s to %s.\n%s", s.name, file.path, next) })
}

func (s *cameraSetup) chooseSource(ctx context.Context, env environ.Env) (err error) {
	if info, err := os.Stat(s.camera.Source); err == nil && info.Mode().IsRegular() {
		s.camera.Source, err = filepath.Abs(s.camera.Source)
		return err
	} else if s.camera.Source != "" {
		return nil
	}
	devices := capture.Devices(ctx, env)
	for i, device := range devices {
		s.err.Line("%d  %s (%s)", i+1, device.Name, device.Source)
	}
	if len(devices) == 0 {
		return fault.New(fault.NotFound, "no camera is attached to this machine; give an address: errandry camera add NAME rtsp://HOST/PATH")
	}
	choice := "1"
	if len(devices) > 1 {
		if choice, err = s.ask(ctx, "Which camera?"); err != nil {
			return err
		}
	}
	number, _ := strconv.Atoi(choice)
	if number < 1 || number > len(devices) {
		return fault.New(fault.InvalidInput, "choose a number from the list, or give the source: errandry camera add NAME SOURCE")
	}
	s.camera.Source = devices[number-1].Source
	return nil
}

// chooseModel adds a model to the file, unless it has one or there is none to be found.
func (s *cameraSetup) chooseModel(ctx context.Context, env environ.Env, file *configFile) error {
	if current := file.config.Vision; current.Model != "" {
		differs := func(given, set string) bool { return given != "" && given != set }
		if differs(s.model.BaseURL, current.BaseURL) || differs(s.model.Model, current.Model) || differs(s.model.APIKey, current.APIKey) {
			return fault.New(fault.Conflict, "all cameras share one model, and %s is set up already; change it in %s", current.Model, file.path)
		}
		return nil
	}
	model, err := judge.Discover(ctx, env, s.model)
	if err != nil || model.Model == "" {
		return err
	}
	if s.model.BaseURL == "" && !s.yes {
		found := fmt.Sprintf("%s at %s", model.Model, model.BaseURL)
		if !terminal.IsTerminal(os.Stdin) {
			return fault.New(fault.Forbidden, "found %s; pass --yes to send it a frame, or name another with --base-url", found)
		}
		if agreed, _ := s.agrees(ctx, "Found "+found+". Send it a frame?"); !agreed {
			return fault.New(fault.Declined, "nothing was sent or written; name another model with --base-url and --model")
		}
	}
	settings := map[string]any{"base_url": model.BaseURL, "model": model.Model}
	if model.APIKey != "" {
		settings["api_key"] = model.APIKey
	}
	return file.add("vision", settings)
}
