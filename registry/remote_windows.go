package registry

// A Windows share reports its changes like a local disk.
func isRemote(string) bool { return false }
