package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"errandry/adapters/vision/capture"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/terminal"
	"errandry/internal/yamledit"
	"errandry/registry"
)

func cameraCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "camera", GroupID: setupGroup, Short: "Set up the cameras that models may monitor",
		Example: `  errandry camera add
  errandry camera add door rtsp://192.168.1.20/stream1 --username admin --password '${DOOR_PASSWORD}'
  errandry camera list`,
	}
	cmd.AddCommand(cameraAddCommand(a), &cobra.Command{
		Use: "list", Short: "List the cameras that are set up, and the devices that are attached", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := openConfigFile()
			if err != nil {
				return err
			}
			cameras, rows := []any{}, [][]any{}
			for _, name := range file.config.CameraNames() {
				camera := file.config.Cameras[name]
				cameras = append(cameras, map[string]any{"name": name, "source": camera.Shown(), "snapshot": camera.Snapshot})
				rows = append(rows, []any{terminal.Cell{Style: terminal.Bold, Text: name}, fmt.Sprint(camera.Snapshot), camera.Shown()})
			}
			devices := append([]capture.Device{}, capture.Devices(cmd.Context(), environ.Current())...)
			return a.print(map[string]any{"cameras": cameras, "devices": devices}, func() {
				if len(rows) == 0 {
					a.out.Line("No camera is set up; `errandry camera add` sets one up.")
				} else {
					a.out.Table([]string{"name", "snapshot", "source"}, rows)
				}
				for _, device := range devices {
					a.out.Line("Attached: %s (%s)", device.Name, device.Source)
				}
			})
		},
	})
	return cmd
}

// configFile is config.yaml, both as it is written and as it reads.
type configFile struct {
	path, text string
	config     *registry.Config
}

func openConfigFile() (*configFile, error) {
	file := &configFile{path: filepath.Join(home(), "config.yaml")}
	if _, err := os.Stat(file.path); err != nil {
		if _, err := os.Stat(filepath.Join(home(), "config.yml")); err == nil {
			file.path = filepath.Join(home(), "config.yml")
		}
	}
	if target, err := filepath.EvalSymlinks(file.path); err == nil {
		file.path = target
	}
	text, err := os.ReadFile(file.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return file, file.set(string(text))
}

func (f *configFile) set(text string) (err error) {
	f.text = text
	if f.config, err = registry.ParseConfig([]byte(text), newParts(nil).controllers.Specs()); err != nil {
		return fault.New(fault.InvalidConfig, "%s: %w", f.path, err)
	}
	return nil
}

// add sets new keys in a section, and checks that the whole still reads. It does not save.
func (f *configFile) add(section string, values map[string]any) (err error) {
	text := f.text
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(values))) { // each goes in first
		if text, err = yamledit.Add(text, values[key], section, key); err != nil {
			return fault.New(fault.Conflict, "%s: %w; edit it by hand", f.path, err)
		}
	}
	return f.set(text)
}

func (f *configFile) save() error {
	return errors.Join(os.MkdirAll(filepath.Dir(f.path), 0o700), atomic.WriteFile(f.path, strings.NewReader(f.text)))
}
