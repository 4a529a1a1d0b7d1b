package e2e

import (
	"bytes"
	"fmt"
	"image/jpeg"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"errandry/internal/outside"
	"errandry/internal/studio"
	"errandry/internal/testbed"
)

func TestVisionBadCameraIsNeverANo(t *testing.T) {
	whole := studio.Scene{}.Shoot(0)
	for name, feed := range map[string]studio.Feed{
		"broke off": nil,
		"corrupt":   func(int) []byte { return whole[:len(whole)/2] },
		"16 MiB":    func(int) []byte { return make([]byte, 17<<20) },
	} {
		t.Run(name, func(t *testing.T) {
			v := newVisionBed(t, "blind_after: 2s", "")
			v.camera.Show(studio.Showing(studio.Parcel))
			task := v.watch(nil)
			v.await(task, "alert", 1)
			v.camera.Show(feed)
			testbed.Eventually(t, "the monitor is blind", func() bool {
				return strings.Contains(v.client.Output(task, "log"), name) && strings.Contains(v.client.Status(task).Get("progress").Str, "blind")
			})
			v.await(task, "blind", 1)
			v.camera.Show(studio.Showing(studio.Parcel))
			v.await(task, "recovered", 1)
			v.awaitProgress(task, "the condition holds")
			v.awaitFrames()
			equal(t, len(v.events(task, "alert")), 1)
		})
	}
}

func TestVisionProseIsReportedThenRetried(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.model.Misbehave(studio.Says("I see no parcel."))
	v.camera.Show(studio.Showing(studio.Parcel))
	task := v.watch(nil)
	equal(t, v.await(task, "blind", 1).Get("code").Str, "invalid_verdict")
	v.model.Misbehave(nil)
	v.await(task, "alert", 1)
}

func TestVisionHonoursRetryAfter(t *testing.T) {
	v := newVisionBed(t, "", "")
	calls := make(chan time.Time, 100)
	v.model.Misbehave(func(w http.ResponseWriter, r *http.Request, body []byte) bool {
		calls <- time.Now()
		return v.model.Calls.Load() == 1 && studio.Refuses(429, "{}", "2")(w, r, body)
	})
	v.camera.Show(studio.Showing(studio.Parcel))
	v.await(v.watch(nil), "alert", 1)
	if first := <-calls; (<-calls).Sub(first) < 2*time.Second { // load can only lengthen it
		t.Fatal("the retry came before Retry-After")
	}
}

func TestVisionSpentQuotaIsNotRetried(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.model.Misbehave(studio.Refuses(429, `{"error":{"type":"insufficient_quota","message":"Pay up."}}`, "1"))
	task := v.connect().Expect(v.watch(nil), "failed")
	equal(t, task.Code(), "quota_spent")
	v.await(task, "blind", 1)
	equal(t, v.model.Calls.Load(), 1)
}

func TestVisionBriefEventDuringASlowCall(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.configure(v.camera.Snapshot, "", "") // every picture that is fetched is seen
	thinking := make(chan struct{})
	answer := sync.OnceFunc(func() { close(thinking) })
	defer answer()
	v.model.Misbehave(func(http.ResponseWriter, *http.Request, []byte) bool { <-thinking; return false })
	v.camera.Show(func(n int) []byte {
		switch n {
		case 4:
			return studio.Showing(studio.Parcel)(n)
		case 8:
			answer()
		}
		return studio.Showing()(n)
	})
	v.await(v.watch(nil), "alert", 1)
}

func TestVisionCapsRaiseEvents(t *testing.T) {
	for limit, state := range map[string]string{"calls_per_minute: 2": "running", "calls_per_task: 2": "failed"} {
		t.Run(limit, func(t *testing.T) {
			v := newVisionBed(t, limit, "")
			v.camera.Show(func(n int) []byte { return studio.Showing(studio.Cat.At(float64(n * 3 % 85)))(n) })
			task := v.watch(nil)
			contains(t, v.await(task, "cap", 1).Get("text").Str, "cap of 2")
			v.client.Expect(task, state)
			equal(t, v.model.Calls.Load(), 2)
		})
	}
}

func TestVisionThatNeverSawDoesNotComplete(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.camera.Show(nil)
	task := v.connect().Expect(v.watch(args{"duration_seconds": 1}), "failed")
	contains(t, v.await(task, "expired", 1).Get("text").Str, "ended blind")
}

func TestVisionNotifies(t *testing.T) {
	for format, want := range map[string]string{"ntfy": `urgent <b>$(id)</b> \n <!here>`, "slack": `\u0026lt;!here\u0026gt;`} {
		t.Run(format, func(t *testing.T) {
			var mu sync.Mutex
			var posts string
			webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				mu.Lock()
				defer mu.Unlock()
				posts += r.Header.Get("Priority") + " " + string(body) + "\n"
			}))
			t.Cleanup(webhook.Close)
			v := newVisionBed(t, "", fmt.Sprintf("notify: {webhook: %s/secret-topic, format: %s}", webhook.URL, format))
			v.Write("bin/notify-send", "#!/bin/sh\nprintf '%s|' \"$@\" >>"+v.Path("shown"))
			v.Env["PATH"] = v.Path("bin") + ":" + v.Env["PATH"]
			v.model.Misbehave(studio.Says(`{"hit":true,"observation":"<b>$(id)</b> \\n <!here>"}`))

			task := v.watch(args{"urgent": true, "duration_seconds": 4})
			equal(t, task.Get("alerts_to").Str, "the task's events; the desktop; the webhook at "+webhook.URL)
			equal(t, v.client.Expect(task, "completed").Get("result.ended").Str, "expired")
			testbed.Eventually(t, "all three notices have gone both ways", func() bool {
				mu.Lock()
				defer mu.Unlock()
				return strings.Count(posts, "\n") == 3 && strings.Count(v.Read("shown"), "--app-name") == 3
			})
			contains(t, posts, want, "Monitor the camera", "Stopped watching")
			contains(t, v.Read("shown"), "Approval needed", `--urgency=critical|--|Alert: door: a parcel is there|&lt;b&gt;$(id)&lt;/b&gt; \\n &lt;!here&gt;|`)
		})
	}
}

