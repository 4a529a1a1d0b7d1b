package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"errandry/adapters/upstream"
	"errandry/internal/api"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/httpapi"
	"errandry/internal/install"
	"errandry/internal/terminal"
)

// installer edits clients' configuration files, for install and uninstall.
type installer struct {
	*app
	yes, project, dryRun bool
	// wanted gives the entry that a client should have, or nil for none. Until
	// final, it must have no effect.
	wanted func(ctx context.Context, client install.Client, final bool) (*install.Entry, error)
}

// edited is what became of one client's file.
type edited struct {
	Client  string `json:"client"`
	File    string `json:"file"`
	Changed bool   `json:"changed"`
	Diff    string `json:"diff,omitempty"`
	Backup  string `json:"backup,omitempty"`
}

func installCommand(a *app) *cobra.Command {
	i := &installer{app: a}
	i.wanted = i.entry
	return i.command(&cobra.Command{
		Use: "install [CLIENT...]", Short: "Add Errandry to your MCP clients",
		Long: "Shows the change to each client's configuration, asks, and keeps a backup.\nWithout a name it takes every client that it finds. The clients are:\n" +
			strings.Join(install.Names(), ", ") + ".",
		Example: "  errandry install\n  errandry install codex --yes\n  errandry install cursor --server https://errandry.example",
	})
}

func uninstallCommand(a *app) *cobra.Command {
	i := &installer{app: a, wanted: func(context.Context, install.Client, bool) (*install.Entry, error) { return nil, nil }}
	return i.command(&cobra.Command{
		Use: "uninstall [CLIENT...]", Short: "Remove Errandry from your MCP clients",
		Long:    "Removes only the clients' entries. Tasks, blocks and config.yaml stay.",
		Example: "  errandry uninstall\n  errandry uninstall codex --yes",
	})
}

func (i *installer) command(cmd *cobra.Command) *cobra.Command {
	cmd.GroupID, cmd.ValidArgs = setupGroup, install.Names()
	cmd.Flags().BoolVarP(&i.yes, "yes", "y", false, "write without asking")
	cmd.Flags().BoolVar(&i.dryRun, "dry-run", false, "only show the change")
	cmd.Flags().BoolVar(&i.project, "project", false, "edit this project's file instead of the user's")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		clients, err := i.clients(names)
		if err != nil {
			return err
		}
		all, failures := []edited{}, []error{}
		for _, client := range clients { // one client's broken file holds up no other
			if outcome, err := i.edit(cmd.Context(), client); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", client.Name, err))
			} else {
				all = append(all, outcome)
			}
		}
		if len(failures) > 0 {
			return errors.Join(failures...)
		}
		return i.print(map[string]any{"clients": all}, func() {})
	}
	return cmd
}

func (i *installer) clients(names []string) ([]install.Client, error) {
	clients, err := install.Choose(environ.Current(), names)
	if err != nil || !i.project {
		return clients, err
	}
	if i.dir() == "" {
		return nil, fault.New(fault.InvalidInput, "--project needs a project; run it in one, or pass --workspace")
	}
	return install.InProject(clients, i.dir())
}

func (i *installer) edit(ctx context.Context, client install.Client) (outcome edited, err error) {
	outcome = edited{Client: client.Name, File: client.File}
	say := func(format string, args ...any) {
		if !i.json {
			i.out.Line("%s: %s", i.out.Paint(terminal.Bold, client.Name), fmt.Sprintf(format, args...))
		}
	}
	entry, err := i.wanted(ctx, client, false)
	if err == nil {
		outcome.Diff, err = client.Preview(entry)
	}
	if err != nil {
		return outcome, err
	}
	if outcome.Diff == "" {
		say("nothing to change in %s.", client.File)
		return outcome, nil
	}
	if say("%s", client.File); !i.json {
		i.showChange(outcome.Diff)
	}
	if yes, err := i.mayWrite(ctx); !yes {
		return outcome, err
	}
	if entry, err = i.wanted(ctx, client, true); err != nil {
		return outcome, err
	}
	if outcome.Backup, err = client.Write(entry); err != nil {
		return outcome, err
	}
	outcome.Changed = true
	if outcome.Backup != "" {
		say("the old file is kept as %s.", outcome.Backup)
	}
	say("done. Restart it for the change to take effect.")
	return outcome, nil
}

func (i *installer) mayWrite(ctx context.Context) (bool, error) {
	switch {
	case i.dryRun || i.yes:
		return !i.dryRun, nil
	case i.json || !terminal.IsTerminal(os.Stdin):
		return false, fault.New(fault.InvalidInput, "nothing was written, since there is nobody to ask; pass --yes")
	}
	return i.agrees(ctx, "Write this?")
}

func (i *installer) entry(ctx context.Context, client install.Client, final bool) (*install.Entry, error) {
	if i.server != "" {
		return i.teamEntry(ctx, client, final)
	}
	entry, err := install.Local(environ.Current())
	if err != nil {
		return nil, err
	}
	if file, err := openConfigFile(); err == nil { // a broken one is for doctor to report
		entry.Pass = append(entry.Pass, upstream.Variables(file.text)...)
	}
	if os.Getenv("ERRANDRY_HOME") != "" {
		entry.Env["ERRANDRY_HOME"] = home()
	}
	if i.workspace != "" || i.project {
		entry.Args = append(entry.Args, "--workspace", i.dir())
	}
	return entry, nil
}

// teamEntry gives the client a token of its own. A model can often read its
// client's configuration, so the person's token, which approves, stays out of it.
func (i *installer) teamEntry(ctx context.Context, client install.Client, final bool) (*install.Entry, error) {
	base, err := i.remote().Base()
	if err != nil {
		return nil, err
	}
	if i.project {
		return nil, fault.New(fault.InvalidInput, "a token does not belong in a project's files; leave out --project")
	}
	me, err := api.Info.Call(ctx, i, api.None{})
	if err != nil {
		return nil, err
	}
	entry := &install.Entry{URL: base + "/mcp", Token: "new"}
	if old, _ := client.Entry(); old != nil && old.URL == entry.URL && old.Token != "" {
		holder, err := api.Info.Call(ctx, &httpapi.Client{URL: base, Token: old.Token}, api.None{})
		if err == nil && holder.Person == me.Person && !slices.Contains(holder.Rights, api.ApproveRight) {
			return old, nil
		}
	}
	if !final {
		return entry, nil
	}
	issued, err := api.ClientToken.Call(ctx, i, api.Token{Name: client.Name})
	entry.Token = issued.Secret
	return entry, err
}
