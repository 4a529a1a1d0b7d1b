// Package faults checks Errandry's promises on the built binary, under mixed
// work, while its processes are killed at random. It has only tests.
//
//	go test ./faults                                                  a short run
//	go test ./faults -v -run Faults -tasks 10000 -kills 200 -seed 7   the long one
//	go test ./faults -v -run Sabotage -sabotage                       break each promise, and see it caught
//	go test ./faults -v -run Soak -soak 20m -timeout 30m              memory, goroutines and files stay flat
//
// The seed fixes the work and the kills, but not how they interleave.
package faults
