package web

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"errandry/internal/fault"
	"errandry/internal/proc"
)

// The columns of the kernel's tables of TCP sockets.
const (
	nearColumn  = 1
	farColumn   = 2
	userColumn  = 7
	inodeColumn = 9
)

// checkPeer refuses other users and the processes of tasks. Both can read a link
// from a browser's command line, and a task can read the browser's storage. A
// peer that the kernel does not list, as a Windows browser under WSL, passes.
func checkPeer(conn net.Conn) error {
	near, far := tableAddress(conn.RemoteAddr()), tableAddress(conn.LocalAddr())
	// A program that has only IPv6 sockets reaches IPv4 through a mapped address.
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		sockets, _ := os.ReadFile(table)
		for line := range strings.Lines(string(sockets)) {
			row := strings.Fields(line)
			if len(row) <= inodeColumn || !strings.HasSuffix(row[nearColumn], near) || !strings.HasSuffix(row[farColumn], far) {
				continue
			}
			user, inode := row[userColumn], row[inodeColumn]
			switch {
			case user != "0" && user != strconv.Itoa(os.Getuid()):
				return fault.New(fault.Forbidden, "this page is another user's; run `errandry ui` for your own")
			case inode == "0" || proc.HoldsSocket(inode): // zero: it hung up before it could be traced
				return fault.New(fault.Forbidden, "a task's own processes cannot use the page")
			}
			return nil
		}
	}
	return nil
}

// tableAddress spells an IPv4 address as those tables do.
func tableAddress(address net.Addr) string {
	tcp := address.(*net.TCPAddr)
	return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(tcp.IP.To4()), tcp.Port)
}
