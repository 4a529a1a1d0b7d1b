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
		known, verdict := g.firstKnown()
		choice := g.whileArmed
		if g.holding {
			choice = g.whileHolding
		}
		if pick, ok := choice(known, verdict); ok {
			g.lastStir = now
			if !pick.eager && now.Sub(g.lastCall) < g.pause {
				return nil, nil
			}
			g.asked = g.backlog[pick.shot]
			g.backlog = slices.Delete(g.backlog, pick.standsFrom, pick.shot+1)
			g.lastCall, g.lastNovelty = now, g.memory.novelty(g.asked.frame)
			return nil, g.asked.frame
		}
		if !g.holding && now.Sub(g.lastStir) >= quietAfter {
			g.pause = 0
		}
		shot := g.backlog[known]
		g.backlog = g.backlog[known+1:]
		if alert := g.apply(shot, verdict); alert != nil {
			return alert, nil
		}
	}
	return nil, nil
}

// firstKnown finds the first shot whose verdict is remembered. If there is
// none, it returns the length of the backlog.
func (g *Gate) firstKnown() (int, judge.Verdict) {
	for i, shot := range g.backlog {
		if verdict, ok := g.memory.recall(shot.frame); ok {
			return i, verdict
		}
	}
	return len(g.backlog), judge.Verdict{}
}

// pick is a shot that is worth a call.
type pick struct {
	shot       int
	standsFrom int  // the shots from here up to it need no call of their own
	eager      bool // it need not wait for the pause to pass
}

// whileArmed picks the shot that shows the most that is new. That is the
// newest, unless an earlier one stands out, as a brief event does.
func (g *Gate) whileArmed(known int, _ judge.Verdict) (pick, bool) {
	if known == 0 {
		return pick{}, false
	}
	standsOut := func(a, b int) bool { return 3*a > 4*b }
	novelty, best := make([]int, len(g.backlog)), 0
	for i, shot := range g.backlog {
		if verdict, ok := g.memory.recall(shot.frame); ok && verdict.Hit {
			break
		} else if ok {
			continue
		}
		novelty[i] = g.memory.novelty(shot.frame)
		if novelty[i] > novelty[best] || i == len(novelty)-1 && !standsOut(novelty[best], novelty[i]) {
			best = i
		}
	}
	// It stands for the way up to it, but not for an earlier event beyond a dip.
	from := best
	for dip := novelty[best]; from > 0 && !standsOut(novelty[from-1], dip); from-- {
		dip = min(dip, novelty[from-1])
	}
	return pick{best, from, novelty[best] > 3*g.lastNovelty && g.pause > 2*firstPause}, true
}

// whileHolding looks only for a false spell that is long enough to re-arm.
func (g *Gate) whileHolding(known int, verdict judge.Verdict) (pick, bool) {
	unknown, over := g.backlog[:known], known < len(g.backlog)
	if known == 0 || over && !verdict.Hit {
		return pick{}, false
	}
	if i := slices.IndexFunc(unknown, g.cleared); i >= 0 {
		return pick{shot: i, eager: true}, true
	}
	if i := unknown.longest(); unknown[i].span() >= rearmAfter {
		return pick{shot: i}, true
	}
	return pick{shot: known - 1}, !over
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
		g.backlog = g.backlog[g.backlog.before(g.asked):]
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
	g.backlog, g.pause = slices.Insert(g.backlog, g.backlog.before(g.asked), g.asked), 0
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
