package main

import (
	"errandry/adapters/search"
	"errandry/adapters/upstream"
)

func init() {
	features = append(features, func(p *parts) {
		upstreams := upstream.New(version, p.changed)
		p.adapters = append(p.adapters, search.New(upstreams), upstreams)
	})
	commands = append(commands, acceptCommand, installCommand, uninstallCommand, doctorCommand)
}
