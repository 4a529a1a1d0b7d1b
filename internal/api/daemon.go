package api

import "time"

// About the process that answers.
var (
	Info = query[None, Report]("info")
	Stop = command[None, None]("stop", AdminRight)
)

// Report describes the daemon, and the caller as it sees them.
type Report struct {
	Daemon    Daemon  `json:"daemon"`
	Person    string  `json:"person"`
	Rights    []Right `json:"rights"`
	Workspace string  `json:"workspace"`
	Dir       string  `json:"dir"`
}

// Daemon describes a running daemon.
type Daemon struct {
	PID        int       `json:"pid"`
	Version    string    `json:"version"`
	Home       string    `json:"home"`
	Store      string    `json:"store"`
	Started    time.Time `json:"started"`
	Running    int       `json:"running"`
	Goroutines int       `json:"goroutines"`
}
