package main

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// timed returns how long do takes, in milliseconds.
func timed(do func()) float64 {
	start := time.Now()
	do()
	return milliseconds(time.Since(start))
}

func milliseconds(d time.Duration) float64 {
	return float64(d) / float64(time.Millisecond)
}

// medians takes turns among the contenders, so that a noisy moment hits them
// all, and returns the median of what each reported.
func medians(rounds int, contenders ...func() float64) []float64 {
	samples := make([][]float64, len(contenders))
	for range rounds {
		for i, contender := range contenders {
			samples[i] = append(samples[i], contender())
		}
	}
	middles := make([]float64, len(contenders))
	for i := range samples {
		slices.Sort(samples[i])
		middles[i] = samples[i][rounds/2]
	}
	return middles
}

// timing makes a contender that reports how long do takes.
func timing(do func()) func() float64 { return func() float64 { return timed(do) } }

// rate calls do total times, with inFlight at once, and returns calls a second.
func rate(total, inFlight int, do func()) float64 {
	var started atomic.Int64
	var callers sync.WaitGroup
	return float64(total) * 1000 / timed(func() {
		for range inFlight {
			callers.Go(func() {
				for started.Add(1) <= int64(total) {
					do()
				}
			})
		}
		callers.Wait()
	})
}

// lower reports a cost, which should be at least target times below the peer's.
// A target under 1 allows Errandry to cost more: 0.5 is "within 2×".
func lower(measure, unit string, ours, peers, target float64) {
	compared(measure, unit, ours, peers, peers/ours, target)
}

// higher reports a rate, which should be at least target times the peer's.
func higher(measure, unit string, ours, peers, target float64) {
	compared(measure, unit, ours, peers, ours/peers, target)
}

func compared(measure, unit string, ours, peers, ratio, target float64) {
	fmt.Printf("| %s | %s | %s | %.2f× | %.3g× | %s |\n", measure, figure(ours, unit), figure(peers, unit), ratio, target, verdict(ratio >= target))
}

// under reports a figure that has a limit, and no peer.
func under(measure, unit string, ours, limit float64) {
	fmt.Printf("| %s | %s | | | under %s | %s |\n", measure, figure(ours, unit), figure(limit, unit), verdict(ours < limit))
}

// noted reports a figure that has no target.
func noted(measure, unit string, ours float64) {
	fmt.Printf("| %s | %s | | | | |\n", measure, figure(ours, unit))
}

func figure(value float64, unit string) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}
