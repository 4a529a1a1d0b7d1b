//go:build !linux

package web

import "net"

// checkPeer passes every peer: here the code and the token alone decide.
func checkPeer(net.Conn) error { return nil }
