// Command errandry is an MCP server that runs work beside a conversation, and
// the command line for the people who decide what it may do.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"errandry/internal/daemon"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/internal/terminal"
)

// version is set by the release build.
var version = "dev"

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitNotApproved = 3
	exitNotFound    = 4
	exitUnavailable = 5
	exitTimeout     = 124
	exitCancelled   = 130
)

// The groups of the help text.
const (
	workGroup   = "work"
	decideGroup = "decide"
	blocksGroup = "blocks"
	setupGroup  = "setup"
	serverGroup = "server"
)

// commands builds the subcommands.
var commands = []func(*app) *cobra.Command{
	runCommand, tasksCommand, logsCommand, cancelCommand, applyCommand,
	approveCommand, denyCommand, trustCommand, acceptCommand, uiCommand,
	listCommand, newCommand, validateCommand, refreshCommand, registerCommand, unregisterCommand, marketplaceCommand,
	demoCommand, installCommand, uninstallCommand, doctorCommand, workspaceCommand, cameraCommand,
	mcpCommand, serveCommand, stopCommand, infoCommand, workerCommand, tokenCommand, auditCommand, backupCommand, restoreCommand,
	versionCommand,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	a := &app{out: terminal.Open(os.Stdout), err: terminal.Open(os.Stderr), build: daemon.ThisBuild(version)}
	os.Exit(a.exitCode(rootCommand(a).ExecuteContextC(ctx)))
}

func rootCommand(a *app) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "errandry",
		Short: "Run scripts, coding agents and camera monitors beside a conversation",
		Long: `Errandry is an MCP server. A model dispatches work that runs beside the
conversation, and a person confirms whatever has effects.

Exit codes: 1 failed, 2 bad usage or input, 3 not approved, 4 not found,
5 daemon or server unavailable, 124 timed out, 130 cancelled.`,
		Example: `  errandry demo                  a tour, in a scratch home
  errandry install claude-code   add Errandry to a client
  errandry ui                    see and decide everything on one page`,
		Version: version, SilenceUsage: true, SilenceErrors: true,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
	}
	root.AddGroup(
		&cobra.Group{ID: workGroup, Title: "Tasks:"},
		&cobra.Group{ID: decideGroup, Title: "Decisions:"},
		&cobra.Group{ID: blocksGroup, Title: "Blocks, capabilities and executors:"},
		&cobra.Group{ID: setupGroup, Title: "Set-up:"},
		&cobra.Group{ID: serverGroup, Title: "Servers:"},
	)
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.StringVar(&a.workspace, "workspace", "", "the project's `folder` (default: the git root, else the current folder)")
	flags.StringVar(&a.server, "server", os.Getenv("ERRANDRY_SERVER"), "a team server's `URL`, with the token in $ERRANDRY_TOKEN")
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	return root
}

// exit is an error that only sets the exit code: all has been said.
type exit int

func (exit) Error() string { return "exit" }

var exitCodes = map[fault.Code]int{
	fault.InvalidInput: exitUsage, fault.InvalidConfig: exitUsage, fault.Ambiguous: exitUsage, fault.TooLarge: exitUsage,
	fault.Unauthorized: exitNotApproved, fault.Forbidden: exitNotApproved, fault.Declined: exitNotApproved,
	fault.NotFound: exitNotFound, fault.Timeout: exitTimeout,
	fault.Unavailable: exitUnavailable, daemon.NotRunning: exitUnavailable,
}

func (a *app) exitCode(cmd *cobra.Command, err error) int {
	if code, ok := errors.AsType[exit](err); ok || err == nil {
		return int(code)
	}
	if ctx := cmd.Context(); ctx != nil && ctx.Err() != nil {
		return exitCancelled
	}
	if !a.parsed {
		err = fault.New(fault.InvalidInput, "%w\nSee `%s --help`.", err, cmd.CommandPath())
	}
	failure := fault.From(err)
	if a.json {
		_ = a.print(map[string]any{"error": failure}, nil)
	}
	a.err.Line("%s %s", a.err.Paint(terminal.Red, "errandry:"), scrub.Text(failure.Message))
	return max(exitCodes[failure.Code], exitFailed)
}

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.print(map[string]string{"version": version}, func() { a.out.Line("errandry %s", version) })
		},
	}
}
