package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"errandry/adapters"
	"errandry/internal/api"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/install"
	"errandry/internal/scrub"
	"errandry/internal/terminal"
)

func doctorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "doctor", GroupID: setupGroup, Short: "Try everything that is set up, and say how to fix what fails", Args: cobra.NoArgs,
		Long:    "Really starts each agent, runtime, camera, model, search provider and external\nserver. Each provider is sent one test query. The exit code is 1 if any fails.",
		Example: "  errandry doctor\n  errandry doctor --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.err.Status("Trying everything that is set up…")
			findings := append(a.examineDaemon(cmd.Context()), examineClients()...)
			a.err.Status("")
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			ok := !slices.ContainsFunc(findings, func(f adapters.Finding) bool { return !f.OK && !f.Optional })
			if err := a.print(map[string]any{"ok": ok, "findings": findings}, func() { a.showFindings(findings) }); err != nil || ok {
				return err
			}
			return exit(exitFailed)
		},
	}
}

func (a *app) examineDaemon(ctx context.Context) []adapters.Finding {
	daemon := adapters.Finding{Kind: "daemon", Name: "errandry"}
	var findings []adapters.Finding
	report, err := api.Info.Call(ctx, a, api.None{})
	if err == nil {
		findings, err = api.Examine.Call(ctx, a, api.None{})
	}
	if daemon.OK = err == nil; daemon.OK {
		daemon.Detail = fmt.Sprintf("version %s, at home in %s", report.Daemon.Version, report.Daemon.Home)
	} else {
		daemon.Detail, daemon.Fix = fault.CauseAndFix(err)
	}
	return append([]adapters.Finding{daemon}, findings...)
}

// examineClients looks at the entry that each client on this machine has for Errandry.
func examineClients() (findings []adapters.Finding) {
	env := environ.Current()
	for _, client := range install.Found(env) {
		finding := adapters.Finding{Kind: "client", Name: client.Name, Fix: "run `errandry install " + client.Name + "`"}
		entry, err := client.Entry()
		if err == nil && entry != nil && entry.URL == "" {
			_, err = env.LookPath(entry.Command)
		}
		switch {
		case fault.Is(err, fault.NotInstalled):
			finding.Detail = "its entry starts " + entry.Command + ", which is not there"
		case err != nil:
			finding.Detail, finding.Fix = fault.CauseAndFix(err)
		case entry == nil:
			finding.Optional, finding.Detail = true, "has no entry for Errandry"
		default:
			finding.OK, finding.Detail, finding.Fix = true, "uses "+entry.Command+entry.URL, ""
		}
		findings = append(findings, finding)
	}
	return findings
}

// showFindings lists everything in a table, and then spells out each failure.
func (a *app) showFindings(findings []adapters.Finding) {
	var rows [][]any
	var failures []adapters.Finding
	for _, f := range findings {
		mark := terminal.Cell{Style: terminal.Green, Text: "ok"}
		if !f.OK && f.Optional {
			mark, f.Detail = terminal.Cell{Style: terminal.Faint, Text: "-"}, strings.TrimSuffix(f.Detail+"; "+f.Fix, "; ")
		} else if !f.OK {
			mark, failures = terminal.Cell{Style: terminal.Red, Text: "FAIL"}, append(failures, f)
			f.Detail = "see below"
		}
		rows = append(rows, []any{mark, f.Kind, terminal.Cell{Style: terminal.Bold, Text: f.Name}, f.Detail})
	}
	a.out.Table(nil, rows)
	for _, f := range failures {
		a.out.Line("\n%s: %s", a.out.Paint(terminal.Red, scrub.Text(f.Kind+" "+f.Name)), scrub.Text(f.Detail))
		if f.Fix != "" {
			a.out.Line("  %s %s", a.out.Paint(terminal.Bold, "Fix:"), scrub.Text(f.Fix))
		}
	}
	if len(failures) == 0 {
		a.out.Line("\nEverything that is set up works.")
	}
}
