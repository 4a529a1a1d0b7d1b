package gate

import (
	"math"
	"slices"
	"time"

	"errandry/adapters/vision/capture"
)

// backlogShots bounds the frames that a monitor holds in memory.
const backlogShots = 8

// shot stands for consecutive frames that show the same scene.
type shot struct {
	opening *capture.Sketch
	since   time.Time
	frame   *capture.Frame // the latest
}

func (s shot) span() time.Duration { return s.frame.At.Sub(s.since) }

// backlog is what has been seen and not yet dealt with, oldest first.
type backlog []shot

func (b *backlog) add(frame *capture.Frame) {
	if last := len(*b) - 1; last >= 0 && (*b)[last].opening.Distance(frame.Sketch) == 0 {
		(*b)[last].frame = frame
		return
	}
	*b = append(*b, shot{opening: frame.Sketch, since: frame.At, frame: frame})
	b.trim()
}

// trim makes room by dropping the shot that would be missed least: a fleeting
// one that lies on the way between its neighbours. Both ends always stay.
func (b *backlog) trim() {
	shots := *b
	if len(shots) <= backlogShots {
		return
	}
	drop, least := 0, math.Inf(1)
	for i := 1; i < len(shots)-1; i++ {
		before, this, after := shots[i-1].opening, shots[i].opening, shots[i+1].opening
		detour := max(before.Distance(this)+this.Distance(after)-before.Distance(after), 0)
		if worth := float64(detour+1) * (1 + 10*shots[i].span().Seconds()); worth < least {
			drop, least = i, worth
		}
	}
	*b = slices.Delete(shots, drop, drop+1)
}

// longest returns the index of the shot that lasted longest.
func (b backlog) longest() (index int) {
	for i, shot := range b {
		if shot.span() >= b[index].span() {
			index = i
		}
	}
	return index
}

// before counts the shots that are older than s.
func (b backlog) before(s shot) int {
	count, _ := slices.BinarySearchFunc(b, s.since, func(other shot, since time.Time) int { return other.since.Compare(since) })
	return count
}
