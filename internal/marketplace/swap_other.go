//go:build !linux

package marketplace

func swap(stage, target string) error { return swapByRenames(stage, target) }
