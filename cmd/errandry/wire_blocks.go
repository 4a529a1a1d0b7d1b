package main

import (
	"errandry/adapters/builtin"
	"errandry/adapters/script"
	"errandry/controllers/actions"
	"errandry/internal/hooks"
)

func init() { features = append(features, wireBlocks) }

// refiners complete the plans of built-in blocks. Features add to them.
var refiners = map[string]actions.Refine{}

func wireBlocks(p *parts) {
	p.adapters = append(p.adapters, script.New(), builtin.New())
	p.controllers = append(p.controllers, actions.New(refiners))
	p.attach = append(p.attach, hooks.Start)
}
