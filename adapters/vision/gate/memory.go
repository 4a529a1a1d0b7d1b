package gate

import (
	"math"
	"slices"
	"time"

	"errandry/adapters/vision/capture"
	"errandry/adapters/vision/judge"
)

const rememberedScenes = 24

// memory holds the scenes that were judged, most recently used first. One whose
// verdict is too old to reuse still serves as a landmark to measure change from.
type memory struct {
	recheck time.Duration
	scenes  []scene
}

type scene struct {
	sketch  *capture.Sketch
	seen    time.Time
	verdict judge.Verdict
}

func (m *memory) learn(frame *capture.Frame, verdict judge.Verdict) {
	m.scenes = slices.DeleteFunc(m.scenes, func(s scene) bool { return s.sketch.Distance(frame.Sketch) == 0 })
	m.scenes = slices.Insert(m.scenes[:min(len(m.scenes), rememberedScenes-1)], 0, scene{frame.Sketch, frame.At, verdict})
}

func (m *memory) recall(frame *capture.Frame) (judge.Verdict, bool) {
	for i, s := range m.scenes {
		if frame.At.Sub(s.seen) < m.recheck && s.sketch.Distance(frame.Sketch) == 0 {
			copy(m.scenes[1:], m.scenes[:i])
			m.scenes[0] = s
			return s.verdict, true
		}
	}
	return judge.Verdict{}, false
}

// novelty is the distance to the nearest scene, or zero before there is one.
func (m *memory) novelty(frame *capture.Frame) int {
	distance, _ := m.nearest(frame, func(scene) bool { return true })
	return distance
}

// fromFalse is the distance to the nearest scene in which the condition was false.
func (m *memory) fromFalse(frame *capture.Frame) (int, bool) {
	return m.nearest(frame, func(s scene) bool { return !s.verdict.Hit })
}

func (m *memory) nearest(frame *capture.Frame, among func(scene) bool) (int, bool) {
	least := math.MaxInt
	for _, s := range m.scenes {
		if among(s) {
			least = min(least, s.sketch.Distance(frame.Sketch))
		}
	}
	if least == math.MaxInt {
		return 0, false
	}
	return least, true
}
