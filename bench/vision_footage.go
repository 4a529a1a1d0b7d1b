package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image/jpeg"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"errandry/internal/outside"
	"errandry/internal/studio"
	"errandry/internal/testbed"
)

const (
	footageRate = 10
	someone     = "a person is in the room"
	// slack is how far off the visits' times may be: they are model-labelled.
	slack = 2
)

// visits are the seconds between which someone is in the footage.
var visits = [][2]float64{{6, 19}, {24, 44}, {52, 68}, {76, 86}, {94, 119}, {124, 135}}

// footage is a video, and its frames as JPEGs.
type footage struct {
	path   string
	frames [][]byte
}

func loadFootage(b *bench, bed *testbed.Bed) footage {
	f := footage{path: outside.Data(b, "footage", "one-by-one-person-detection.mp4")}
	testbed.Must(b, exec.Command(outside.Program(b, "ffmpeg"), "-i", f.path, "-q:v", "4", bed.Path("%04d.jpg")).Run())
	files, _ := filepath.Glob(bed.Path("*.jpg"))
	for _, file := range files {
		f.frames = append(f.frames, []byte(bed.Read(file)))
	}
	return f
}

func footageAsMJPEG(b *bench, _ *testbed.Bed, f footage) string {
	start := sync.OnceValue(time.Now)
	return stage(b, func(int) []byte {
		began := start()
		return f.frames[min(int(time.Since(began).Seconds()*footageRate), len(f.frames)-1)]
	}).Stream
}

func footageOverRTSP(b *bench, bed *testbed.Bed, f footage) string {
	server := studio.NewRTSP(b, bed.Workspace, studio.Login{Username: "viewer", Password: "secret"}, "-i", f.path, "-c", "copy")
	b.Cleanup(server.Close)
	return server.URL
}

// scriptedFootage has a judge that compares pixels with the empty room. It
// measures the monitor around the judge, and says nothing of any model.
func scriptedFootage(b *bench, how string, serve func(*bench, *testbed.Bed, footage) string) {
	bed := testbed.New(b)
	f := loadFootage(b, bed)
	empty, err := jpeg.Decode(bytes.NewReader(f.frames[0]))
	testbed.Must(b, err)
	model := slowJudge(b, studio.NewModel(studio.DiffersFrom(empty)), 200*time.Millisecond)
	watchFootage(bed, "The footage as "+how+", scripted judge", serve(b, bed, f), model)
}

func watchFootage(bed *testbed.Bed, title, source string, model *studio.Model) {
	alerts := watch(bed, source, model.URL, someone)
	start := time.Now().Add(-watched)
	counts := make([]int, len(visits))
	var seconds []string
	for _, at := range alerts {
		second := at.Sub(start).Seconds()
		seconds = append(seconds, fmt.Sprintf("%.1f", second))
		if visit := visitAt(second, slack); visit >= 0 {
			counts[visit]++
		}
	}
	once := len(slices.DeleteFunc(counts, func(count int) bool { return count != 1 }))
	fmt.Printf("| %s: visits alerted once | %d, of %d alerts (at %s s) | | | 6 of 6 | %s |\n",
		title, once, len(alerts), strings.Join(seconds, ", "), verdict(once == len(visits) && once == len(alerts)))
	lower(title+": model calls", "calls", float64(model.Calls.Load()), baselineCalls, 2)
}

func visitAt(second, margin float64) int {
	return slices.IndexFunc(visits, func(visit [2]float64) bool { return second >= visit[0]-margin && second <= visit[1]+margin })
}

// realModel shows the footage to SmolVLM, and scores each of its verdicts.
func realModel(b *bench) {
	python := os.Getenv("ERRANDRY_SMOLVLM_PYTHON")
	if python == "" {
		b.Skipf("set ERRANDRY_SMOLVLM_PYTHON to a Python that has run bench/smolvlm/server.py once")
	}
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(b, err)
	address := probe.Addr().(*net.TCPAddr)
	testbed.Must(b, probe.Close())
	server := exec.Command(python, filepath.Join(testbed.Root(), "bench", "smolvlm", "server.py"), fmt.Sprint(address.Port))
	server.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "OMP_NUM_THREADS=1")
	testbed.Must(b, server.Start())
	b.Cleanup(func() { _ = server.Process.Kill(); _ = server.Wait() })
	testbed.Eventually(b, "the model is loaded", func() bool {
		connection, err := net.Dial("tcp", address.String())
		return err == nil && connection.Close() == nil
	})

	bed := testbed.New(b)
	f := loadFootage(b, bed)
	relay := studio.NewModel(nil)
	b.Cleanup(relay.Close)
	relay.Misbehave(func(w http.ResponseWriter, _ *http.Request, body []byte) bool {
		began := time.Now()
		response, err := http.Post("http://"+address.String()+"/v1/chat/completions", "application/json", bytes.NewReader(body))
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(io.TeeReader(response.Body, w))
		_, encoded, _ := strings.Cut(gjson.GetBytes(body, "messages.1.content.0.image_url.url").Str, ",")
		sent, _ := base64.StdEncoding.DecodeString(encoded)
		second := float64(slices.IndexFunc(f.frames, func(frame []byte) bool { return bytes.Equal(frame, sent) })) / footageRate
		said := gjson.GetBytes(answer, "choices.0.message.content").Str
		fmt.Printf("| The frame at %.1f s | `%s` in %.1f s | | | | %s |\n", second, said, time.Since(began).Seconds(), score(second, gjson.Get(said, "hit").Bool()))
		return true
	})
	watchFootage(bed, "The footage as MJPEG, SmolVLM-256M", footageAsMJPEG(b, bed, f), relay)
}

func score(second float64, hit bool) string {
	switch inside := visitAt(second, -slack) >= 0; {
	case !inside && visitAt(second, slack) >= 0:
		return "too near an entrance or exit to score"
	case hit == inside:
		return "right"
	}
	return "**wrong**"
}
