package main

import (
	"errandry/internal/service"
	"errandry/internal/web"
)

func init() {
	commands = append(commands, uiCommand)
	features = append(features, func(p *parts) {
		p.page = web.Files(web.ByToken)
		p.attach = append(p.attach, func(svc *service.Service) func() { return web.NewLocal(svc).Close })
	})
}
