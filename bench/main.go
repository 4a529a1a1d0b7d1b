// Command bench measures Errandry and its peers side by side, and prints the
// ratios beside their targets. It needs Linux and what .ci/install installs.
//
//	go run ./bench            every suite
//	go run ./bench core       the named ones
package main

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"errandry/internal/scripted"
)

// suites holds each suite by name.
var suites = map[string]func(*bench){
	"core": core, "blocks": blocks, "coding": coding, "vision": visionSuite, "vision-model": realModel,
	"interfaces": interfaces, "search": searchSuite, "page": pageSuite, "team": team,
}

// peers holds the bare servers that this program can act as, by name.
var peers = map[string]func(args []string){"floor": floorFront, "floor-store": floorStore}

func main() {
	if len(os.Args) > 2 && os.Args[1] == "peer" {
		peers[os.Args[2]](os.Args[3:])
		return
	}
	scripted.Offline()
	names, known := os.Args[1:], slices.Sorted(maps.Keys(suites))
	if len(names) == 0 {
		names = known
	}
	failed := false
	for _, name := range names {
		if suites[name] == nil {
			fmt.Fprintf(os.Stderr, "there is no suite %q; there are: %s\n", name, strings.Join(known, ", "))
			os.Exit(2)
		}
		fmt.Printf("\n### %s\n\n| Measure | Errandry | Peer | Ratio | Target | |\n|---|--:|--:|--:|--:|---|\n", name)
		b := &bench{}
		var suite sync.WaitGroup
		suite.Go(func() { b.scope(func() { suites[name](b) }) })
		suite.Wait()
		failed = failed || b.failed
	}
	if failed {
		os.Exit(1)
	}
}

// bench is to a suite what testing.T is to a test.
type bench struct {
	mu       sync.Mutex
	cleanups []func()
	failed   bool
}

func (b *bench) Helper() {}

func (b *bench) Cleanup(cleanup func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cleanups = append(b.cleanups, cleanup)
}

func (b *bench) Errorf(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failed = true
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

func (b *bench) Fatalf(format string, args ...any) {
	b.Errorf(format, args...)
	runtime.Goexit()
}

func (b *bench) Skipf(format string, args ...any) {
	fmt.Printf("\nSkipped: "+format+"\n", args...)
	runtime.Goexit()
}

// scope cleans up after a measurement, so that it leaves the next a quiet machine.
func (b *bench) scope(measure func()) {
	outer := b.cleanups
	b.cleanups = nil
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		b.cleanups = outer
	}()
	measure()
}
