package registry

// stampOf has no time to offer that a program cannot set back, so files are read each time.
func stampOf(string) (stamp, bool) { return stamp{}, false }
