package main

import (
	"errandry/adapters/acp"
	"errandry/adapters/agent"
	"errandry/adapters/codex"
	"errandry/controllers/coding"
)

func init() { features = append(features, wireCoding) }

func wireCoding(p *parts) {
	live, other := new(codex.Adapter), acp.Adapter{}
	p.adapters = append(p.adapters, live, other, agent.Review{})
	p.controllers = append(p.controllers, coding.New(live, other))
	refiners[agent.ApplyChanges], refiners[agent.DiscardChanges] = coding.PlanReview, coding.PlanReview
}
