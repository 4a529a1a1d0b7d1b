//go:build !linux

package capture

import (
	"context"
	"regexp"
	"runtime"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/proc"
)

// Devices lists the cameras that are attached to this machine, as ffmpeg sees them.
func Devices(ctx context.Context, env environ.Env) (devices []Device) {
	framework, entry := "avfoundation", `\] \[\d+\] (.+)`
	if runtime.GOOS == "windows" {
		framework, entry = "dshow", `"(.+)" \(video\)`
	}
	var listing strings.Builder
	cmd := proc.Command(ctx, "", env.Minimal(), "ffmpeg", "-hide_banner", "-f", framework, "-list_devices", "true", "-i", "none")
	cmd.Stderr = &listing
	_ = cmd.Run() // it always fails, after it has listed them
	video, _, _ := strings.Cut(listing.String(), "AVFoundation audio devices")
	for _, match := range regexp.MustCompile(entry).FindAllStringSubmatch(video, -1) {
		if name := strings.TrimSpace(match[1]); !strings.HasPrefix(name, "Capture screen") {
			devices = append(devices, Device{Source: "device:" + name, Name: name})
		}
	}
	return devices
}

func device(env environ.Env, name string) func(context.Context, sink) error {
	if runtime.GOOS == "windows" {
		return ffmpeg{env: env, input: []string{"-f", "dshow", "-i", "video=" + name}}.read
	}
	// Most Mac cameras refuse ffmpeg's default of 29.97 frames a second.
	return ffmpeg{env: env, input: []string{"-f", "avfoundation", "-framerate", "30", "-i", name + ":none"}}.read
}
