package studio

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/outside"
	"errandry/internal/proc"
)

// RTSP is a real RTSP server, mediamtx, on loopback.
type RTSP struct {
	// URL is the stream's address, with the login that reading it takes.
	URL string

	t      outside.T
	config string
	stop   func()
}

// NewRTSP serves the H.264 video that ffmpeg makes of these arguments, in real
// time, from when the first reader asks for it. It keeps its files in dir.
func NewRTSP(t outside.T, dir string, login Login, video ...string) *RTSP {
	t.Helper()
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	mustStart(t, err)
	address := probe.Addr().String()
	mustStart(t, probe.Close())

	publish := slices.Concat([]string{outside.Program(t, "ffmpeg"), "-nostdin", "-loglevel", "error", "-re"}, video,
		[]string{"-an", "-f", "rtsp", "-rtsp_transport", "tcp", "rtsp://publisher:publisher@" + address + "/cam"})
	config := filepath.Join(dir, "mediamtx.yml")
	mustStart(t, os.WriteFile(config, fmt.Appendf(nil, `
rtspAddress: %s
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {user: publisher, pass: publisher, permissions: [{action: publish}]}
  - {user: %q, pass: %q, permissions: [{action: read}]}
paths:
  cam: {runOnDemand: %q, runOnDemandStartTimeout: 30s}
`, address, login.Username, login.Password, strings.Join(publish, " ")), 0o600))

	r := &RTSP{
		URL: (&url.URL{Scheme: "rtsp", User: url.UserPassword(login.Username, login.Password), Host: address, Path: "/cam"}).String(),
		t:   t, config: config,
	}
	r.Start()
	return r
}

// Start starts the server again after Close, at the same address.
func (r *RTSP) Start() {
	r.t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	server := proc.Command(ctx, filepath.Dir(r.config), environ.Current().Minimal(), outside.Program(r.t, "mediamtx"), r.config)
	r.stop = func() { stop(); _ = server.Wait() }
	log, err := server.StdoutPipe()
	mustStart(r.t, err)
	mustStart(r.t, server.Start())
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		if strings.Contains(lines.Text(), "listener opened") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
	r.Close()
	r.t.Fatalf("mediamtx did not start: %s", said)
}

// Close stops the server and its publisher.
func (r *RTSP) Close() { r.stop() }

func mustStart(t outside.T, err error) {
	if err != nil {
		t.Fatalf("cannot start mediamtx: %v", err)
	}
}
