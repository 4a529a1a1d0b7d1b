package capture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/outside"
	"errandry/internal/proc"
	"errandry/internal/studio"
	"errandry/registry"
)

func source(t *testing.T, camera registry.Camera) *Source {
	t.Helper()
	s, err := NewSource(camera, environ.Current().Minimal())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func newCamera(t *testing.T, feed studio.Feed, login studio.Login) *studio.Camera {
	camera := studio.NewCamera(feed, login)
	t.Cleanup(camera.Close)
	return camera
}

func until(t *testing.T, lease Lease, wanted func(Update) bool) Update {
	t.Helper()
	for deadline := time.After(time.Minute); ; {
		select {
		case update := <-lease.Updates:
			if wanted(update) {
				return update
			}
		case <-deadline:
			t.Fatal("the update never came")
		}
	}
}

func frame(u Update) bool   { return u.Frame != nil }
func failure(u Update) bool { return u.Err != nil }

func TestLogins(t *testing.T) {
	t.Parallel()
	for _, digest := range []bool{false, true} {
		camera := newCamera(t, studio.Showing(), studio.Login{Username: "admin", Password: "p@ss/w:rd#1", Digest: digest})
		for _, address := range []string{camera.Snapshot, camera.Stream} {
			config := registry.Camera{Source: address, Username: "admin", Password: "p@ss/w:rd#1"}
			if _, err := new(Hub).Grab(t.Context(), source(t, config)); err != nil {
				t.Errorf("digest %t, %s: %v", digest, address, err)
			}
			config.Password = "wrong-one"
			if _, err := new(Hub).Grab(t.Context(), source(t, config)); !Hopeless(err) || strings.Contains(err.Error(), "wrong-one") {
				t.Errorf("digest %t, %s, with a wrong password: %v", digest, address, err)
			}
		}
	}
}

func TestRedirectToAnotherHostIsRefused(t *testing.T) {
	t.Parallel()
	camera := newCamera(t, studio.Showing(), studio.Login{})
	relay := httptest.NewServer(http.RedirectHandler(strings.Replace(camera.Snapshot, "127.0.0.1", "localhost", 1), http.StatusFound))
	defer relay.Close()
	if _, err := new(Hub).Grab(t.Context(), source(t, registry.Camera{Source: relay.URL})); !Hopeless(err) || camera.Served.Load() > 0 {
		t.Fatalf("got %v, after %d pictures", err, camera.Served.Load())
	}
}

func TestLeasesShareOneStreamThatReconnects(t *testing.T) {
	t.Parallel()
	camera := newCamera(t, studio.Showing(), studio.Login{})
	var hub Hub
	first, second := hub.Open(source(t, registry.Camera{Source: camera.Stream})), hub.Open(source(t, registry.Camera{Source: camera.Stream}))
	until(t, first, frame)
	until(t, second, frame)
	if viewers := camera.Viewers.Load(); viewers != 1 {
		t.Errorf("two leases opened %d streams", viewers)
	}
	first.Release()
	camera.Show(nil)
	until(t, second, failure)
	camera.Show(studio.Showing())
	until(t, second, frame)
	second.Release()
	if len(hub.streams) != 0 {
		t.Error("the stream outlived its last lease")
	}
}

// declaring rewrites the size that a JPEG claims.
func declaring(width, height uint16) []byte {
	data := studio.Scene{}.Shoot(0)
	header := data[bytes.Index(data, []byte{0xff, 0xc0})+5:]
	binary.BigEndian.PutUint16(header, height)
	binary.BigEndian.PutUint16(header[2:], width)
	return data
}

func TestBadFramesAreReportedAndSurvived(t *testing.T) {
	good := studio.Scene{}.Shoot(0)
	for name, test := range map[string]struct {
		picture []byte
		says    string
	}{
		"cut short":       {good[:len(good)/2], "corrupt"},
		"a login page":    {[]byte("<html>Log in</html>"), "not a JPEG"},
		"too many bytes":  {make([]byte, maxBytes+1), "16 MiB"},
		"too many pixels": {declaring(60_000, 60_000), "megapixels"},
		"frozen":          {good, "frozen"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			camera := newCamera(t, func(int) []byte { return test.picture }, studio.Login{})
			lease := new(Hub).Open(source(t, registry.Camera{Source: camera.Stream, FrozenAfter: registry.Duration(300 * time.Millisecond)}))
			defer lease.Release()
			if err := until(t, lease, failure).Err; !strings.Contains(err.Error(), test.says) {
				t.Errorf("got %v, want %q", err, test.says)
			}
			camera.Show(studio.Showing())
			until(t, lease, frame)
		})
	}
}

func TestDecodeTakesWhatCamerasSend(t *testing.T) {
	t.Parallel()
	whole := studio.Scene{}.Shoot(0, studio.Parcel)
	want, _ := Decode(whole, time.Time{})
	picture, _, _ := image.Decode(bytes.NewReader(whole))
	var asPNG bytes.Buffer
	_ = png.Encode(&asPNG, picture)
	for name, data := range map[string][]byte{
		"no Huffman tables": slices.Concat(whole[:bytes.Index(whole, huffmanMarker)], whole[bytes.Index(whole, scanMarker):]),
		"PNG":               asPNG.Bytes(),
	} {
		if got, err := Decode(data, time.Time{}); err != nil || got.Sketch.Distance(want.Sketch) != 0 {
			t.Errorf("%s: it is not the same scene (%v)", name, err)
		}
	}
	for _, size := range []image.Point{{1, 1}, {33, 7}, {2600, 3}} {
		got, err := Decode(studio.Scene{Width: size.X, Height: size.Y}.Shoot(0), time.Time{})
		if err != nil {
			t.Fatalf("%v: %v", size, err)
		}
		if sent, _, err := image.DecodeConfig(bytes.NewReader(got.Picture())); err != nil || sent.Width != min(size.X, pictureSide) {
			t.Errorf("%v is passed on %d wide (%v)", size, sent.Width, err)
		}
	}
}

