//go:build !linux

package vectorindex

func preferHugePages([]byte) {}
