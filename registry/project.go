package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"errandry/internal/suggest"
)

var (
	taskTools    = []string{"dispatch", "cancel", "confirm"} // compiled only with a controller
	readingTools = []string{"status", "output", "catalog"}
	// adapterTools keep their names even where no adapter offers them. `direct`
	// names them by default, and that must not expose a block of the same name.
	adapterTools = []string{"search", "snapshot"}

	anyObject = NewSchema(`{"type":"object"}`)
)

// Project picks one consumer's direct tools from those that adapters offer, and
// from the read-only blocks. The host's own tools are not among them.
func (s *Snapshot) Project(consumer Consumer, offered []Tool) ([]Tool, []Problem) {
	var p projection
	for _, name := range s.Config.Direct[consumer] {
		if i := slices.IndexFunc(offered, func(t Tool) bool { return t.Name == name && t.Server == "" }); i >= 0 {
			p.add(offered[i])
		} else if !slices.Contains(adapterTools, name) {
			p.addBlock(s, consumer, strings.TrimPrefix(name, "block:"))
		}
	}
	for _, tool := range offered {
		if tool.Server != "" {
			p.addExternal(s.Config.MCPServers[tool.Server], consumer, tool)
		}
	}
	if consumer == Client {
		p.fitBudget(s)
	}
	return p.tools, p.problems
}

type projection struct {
	tools    []Tool
	problems []Problem
}

func (p *projection) refuse(name, message, hint string) {
	p.problems = append(p.problems, Problem{Name: name, Message: message, Hint: hint})
}

func (p *projection) add(tool Tool) {
	i := slices.IndexFunc(p.tools, func(t Tool) bool { return t.Name == tool.Name })
	foreign := tool.Action != "" || tool.Server != ""
	switch {
	case foreign && slices.Contains(slices.Concat(taskTools, readingTools, adapterTools), tool.Name):
		p.refuse(tool.Name, "it is not a direct tool, since one of Errandry's own has that name", "rename it")
	case i < 0:
		p.tools = append(p.tools, tool)
	case tool.Server != "":
		p.refuse(tool.Name, fmt.Sprintf("%s of server %s is not listed, since another tool has the same name", tool.Remote, tool.Server), "rename the server")
	}
}

func (p *projection) addExternal(server MCPServer, consumer Consumer, tool Tool) {
	switch {
	case !slices.Contains(server.Allow[consumer], tool.Remote):
	case consumer == Client && !tool.ReadOnly:
		p.refuse(tool.Name, "it is not listed for the client, since neither its server nor config.yaml declares it read-only",
			fmt.Sprintf("if it has no effects, add %s to mcpServers.%s.readonly; otherwise allow it for coding only", tool.Remote, tool.Server))
	default:
		p.add(tool)
	}
}

func (p *projection) addBlock(s *Snapshot, consumer Consumer, name string) {
	i := slices.IndexFunc(s.Actions, func(a *Action) bool { return a.Name == name && a.Type == "block" })
	if i < 0 {
		known := slices.Clone(adapterTools)
		for _, action := range s.Actions {
			known = append(known, action.Name)
		}
		p.refuse(name, fmt.Sprintf("direct.%s names it, but there is no such block here%s", consumer, suggest.Hint(name, known)),
			"`direct` takes search, snapshot and read-only blocks; an external tool goes under its server's `allow`")
		return
	}
	block := s.Actions[i]
	switch {
	case !block.ReadOnly || block.Confirm != nil && *block.Confirm:
		p.refuse(name, "it is not a direct tool, since it has effects or asks every time", "run it with dispatch, or set `readonly: true` if it has no effects")
	case !s.Trusted(block):
		p.refuse(name, "it is not a direct tool until you trust it", "run `errandry trust "+name+"`")
	case !isPlain(name):
		p.refuse(name, "it is not a direct tool, since clients would refuse its name", "use at most 64 letters, digits, - and _")
	default:
		p.add(Tool{Name: name, Description: block.Description, Input: cmp.Or(block.Input, anyObject), ReadOnly: true, Action: block.ID()})
	}
}

// fitBudget leaves out the tools that do not fit beside the host's own, and names them.
func (p *projection) fitBudget(s *Snapshot) {
	host := len(readingTools)
	if len(s.Controllers) > 0 {
		host += len(taskTools)
	}
	room := max(s.Config.ToolBudget-host, 0)
	if len(p.tools) <= room {
		return
	}
	var drop []string
	for _, tool := range p.tools[room:] {
		drop = append(drop, tool.Name)
	}
	p.refuse("tool_budget",
		fmt.Sprintf("the client's list would have %d tools, which is over the tool budget of %d; drop %s", host+len(p.tools), s.Config.ToolBudget, strings.Join(drop, ", ")),
		"these are left out until you remove some from `direct.client` or `allow.client`, or raise `tool_budget`")
	p.tools = p.tools[:room]
}
