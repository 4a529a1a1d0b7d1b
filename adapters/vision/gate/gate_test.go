package gate_test

import (
	"bytes"
	"image/jpeg"
	"math"
	"testing"
	"time"

	"errandry/adapters/vision/capture"
	"errandry/adapters/vision/gate"
	"errandry/adapters/vision/judge"
	"errandry/internal/studio"
)

// A clip says what is in front of the camera at each second.
type clip func(t float64) (studio.Scene, []studio.Prop)

type outcome struct {
	alerts []float64 // when, in seconds
	calls  int
}

// replay plays a clip at five frames a second of imagined time, to a model that takes latency seconds.
func replay(t *testing.T, seconds, latency float64, holding bool, at clip) (got outcome) {
	t.Helper()
	g := gate.New(gate.Policy{Patience: 5 * time.Second, Recheck: 2 * time.Minute}, holding)
	var pending *judge.Verdict
	var due float64
	for take := 0; float64(take)/5 < seconds; take++ {
		clock := float64(take) / 5
		now := time.Unix(1e9, 0).Add(time.Duration(take) * time.Second / 5)
		scene, props := at(clock)
		scene.Width, scene.Height = 192, 108
		frame, err := capture.Decode(scene.Shoot(take, props...), now)
		if err != nil {
			t.Fatal(err)
		}
		g.See(frame)
		if pending != nil && clock >= due {
			if g.Learn(*pending) != nil {
				got.alerts = append(got.alerts, clock)
			}
			pending = nil
		}
		if pending != nil {
			continue
		}
		switch alert, ask := g.Next(now); {
		case alert != nil:
			got.alerts = append(got.alerts, clock)
		case ask != nil:
			picture, _ := jpeg.Decode(bytes.NewReader(ask.Picture()))
			pending, due = &judge.Verdict{Hit: studio.ShowsParcel(picture)}, clock+latency-0.01
			got.calls++
		}
	}
	return got
}

func during(t, from, to float64, props ...studio.Prop) []studio.Prop {
	if t >= from && t < to {
		return props
	}
	return nil
}

func props(at func(t float64) [][]studio.Prop) clip {
	return func(t float64) (scene studio.Scene, all []studio.Prop) {
		for _, some := range at(t) {
			all = append(all, some...)
		}
		return scene, all
	}
}

func TestGate(t *testing.T) {
	if testing.Short() {
		t.Skip("it is all arithmetic, on one goroutine")
	}
	type shown = [][]studio.Prop
	parcel, cat := studio.Parcel, studio.Cat
	pacing := func(p studio.Prop, t float64) studio.Prop { return p.At(40 + 35*math.Sin(t*t/40+t)) }
	tests := []struct {
		name             string
		seconds, latency float64
		holding          bool
		clip             clip
		alerts           [][2]float64 // the window of each
		calls            int          // at most
	}{
		{name: "a still, noisy scene is only rechecked", seconds: 130, calls: 2,
			clip: func(float64) (studio.Scene, []studio.Prop) { return studio.Scene{Noise: 10}, nil }},
		{name: "a slow change of light is no change", seconds: 60, calls: 1,
			clip: func(t float64) (studio.Scene, []studio.Prop) {
				return studio.Scene{Light: 1 + 0.17*math.Sin(t/10)}, nil
			}},
		{name: "a parcel is still seen at dusk", seconds: 60, calls: 6, alerts: [][2]float64{{50, 50.5}},
			clip: func(t float64) (studio.Scene, []studio.Prop) {
				return studio.Scene{Light: 1 - t/120}, during(t, 50, 60, parcel)
			}},
		{name: "a scene seen before needs no call", seconds: 30, calls: 2, alerts: [][2]float64{{3, 3.3}, {13, 13.1}, {23, 23.1}},
			clip: props(func(t float64) shown { return shown{during(math.Mod(t, 10), 3, 7, parcel)} })},
		{name: "a blink does not re-arm", seconds: 15, calls: 2, alerts: [][2]float64{{2, 2.3}},
			clip: props(func(t float64) shown { return shown{during(t, 2, 6, parcel), during(t, 6.8, 15, parcel)} })},
		{name: "it backs off while the condition holds", seconds: 65, calls: 6, alerts: [][2]float64{{2, 2.3}},
			clip: props(func(t float64) shown { return shown{during(t, 2, 65, pacing(parcel, t))} })},
		{name: "a brief event during a slow call is judged", seconds: 25, latency: 8, calls: 2, alerts: [][2]float64{{16, 16.5}},
			clip: props(func(t float64) shown { return shown{during(t, 3, 3.4, parcel)} })},
		{name: "also when it stands out from a pacing cat", seconds: 30, latency: 6, calls: 5, alerts: [][2]float64{{12, 24.5}},
			clip: props(func(t float64) shown { return shown{{cat.At(18 + 15*math.Sin(t/2))}, during(t, 10, 10.4, parcel)} })},
		{name: "a restless scene costs less than fixed sampling", seconds: 100, calls: 28, alerts: [][2]float64{{90, 95.5}},
			clip: props(func(t float64) shown { return shown{{pacing(cat, t)}, during(t, 90, 100, parcel)} })},
		{name: "it re-arms in a room that has changed", seconds: 20, calls: 5, alerts: [][2]float64{{2, 2.3}, {12, 12.5}},
			clip: props(func(t float64) shown {
				return shown{during(t, 2, 5, parcel), during(t, 5, 20, cat), during(t, 12, 20, parcel)}
			})},
		{name: "a short false spell re-arms it with no false scene known", seconds: 15, calls: 3, alerts: [][2]float64{{0, 0.3}, {4, 6}},
			clip: props(func(t float64) shown { return shown{during(t, 0, 1, parcel), during(t, 4, 15, parcel)} })},
		{name: "a resumed hold does not alert again", seconds: 20, holding: true, calls: 2, alerts: [][2]float64{{15, 15.3}},
			clip: props(func(t float64) shown { return shown{during(t, 0, 8, parcel), during(t, 15, 20, parcel)} })},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			got := replay(t, test.seconds, test.latency, test.holding, test.clip)
			if got.calls > test.calls || len(got.alerts) != len(test.alerts) {
				t.Fatalf("got %+v, want alerts within %v and at most %d calls", got, test.alerts, test.calls)
			}
			for i, window := range test.alerts {
				if got.alerts[i] < window[0] || got.alerts[i] > window[1] {
					t.Errorf("alert %d came at %.1f s, want it within %v", i+1, got.alerts[i], window)
				}
			}
			t.Logf("%+v", got)
		})
	}
}