func TestVisionWebhookHonoursRetryAfter(t *testing.T) {
	posts := make(chan time.Time, 100)
	var count atomic.Int32
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if posts <- time.Now(); count.Add(1) == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	t.Cleanup(webhook.Close)
	newVisionBed(t, "", fmt.Sprintf("notify: {webhook: %s, format: slack}", webhook.URL)).dispatch(nil)
	testbed.Eventually(t, "the notice is sent again", func() bool { return count.Load() == 2 })
	if first := <-posts; (<-posts).Sub(first) < time.Second {
		t.Fatal("the retry came before Retry-After")
	}
}

// The excerpt has the empty room, then the start of the first visit.
func TestVisionFootageOverRTSP(t *testing.T) {
	if testing.Short() {
		t.Skip("plays real footage")
	}
	footage := outside.Data(t, "footage", "one-by-one-person-detection.mp4")
	v := newVisionBed(t, "", "")
	still := v.Exec(v.Program(v.AddToPath("ffmpeg"), "-i", footage, "-frames:v", "1", "-f", "mjpeg", "-"))
	empty, err := jpeg.Decode(bytes.NewReader([]byte(still.Stdout)))
	testbed.Must(t, err)
	v.model = studio.NewModel(studio.DiffersFrom(empty))
	t.Cleanup(v.model.Close)
	clip := filepath.Join(t.TempDir(), "excerpt.mp4")
	equal(t, v.Exec(v.Program(v.AddToPath("ffmpeg"), "-ss", "3", "-t", "14", "-i", footage, "-preset", "ultrafast", "-g", "5", clip)).Code, 0)
	server := studio.NewRTSP(t, t.TempDir(), studio.Login{Username: "admin", Password: visionPassword}, "-i", clip, "-c", "copy")
	t.Cleanup(server.Close)
	v.configure(server.URL, "", "")

	task := v.watch(nil)
	alert := v.await(task, "alert", 1)
	equal(t, visionImage(t, v.client.Call("output", args{"task_id": task.ID(), "stream": alert.Get("frame").Str})).Bounds().Dx(), 768)
	equal(t, v.Running("mpjpeg") > 0, true)
	equal(t, v.Running(visionPassword), 0)
	v.client.Call("cancel", args{"task_id": task.ID()})
	equal(t, v.Running("mpjpeg"), 0)
}

func TestVisionFrozenCameraIsBlind(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.Config(fmt.Sprintf("cameras: {door: {source: %q, username: admin, password: %s, frozen_after: 0.3}}\nvision: {base_url: %q, model: m, blind_after: 1}",
		v.camera.Snapshot, visionPassword, v.model.URL))
	v.camera.Show(func(int) []byte { return studio.Showing()(0) })
	task := v.watch(nil)
	v.await(task, "blind", 1)
	testbed.Eventually(t, "it says why", func() bool { return strings.Contains(v.client.Output(task, "log"), "frozen") })
}

func TestVisionVideoEnds(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.Write("still.jpg", string(studio.Showing(studio.Parcel)(0)))
	equal(t, v.Exec(v.Program(v.AddToPath("ffmpeg"), "-loop", "1", "-i", "still.jpg", "-t", "1", "clip.avi")).Code, 0)
	v.configure(v.Path("clip.avi"), "", "")
	result := v.connect().Expect(v.watch(nil), "completed").Get("result")
	equal(t, result.Get("ended").Str, "video_ended")
	equal(t, result.Get("alerts").Int(), 1)
}

func TestVisionRTSPCameraComesBack(t *testing.T) {
	if testing.Short() {
		t.Skip("encodes video in real time")
	}
	v := newVisionBed(t, "", "")
	v.AddToPath("ffmpeg")
	v.Write("still.jpg", string(studio.Showing(studio.Parcel)(0)))
	server := studio.NewRTSP(t, t.TempDir(), studio.Login{Username: "admin", Password: visionPassword},
		"-loop", "1", "-framerate", "10", "-i", v.Path("still.jpg"), "-c:v", "libx264", "-preset", "ultrafast", "-tune", "zerolatency", "-g", "5")
	t.Cleanup(server.Close)
	v.configure(server.URL, "blind_after: 1s", "")
	task := v.watch(nil)
	v.await(task, "alert", 1)
	v.awaitProgress(task, "the condition holds")

	server.Close()
	v.awaitProgress(task, "blind")
	testbed.Eventually(t, "it says why", func() bool { return strings.Contains(v.client.Output(task, "log"), "Connection refused") })
	server.Start()
	v.awaitProgress(task, "the condition holds")
	v.await(task, "recovered", 1)
	equal(t, len(v.events(task, "alert")), 1)
	lacks(t, v.client.Output(task, "log"), visionPassword, " @ 0x")
}

func TestVisionBasicLogin(t *testing.T) {
	v := newVisionBed(t, "", "")
	camera := studio.NewCamera(studio.Showing(studio.Parcel), studio.Login{Username: "admin", Password: visionPassword})
	t.Cleanup(camera.Close)
	v.configure(camera.Stream, "", "")
	v.await(v.watch(nil), "alert", 1)
}