func TestIgnoredAreasDoNotChange(t *testing.T) {
	t.Parallel()
	camera := newCamera(t, studio.Showing(), studio.Login{})
	look := func(props ...studio.Prop) *Sketch {
		camera.Show(studio.Showing(props...))
		got, err := new(Hub).Grab(t.Context(), source(t, registry.Camera{Source: camera.Snapshot, Ignore: [][]int{{0, 50, 40, 100}}}))
		if err != nil {
			t.Fatal(err)
		}
		return got.Sketch
	}
	if empty := look(); empty.Distance(look(studio.Cat)) != 0 || empty.Distance(look(studio.Parcel)) == 0 {
		t.Error("want the cat ignored, and the parcel not")
	}
}

var testPattern = strings.Fields("-f lavfi -i testsrc=size=320x180:rate=10 -c:v libx264 -preset ultrafast -tune zerolatency -pix_fmt yuv420p -g 5")

func TestRTSP(t *testing.T) {
	t.Parallel()
	const password = "s3cret#+@x"
	server := studio.NewRTSP(t, t.TempDir(), studio.Login{Username: "viewer", Password: password}, testPattern...)
	defer server.Close()
	readers := func() (found []string) {
		files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range files {
			if argv, _ := os.ReadFile(file); bytes.Contains(argv, []byte("s3cret")) && bytes.Contains(argv, []byte("mpjpeg\x00")) {
				found = append(found, string(argv))
			}
		}
		return found
	}
	lease := new(Hub).Open(source(t, registry.Camera{Source: server.URL}))
	defer lease.Release()
	first := until(t, lease, frame).Frame
	until(t, lease, func(u Update) bool { return frame(u) && u.Frame.Sketch.Distance(first.Sketch) > 0 })
	if exposed := readers(); len(exposed) > 0 {
		t.Errorf("the password is in the arguments of %q", exposed)
	}

	_, err := new(Hub).Grab(t.Context(), source(t, registry.Camera{Source: server.URL, Password: "wrong-one"}))
	if !Hopeless(err) || strings.Contains(err.Error(), "wrong-one") {
		t.Errorf("with a wrong password: %v", err)
	}
	server.Close()
	err = until(t, lease, func(u Update) bool { return failure(u) && strings.Contains(u.Err.Error(), "refused") }).Err
	if strings.Contains(err.Error(), "s3cret") {
		t.Errorf("the password is in %q", err)
	}
}

func TestVideoPlaysToItsEnd(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "it's a clip.mp4")
	argv := slices.Concat([]string{outside.Program(t, "ffmpeg")}, testPattern, []string{"-t", "1", path})
	if err := proc.Command(t.Context(), "", environ.Current().Minimal(), argv...).Run(); err != nil {
		t.Fatal(err)
	}
	lease := new(Hub).Open(source(t, registry.Camera{Source: path}))
	defer lease.Release()
	until(t, lease, frame)
	if err := until(t, lease, failure).Err; !errors.Is(err, ErrEnded) {
		t.Error(err)
	}
}

func TestUnknownSources(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"clip.mp4", "ftp://u:hunter2@camera.example/x", "rtsp://u:hunter2/x@camera.example", "-i", "${UNSET}"} {
		if _, err := NewSource(registry.Camera{Source: address}, nil); !fault.Is(err, fault.InvalidConfig) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func BenchmarkDecode720p(b *testing.B) {
	data := studio.Scene{Width: 1280, Height: 720, Noise: 4}.Shoot(0)
	for b.Loop() {
		decoded, _ := Decode(data, time.Time{})
		b.ReportMetric(decoded.interval().Seconds(), "s/sample")
	}
}

// pictures is a sink that wants every frame.
type pictures []string

func (*pictures) due() time.Duration   { return 0 }
func (p *pictures) put(picture []byte) { *p = append(*p, strings.TrimRight(string(picture), "\r\n")) }

func TestMotionJPEGAsCamerasWriteIt(t *testing.T) {
	const picture = "\xff\xd8\r\n\r\n--x\n\xff\xd9" // 12 bytes
	for name, part := range map[string]string{
		"by the book":       "--b\r\nContent-Type: image/jpeg\r\nContent-Length: 12\r\n\r\n%s\r\n",
		"bare line feeds":   "--b\ncontent-length:12\nX-Timestamp: 1\n\n%s\n",
		"no length":         "--b\r\nContent-Type: image/jpeg\r\n\r\n%s\r\n",
		"no line break":     "--b\r\nContent-Length: 12\r\n\r\n%s",
		"neither":           "--b\r\nContent-Type: image/jpeg\r\n\r\n%s",
		"no dashes":         "b\r\nContent-Length: 12\r\n\r\n%s\r\n",
		"boundary after it": "Content-Length: 12\r\n\r\n%s\r\n--b\r\n",
	} {
		var got pictures
		err := readParts(strings.NewReader(strings.Repeat(fmt.Sprintf(part, picture), 3)+"--b\r\n"), &got)
		if !slices.Equal(got, pictures{picture, picture, picture}) || !errors.Is(err, io.EOF) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	endless := io.MultiReader(strings.NewReader("--b\r\n\r\n"), bytes.NewReader(make([]byte, 2*maxBytes)))
	if err := readParts(endless, new(pictures)); !fault.Is(err, fault.TooLarge) {
		t.Errorf("with no end: %v", err)
	}
}
