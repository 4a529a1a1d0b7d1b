package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"errandry/internal/api"
	"errandry/internal/daemon"
	"errandry/internal/fault"
	"errandry/internal/service"
	"errandry/internal/terminal"
	"errandry/mcpserver"
)

func mcpCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "mcp", GroupID: serverGroup, Short: "Serve MCP on standard input and output", Args: cobra.NoArgs,
		Long:    "This is what an MCP client runs. It starts the daemon if none is running, and\nexits when its input ends. Tasks go on without it.",
		Example: "  claude mcp add errandry -- errandry mcp",
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Whatever else prints by mistake must not corrupt the protocol.
			protocol := os.Stdout
			os.Stdout = os.Stderr
			ctx, done := cmd.Context(), make(chan error, 1)
			go func() {
				done <- mcpserver.New(ctx, a.client(service.ClientChannel), version).ServeStdio(ctx, os.Stdin, protocol)
			}()
			select {
			case err := <-done:
				return err
			case <-ctx.Done():
				return nil
			}
		},
	}
}

func stopCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "stop", GroupID: serverGroup, Short: "Stop the daemon", Args: cobra.NoArgs,
		Long: "Running tasks are interrupted. Queued tasks, pending approvals and monitors\ngo on when the daemon next starts.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			client := &daemon.Client{Home: home(), Passive: true}
			if _, err := api.Stop.Call(cmd.Context(), client, api.None{}); !fault.Is(err, daemon.NotRunning) {
				return err
			}
			return a.print(map[string]bool{"running": false}, func() { a.out.Line("The daemon is stopped.") })
		},
	}
}

func infoCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "info", GroupID: serverGroup, Short: "Describe the daemon", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := api.Info.Call(cmd.Context(), a, api.None{})
			if err != nil {
				return err
			}
			return a.print(report, func() {
				d := report.Daemon
				a.out.Table(nil, [][]any{
					{"Version", d.Version}, {"Process", d.PID}, {"Up for", terminal.Span(time.Since(d.Started))},
					{"Running", d.Running}, {"Home", d.Home}, {"Store", d.Store},
					{"Person", report.Person}, {"Workspace", report.Workspace + " (" + report.Dir + ")"},
				})
			})
		},
	}
}
