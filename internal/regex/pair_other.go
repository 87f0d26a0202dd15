//go:build !(amd64 || arm64) || purego

package regex

func skipBlocks(_, _ []byte, _, _ byte) int { return 0 }
