package main

import (
	"net/http"

	"errandry/adapters"
	"errandry/controllers"
	"errandry/internal/service"
)

// parts is the concrete pieces that a daemon is made of.
type parts struct {
	home        string
	adapters    []adapters.Adapter
	controllers controllers.Registry
	page        http.Handler // the page's files, for a team's server
	// changed tells clients that the tool list may have changed.
	changed func()
	// attach runs once the service exists, before it starts. A stop that it
	// returns runs before the service closes.
	attach []func(*service.Service) (stop func())
}

// features each add their pieces.
var features []func(*parts)

func wire(changed func()) *parts {
	p := &parts{home: home(), changed: changed}
	for _, feature := range features {
		feature(p)
	}
	return p
}
