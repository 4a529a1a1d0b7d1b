//go:build !linux

package scripted

// Offline does nothing: only Linux can give a program a network of its own.
func Offline() {}
