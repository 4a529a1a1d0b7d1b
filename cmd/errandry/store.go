package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"errandry/internal/api"
	"errandry/internal/daemon"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/service"
	"errandry/internal/store"
	"errandry/internal/store/postgres"
	"errandry/internal/store/sqlite"
)

// database is an open store of either kind.
type database struct {
	*store.DB
	queue store.Queue
	name  string
	close func() error
}

func (a *app) databaseFlag(flags *pflag.FlagSet) {
	flags.StringVar(&a.database, "database", "", "a team's PostgreSQL `URL`; PGPASSWORD and ~/.pgpass work (default: SQLite, in the home)")
}

func (a *app) openStore(ctx context.Context) (*database, error) {
	if a.database == "" {
		// A folder of its own, since the home is watched for config.yaml.
		dir := filepath.Join(home(), "state")
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		return openFile(ctx, filepath.Join(dir, "errandry.db"))
	}
	db, err := postgres.Open(ctx, a.database)
	if err != nil {
		return nil, err
	}
	return &database{db.DB, db, db.Name(), db.Close}, nil
}

func openFile(ctx context.Context, path string) (*database, error) {
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return &database{db.DB, db, path, db.Close}, nil
}

func (db *database) options() service.Options {
	return service.Options{
		Home: home(), UserHome: userHome(), Version: version, OwnEnv: environ.Current(),
		Store: db.DB, Queue: db.queue, StoreName: db.name,
	}
}

// administer runs a command against the database that --database names, with no
// server, and otherwise against the daemon or --server.
func (a *app) administer(run func(ctx context.Context, conn api.Conn, words []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, words []string) (err error) {
		ctx := cmd.Context()
		if a.database == "" {
			return run(ctx, a.outside(), words)
		}
		db, err := a.openStore(ctx)
		if err != nil {
			return err
		}
		svc := service.New(db.options())
		defer func() { err = errors.Join(err, svc.Close(ctx), db.close()) }()
		session, err := svc.Open(ctx, service.Local(service.TerminalChannel, ""))
		if err != nil {
			return err
		}
		return run(ctx, session, words)
	}
}

func auditCommand(a *app) *cobra.Command {
	var args api.AuditArgs
	cmd := &cobra.Command{
		Use: "audit", GroupID: serverGroup, Short: "Export who asked for and who decided what, as JSON lines", Args: cobra.NoArgs,
		Example: "  errandry audit > audit.jsonl\n  errandry audit --after 5120",
		RunE: a.administer(func(ctx context.Context, conn api.Conn, _ []string) error {
			for {
				lines, err := api.Audit.Call(ctx, conn, args)
				if err != nil || len(lines) == 0 {
					return err
				}
				for _, line := range lines {
					doc, _ := plainjson.Marshal(line)
					a.out.Line("%s", doc)
					args.After = line.Seq
				}
			}
		}),
	}
	a.databaseFlag(cmd.Flags())
	cmd.Flags().Int64Var(&args.After, "after", 0, "start after the line with this `seq`")
	return cmd
}

func backupCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup FILE", GroupID: serverGroup, Short: "Copy the store to a file, while it is in use", Args: cobra.ExactArgs(1),
		Example: "  errandry backup errandry.db",
		RunE: func(cmd *cobra.Command, words []string) error {
			file, err := os.OpenFile(words[0], os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return fault.New(fault.Conflict, "%w; a backup needs a new file", err)
			}
			if err = errors.Join(file.Close(), a.copyStore(cmd.Context(), words[0], true)); err != nil {
				_ = os.Remove(words[0])
			}
			return err
		},
	}
	a.databaseFlag(cmd.Flags())
	return cmd
}

func restoreCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE", GroupID: serverGroup, Short: "Fill an empty store from a backup, or move to PostgreSQL", Args: cobra.ExactArgs(1),
		Long:    "Tasks that were live in the file are ended in the copy, since the original may\nhave gone on to run them.",
		Example: "  errandry restore errandry.db\n  errandry restore errandry.db --database postgres://errandry@db/errandry",
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			if info, err := os.Stat(words[0]); err != nil || info.Size() == 0 {
				return fault.New(fault.NotFound, "%s is missing or empty; name a file that `errandry backup` wrote", words[0])
			}
			if a.database == "" {
				socket, err := daemon.Claim(cmd.Context(), home(), a.build, false)
				if err != nil {
					return err
				}
				defer socket.Release() //nolint:errcheck // the lock ends with this process anyway
			}
			return a.copyStore(cmd.Context(), words[0], false)
		},
	}
	a.databaseFlag(cmd.Flags())
	return cmd
}

func (a *app) copyStore(ctx context.Context, path string, toFile bool) (err error) {
	if a.server != "" {
		return fault.New(fault.InvalidInput, "backup and restore work on a database, not through a server; run them on the server, or pass --database")
	}
	from, err := openFile(ctx, path)
	if err != nil {
		return err
	}
	defer func(file *database) { err = errors.Join(err, file.close()) }(from)
	to, err := a.openStore(ctx)
	if err != nil {
		return err
	}
	defer func(db *database) { err = errors.Join(err, db.close()) }(to)
	if toFile {
		from, to = to, from
	}
	copied, err := to.CopyFrom(ctx, from.DB)
	if err != nil {
		return err
	}
	return a.print(map[string]any{"tasks": copied, "to": to.name}, func() { a.out.Line("Copied %d tasks from %s to %s.", copied, from.name, to.name) })
}
