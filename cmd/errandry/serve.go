package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"errandry/adapters"
	"errandry/internal/daemon"
	"errandry/internal/fault"
	"errandry/internal/proc"
	"errandry/internal/team"
	"errandry/internal/web"
)

type serveOptions struct {
	http       team.Options
	workspaces []string
	name       string
	drain      time.Duration
	onDemand   bool
	worker     bool
}

func serveCommand(a *app) *cobra.Command {
	options := &serveOptions{}
	cmd := options.command(a)
	cmd.Use, cmd.Short = "serve", "Run the daemon in the foreground, or a team's server"
	cmd.Long = "Clients start the daemon when they need it, so this is for a service manager or a\nteam. With --database it answers calls, and leaves running tasks to workers."
	cmd.Example = "  errandry serve --http 127.0.0.1:7420 --workspace ~/src/shop\n" +
		"  errandry serve --http 127.0.0.1:7420 --workspace ~/src/shop --database postgres://errandry@db/errandry"
	cmd.Flags().BoolVar(&options.onDemand, daemon.OnDemandFlag, false, "exit when idle or outdated")
	_ = cmd.Flags().MarkHidden(daemon.OnDemandFlag)
	return cmd
}

func workerCommand(a *app) *cobra.Command {
	cmd := (&serveOptions{worker: true}).command(a)
	cmd.Use, cmd.Short = "worker", "Run a team's tasks on this machine"
	cmd.Long = "A worker takes the tasks that its workspaces, runtimes, agents and cameras fit.\nWith --http it is a server too, which also gives it /healthz and /metrics."
	cmd.Example = "  errandry worker --database postgres://errandry@db/errandry --workspace shop=/srv/shop"
	return cmd
}

func (o *serveOptions) command(a *app) *cobra.Command {
	cmd := &cobra.Command{GroupID: serverGroup, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), o) }}
	flags := cmd.Flags()
	a.databaseFlag(flags)
	flags.StringArrayVar(&o.workspaces, "workspace", nil, "a `[NAME=]FOLDER` to serve; repeat it for more (default: this project)")
	flags.StringVar(&o.name, "name", "", "this machine's `name` in the team; sessions stay with it (default: derived)")
	flags.DurationVar(&o.drain, "drain", 30*time.Second, "on a team, how long running tasks may go on after a signal to stop")
	flags.StringVar(&o.http.Address, "http", "", "serve MCP, the page and metrics on this `HOST:PORT`")
	flags.StringArrayVar(&o.http.Hosts, "host", nil, "a DNS `name` that clients reach it by; repeat it for more")
	flags.StringVar(&o.http.CertFile, "tls-cert", "", "the certificate's PEM `file`")
	flags.StringVar(&o.http.KeyFile, "tls-key", "", "the private key's PEM `file`")
	flags.BoolVar(&o.http.BehindProxy, "behind-proxy", false, "allow plain HTTP off loopback, because a proxy ends TLS")
	flags.IntVar(&o.http.Rate, "rate", 1000, "requests a second for each token, with bursts of five times that")
	return cmd
}

func (a *app) serve(ctx context.Context, o *serveOptions) (err error) {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	proc.AdoptStrays()
	shared := a.database != ""
	if o.worker && !shared {
		return fault.New(fault.InvalidInput, "a worker needs --database; on one machine, the daemon runs the tasks itself")
	}
	places, err := a.served(o)
	if err != nil {
		return err
	}
	var listener net.Listener
	if o.http.Address != "" {
		if listener, err = o.http.Listen(); err != nil {
			return err
		}
	}
	// The lock guards the SQLite file. Processes of a team may share a home, and
	// then only the first answers on its socket.
	socket, err := daemon.Claim(ctx, home(), a.build, o.onDemand)
	if err == nil {
		defer func() { err = errors.Join(err, socket.Release()) }()
	} else if !shared || !fault.Is(err, fault.Conflict) {
		return err
	}

	db, err := a.openStore(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.close()) }()
	options := db.options()
	if shared {
		// Its heap is a few megabytes, which the default would collect all the time.
		debug.SetGCPercent(300)
		options.Machine, options.PlansOnly = cmp.Or(o.name, machineName(places)), !o.worker
	}
	svc, detach := wire(options)
	defer func() {
		detach()
		if !shared && listener == nil {
			o.drain = 0
		}
		draining, cancel := context.WithTimeout(context.Background(), o.drain)
		defer cancel()
		err = errors.Join(err, svc.Close(draining))
	}()
	for _, place := range places {
		if place, err = svc.Adopt(ctx, place); err != nil {
			return err
		}
		o.http.Workspaces = append(o.http.Workspaces, place.Name)
	}
	var server *team.Server
	if listener != nil {
		o.http.Page = web.Files(web.ByToken)
		server = team.New(svc, o.http)
		defer server.Close()
	}
	if err := svc.Start(); err != nil {
		return err
	}

	slog.Info("started", "version", version, "pid", os.Getpid(), "store", options.StoreName, "machine", options.Machine)
	defer slog.Info("stopping")
	if server != nil {
		go server.Serve(listener)
	}
	if socket != nil {
		socket.Serve(ctx, svc)
	} else {
		<-ctx.Done()
	}
	return nil
}

// served returns the workspaces that the flags name. A team's process needs one.
func (a *app) served(o *serveOptions) (places []adapters.Workspace, err error) {
	for _, text := range o.workspaces {
		place := adapters.Workspace{Dir: text}
		if name, dir, ok := strings.Cut(text, "="); ok && !strings.ContainsAny(name, `/\`) {
			place = adapters.Workspace{Name: name, Dir: dir}
		}
		if place.Dir, err = filepath.Abs(place.Dir); err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	if len(places) == 0 && (o.http.Address != "" || a.database != "") {
		places = append(places, adapters.Workspace{Dir: a.dir()})
	}
	return places, nil
}

// machineName stays the same from run to run, and differs between two processes
// on one host that do not share their files.
func machineName(places []adapters.Workspace) string {
	host, _ := os.Hostname()
	sum := sha256.Sum256([]byte(home() + "\n" + places[0].Dir))
	return fmt.Sprintf("%s-%x", host, sum[:3])
}
