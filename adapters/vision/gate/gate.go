// Package gate decides which frames are worth a call to the model, and when a
// run of verdicts amounts to an alert. It reads no clock and does no I/O, so a
// day of footage can be replayed through it in seconds.
package gate

import (
	"slices"
	"time"

	"errandry/adapters/vision/capture"
	"errandry/adapters/vision/judge"
)

const (
	// rearmAfter is how long the condition must be false before it can alert again.
	rearmAfter = 1500 * time.Millisecond
	// quietAfter is how long a scene must be familiar for the next change to be news.
	quietAfter = 1500 * time.Millisecond

	// The pause between calls grows from the first of each pair to the second:
	// while something moves without meeting the condition (up to Policy.Patience),
	// and while the condition holds.
	firstPause                  = 500 * time.Millisecond
	firstHoldPause, longestHold = 5 * time.Second, 30 * time.Second
)

// Policy tunes a Gate.
type Policy struct {
	Patience time.Duration // the longest that a change waits, in a scene that never rests
	Recheck  time.Duration // how long a verdict may be reused
}

// Alert is the moment at which the condition became true.
type Alert struct {
	Frame       *capture.Frame
	Observation string
}

// Gate follows one monitor. See gives it every frame. Whenever no call is under
// way, Next says what to do; a frame to judge is answered with Learn or Unjudged.
type Gate struct {
	policy  Policy
	backlog backlog
	memory  memory
	asked   shot // out for judgement

	holding    bool      // it has alerted, and has not re-armed
	falseSince time.Time // zero unless the latest verdicts were false
	reach      int       // how far the scene has strayed from the false ones, in this hold

	pause       time.Duration
	lastCall    time.Time
	lastNovelty int       // of the frame last sent
	lastStir    time.Time // when a scene last needed a call
}

// New returns a gate. One that starts out holding does not alert until it has re-armed.
func New(policy Policy, holding bool) *Gate {
	return &Gate{policy: policy, holding: holding, memory: memory{recheck: policy.Recheck}}
}

// Holding reports whether the last alert still stands.
func (g *Gate) Holding() bool { return g.holding }

// Idle reports whether every frame seen has been dealt with.
func (g *Gate) Idle() bool { return len(g.backlog) == 0 }

// See takes the next frame.
func (g *Gate) See(frame *capture.Frame) {
	g.backlog.add(frame)
	if distance, ok := g.memory.fromFalse(frame); ok && g.holding {
		g.reach = max(g.reach, distance)
	}
}

// Next returns an alert that a remembered verdict gives, or else a frame to
// judge now, or else neither.
func (g *Gate) Next(now time.Time) (*Alert, *capture.Frame) {
	for len(g.backlog) > 0 {
		run, familiar := g.unfamiliar()
		pick, eager := g.choose(run, familiar)
		if pick >= 0 {
			g.lastStir = now
			if !eager && now.Sub(g.lastCall) < g.pause {
				return nil, nil
			}
			g.asked, g.backlog = g.backlog[pick], g.backlog[pick+1:]
			g.lastCall, g.lastNovelty = now, g.memory.novelty(g.asked.frame)
			return nil, g.asked.frame
		}
		known := g.backlog[len(run)]
		g.backlog = g.backlog[len(run)+1:]
		if !g.holding && now.Sub(g.lastStir) >= quietAfter {
			g.pause = 0
		}
		if alert := g.apply(known, *familiar); alert != nil {
			return alert, nil
		}
	}
	return nil, nil
}

// unfamiliar returns the shots before the first whose verdict is remembered,
// and that verdict, if there is such a shot.
func (g *Gate) unfamiliar() (backlog, *judge.Verdict) {
	for i, shot := range g.backlog {
		if verdict, ok := g.memory.recall(shot.frame); ok {
			return g.backlog[:i], &verdict
		}
	}
	return g.backlog, nil
}

// choose picks the shot of a run to judge, or -1 if none is worth it, and says
// whether it should not wait for the pause to pass.
func (g *Gate) choose(run backlog, next *judge.Verdict) (pick int, eager bool) {
	switch {
	case len(run) == 0, g.holding && next != nil && !next.Hit:
		return -1, false
	case !g.holding:
		pick, novelty := g.peak(run, next != nil)
		return pick, novelty > 3*g.lastNovelty && g.pause > 2*firstPause
	}
	// While the condition holds, only a false spell long enough to re-arm matters.
	if pick = slices.IndexFunc(run, g.cleared); pick >= 0 {
		return pick, true
	}
	if pick = run.longest(); run[pick].span() >= rearmAfter {
		return pick, false
	}
	if next != nil {
		return -1, false
	}
	return len(run) - 1, false
}

// peak finds the height of the first event in the run that is already over.
// If none is, the newest frame shows the most.
func (g *Gate) peak(run backlog, over bool) (pick, novelty int) {
	height := 0
	for i, shot := range run {
		if novelty = g.memory.novelty(shot.frame); novelty >= height {
			pick, height = i, novelty
		} else if novelty < height/2 {
			return pick, height
		}
	}
	if over {
		return pick, height
	}
	return len(run) - 1, novelty
}

// cleared reports whether the scene has come to rest most of the way back to a false one.
func (g *Gate) cleared(s shot) bool {
	distance, ok := g.memory.fromFalse(s.frame)
	return ok && distance < g.reach/3 && s.span() >= firstPause
}

// Learn takes the verdict on the frame that Next returned.
func (g *Gate) Learn(verdict judge.Verdict) *Alert {
	g.memory.learn(g.asked.frame, verdict)
	g.reach, _ = g.memory.fromFalse(g.asked.frame)
	switch {
	case verdict.Hit:
		g.pause = min(max(2*g.pause, firstHoldPause), longestHold)
	case g.holding:
		g.pause = rearmAfter
	default:
		g.pause = min(max(g.pause*3/2, firstPause), g.policy.Patience)
	}
	return g.apply(g.asked, verdict)
}

// Unjudged takes back the frame that Next returned, to offer it again.
func (g *Gate) Unjudged() {
	g.backlog, g.pause = slices.Insert(g.backlog, 0, g.asked), 0
	g.backlog.trim()
}

func (g *Gate) apply(s shot, verdict judge.Verdict) *Alert {
	if verdict.Hit {
		g.falseSince = time.Time{}
		if g.holding {
			return nil
		}
		g.holding, g.pause = true, firstHoldPause
		return &Alert{Frame: s.frame, Observation: verdict.Observation}
	}
	if g.falseSince.IsZero() {
		g.falseSince = s.since
	}
	if g.holding {
		g.pause = min(g.pause, rearmAfter)
		if s.frame.At.Sub(g.falseSince) >= rearmAfter {
			g.holding, g.pause, g.reach = false, 0, 0
		}
	}
	return nil
}
