package main

import (
	"bufio"
	"context"
	"database/sql"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	_ "modernc.org/sqlite" // registers the driver
)

const syncedSQLite = "?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// floorFront is the least that a durable acknowledgement can cost: a bare mcp-go
// server, one hop to another process, and one synced insert there.
func floorFront(args []string) {
	listener := check(net.Listen("unix", filepath.Join(args[0], "floor.sock")))
	if err := exec.Command(os.Args[0], "peer", "floor-store", args[0]).Start(); err != nil {
		log.Fatal(err)
	}
	conn := check(listener.Accept())
	replies := bufio.NewReader(conn)
	bare := server.NewMCPServer("floor", "1")
	bare.AddTool(mcp.NewTool("dispatch"), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		check(conn.Write(append(call.Params.RawArguments, '\n')))
		return mcp.NewToolResultText(check(replies.ReadString('\n'))), nil
	})
	_ = server.ServeStdio(bare)
}

func floorStore(args []string) {
	conn := check(net.Dial("unix", filepath.Join(args[0], "floor.sock")))
	db := check(sql.Open("sqlite", filepath.Join(args[0], "floor.db")+syncedSQLite))
	check(db.Exec(`CREATE TABLE calls (doc TEXT)`))
	insert := check(db.Prepare(`INSERT INTO calls VALUES (?)`))
	for calls := bufio.NewScanner(conn); calls.Scan(); {
		check(insert.Exec(calls.Text()))
		check(conn.Write([]byte(calls.Text() + "\n")))
	}
}
