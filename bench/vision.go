package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"errandry/adapters/vision/capture"
	"errandry/adapters/vision/judge"
	"errandry/internal/studio"
	"errandry/internal/testbed"
	"errandry/registry"
)

const (
	// watched is how long every monitor here runs: as long as the footage.
	watched = 139 * time.Second
	// baselineEvery is how often the baseline sends a frame, whatever it shows.
	baselineEvery = 2500 * time.Millisecond
	baselineCalls = float64(watched/baselineEvery + 1)
)

// visionSuite runs its monitors side by side, since they mostly wait.
func visionSuite(b *bench) {
	var monitors sync.WaitGroup
	defer monitors.Wait()
	monitors.Go(func() { stillScene(b) })
	monitors.Go(func() { exactOnsets(b, 200*time.Millisecond) })
	monitors.Go(func() { exactOnsets(b, time.Second) })
	monitors.Go(func() { scriptedFootage(b, "MJPEG", footageAsMJPEG) })
	monitors.Go(func() { scriptedFootage(b, "RTSP", footageOverRTSP) })
}

// watch runs one monitor to its end, and returns when each alert reached the client.
func watch(bed *testbed.Bed, source, modelURL, condition string) (alerts []time.Time) {
	bed.Config(fmt.Sprintf("cameras: {cam: {source: %q}}\nvision: {base_url: %q, model: judge}\nnotify: {desktop: false}", source, modelURL))
	client := bed.Connect(testbed.Choose("approve"))
	task := client.Confirm(client.Call("dispatch", testbed.Args{
		"controller": "vision", "instruction": condition, "input": testbed.Args{"duration_seconds": watched.Seconds()},
	}), true)
	for task.State() == "queued" || task.State() == "running" {
		task = client.Call("status", testbed.Args{"task_id": task.ID(), "cursor": cmp.Or(task.Get("cursor").Str, "0"), "wait_seconds": 45})
		for range task.Get(`events.#(kind=="alert")#`).Array() {
			alerts = append(alerts, time.Now())
		}
	}
	if task.State() != "completed" {
		bed.T.Fatalf("the monitor did not complete: %s", task.Raw)
	}
	return alerts
}

func stage(b *bench, feed studio.Feed) *studio.Camera {
	camera := studio.NewCamera(feed, studio.Login{})
	b.Cleanup(camera.Close)
	return camera
}

func slowJudge(b *bench, model *studio.Model, latency time.Duration) *studio.Model {
	b.Cleanup(model.Close)
	model.Misbehave(func(http.ResponseWriter, *http.Request, []byte) bool { time.Sleep(latency); return false })
	return model
}

func stillScene(b *bench) {
	takes := make([][]byte, 23)
	for i := range takes {
		takes[i] = studio.Scene{Width: 1280, Height: 720, Noise: 6}.Shoot(i)
	}
	camera := stage(b, func(n int) []byte { return takes[n%len(takes)] })
	model, bed := slowJudge(b, studio.NewModel(studio.ShowsParcel), 0), testbed.New(b)
	var sampling sync.WaitGroup
	sampling.Go(func() {
		const warmUp, window = 30 * time.Second, 100 * time.Second
		time.Sleep(warmUp)
		daemon := testbed.Process{PID: bed.DaemonPID()}
		cpu, memory := testbed.CPU(daemon.PID), testbed.Memory(daemon)
		time.Sleep(window)
		under("One idle 720p MJPEG monitor: share of a core", "%", 100*float64(testbed.CPU(daemon.PID)-cpu)/float64(window), 5)
		noted("The daemon's memory after 30 s of it", "MB", memory)
		noted("The daemon's memory after 130 s of it", "MB", testbed.Memory(daemon))
	})
	watch(bed, camera.Stream, model.URL, "a parcel is there")
	sampling.Wait()
	lower("A still, noisy scene: model calls", "calls", float64(model.Calls.Load()), baselineCalls, 20)
}

// exactOnsets puts each parcel in a new place, so that no verdict can be reused.
func exactOnsets(b *bench, latency time.Duration) {
	const (
		onsets = 15
		period = 8455 * time.Millisecond // it spreads them evenly over the baseline's cycle
		stays  = 3500 * time.Millisecond
	)
	bed := testbed.New(b)
	first := time.Now().Add(5 * time.Second)
	camera := stage(b, func(n int) []byte {
		if since := time.Since(first); since >= 0 && since < onsets*period && since%period < stays {
			return studio.Showing(studio.Parcel.At(5 * float64(since/period+1)))(n)
		}
		return studio.Showing()(n)
	})
	model := slowJudge(b, studio.NewModel(studio.ShowsParcel), latency)
	baseline := make(chan []time.Time, 1)
	go func() { baseline <- sampleAtFixedTimes(camera.Snapshot, model.URL) }()
	ours := watch(bed, camera.Stream, model.URL, "a parcel is there")

	median := func(alerts []time.Time) float64 {
		delays := slices.Repeat([]float64{math.Inf(1)}, onsets) // a miss never alerts
		for _, at := range alerts {
			if since := at.Sub(first); since >= 0 && since < onsets*period {
				delays[since/period] = min(delays[since/period], float64((since % period).Milliseconds()))
			}
		}
		slices.Sort(delays)
		return delays[onsets/2]
	}
	if len(ours) != onsets {
		b.Errorf("%d onsets gave %d alerts", onsets, len(ours))
	}
	lower(fmt.Sprintf("Exact onsets, with a judge that takes %s: median time to alert", latency), "ms", median(ours), median(<-baseline), 2)
}

// sampleAtFixedTimes is the baseline. It returns when each hit was known.
func sampleAtFixedTimes(snapshotURL, modelURL string) (hits []time.Time) {
	source, _ := capture.NewSource(registry.Camera{Source: snapshotURL}, nil)
	model, _ := registry.VisionModel{BaseURL: modelURL, Model: "judge"}.Resolve(nil)
	tick := time.NewTicker(baselineEvery)
	defer tick.Stop()
	for end := time.Now().Add(watched); time.Now().Before(end); <-tick.C {
		if frame, err := new(capture.Hub).Grab(context.Background(), source); err == nil {
			if verdict, _ := judge.New(model).Ask(context.Background(), "a parcel is there", frame.Picture()); verdict.Hit {
				hits = append(hits, time.Now())
			}
		}
	}
	return hits
}
