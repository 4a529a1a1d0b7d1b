package capture

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/proc"
	"errandry/internal/scrub"
)

// ffmpeg reads whatever needs a video decoder or a system framework, and
// passes it on as Motion JPEG.
type ffmpeg struct {
	env   environ.Env
	input []string
	stdin string
}

// rtsp hands the address over as a playlist on standard input, because any
// user of the machine can read a process's arguments.
func rtsp(env environ.Env, address *url.URL) ffmpeg {
	return ffmpeg{
		env: env,
		input: []string{
			"-f", "concat", "-safe", "0", "-protocol_whitelist", "pipe,fd,rtsp,rtsps,rtp,tcp,tls",
			"-analyzeduration", "1", "-flags", "low_delay", "-i", "pipe:0",
		},
		stdin: fmt.Sprintf("file '%s'\noption rtsp_transport tcp\noption allowed_media_types video\noption analyzeduration 1\noption fpsprobesize 0\n",
			strings.ReplaceAll(address.String(), "'", `'\''`)),
	}
}

func playFile(env environ.Env, path string) func(context.Context, sink) error {
	return func(ctx context.Context, out sink) error {
		if _, err := os.Stat(path); err != nil {
			return fault.New(fault.InvalidConfig, "the video cannot be opened: %w", err)
		}
		player := ffmpeg{env: env, input: []string{"-re", "-protocol_whitelist", "file", "-i", "file:" + path}}
		if err := player.run(ctx, out); err != nil {
			return fault.New(fault.InvalidConfig, "the video cannot be played: %w", err)
		}
		return ErrEnded
	}
}

func screen(env environ.Env) func(context.Context, sink) error {
	rate := fmt.Sprint(fastestRate)
	switch runtime.GOOS {
	case "darwin":
		return ffmpeg{env: env, input: []string{"-f", "avfoundation", "-framerate", rate, "-i", "Capture screen 0:none"}}.read
	case "windows":
		return ffmpeg{env: env, input: []string{"-f", "gdigrab", "-framerate", rate, "-i", "desktop"}}.read
	}
	if env["DISPLAY"] == "" {
		return func(context.Context, sink) error {
			return fault.New(fault.InvalidConfig, "there is no screen, since DISPLAY is not set; start the client in an X11 session, and have it pass DISPLAY on")
		}
	}
	return ffmpeg{env: env, input: []string{"-f", "x11grab", "-framerate", rate, "-probesize", "32", "-i", env["DISPLAY"]}}.read
}

func (f ffmpeg) read(ctx context.Context, out sink) error {
	if err := f.run(ctx, out); err != nil {
		return err
	}
	return fault.New(fault.Unavailable, "the camera closed its stream")
}

// run returns nil when the input has ended of itself.
func (f ffmpeg) run(ctx context.Context, out sink) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Selecting frames, where the fps filter would repeat them, lets a stall show.
	filter := fmt.Sprintf(`select='isnan(prev_selected_t)+gte(abs(t-prev_selected_t),%.2f)',scale='min(960,iw)':-2`, 0.95/fastestRate)
	cmd := proc.Command(ctx, "", f.env.Minimal(environ.Desktop...), slices.Concat(
		[]string{"ffmpeg", "-nostdin", "-hide_banner", "-loglevel", "error", "-threads", "1"},
		f.input,
		[]string{"-an", "-vf", filter, "-fps_mode", "vfr", "-c:v", "mjpeg", "-pix_fmt", "yuvj420p", "-q:v", "5", "-threads", "1", "-flush_packets", "1", "-f", "mpjpeg", "pipe:1"},
	)...)
	var complaints scrub.Tail
	cmd.Stdin, cmd.Stderr = strings.NewReader(f.stdin), &complaints
	frames, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := readParts(frames, out); fault.Is(err, fault.TooLarge) {
		stop()
	}
	if err := cmd.Wait(); err == nil {
		return nil
	}
	return explain(complaints.Last(2 << 10))
}

// speaker starts ffmpeg's lines. It holds a memory address, which would make
// one failure look new each time that it repeats.
var speaker = regexp.MustCompile(`\[[^\]]* @ [^\]]*\] `)

func explain(complaints string) error {
	switch {
	case strings.Contains(complaints, "401 Unauthorized"):
		return errLogin
	case strings.Contains(complaints, "Unrecognized option 'fps_mode'"):
		return fault.New(fault.NotInstalled, "this ffmpeg is too old; install version 5.1 or later")
	}
	return fault.New(fault.Unavailable, "ffmpeg failed (%s); check the camera's source, and that it is on", speaker.ReplaceAllString(complaints, ""))
}
