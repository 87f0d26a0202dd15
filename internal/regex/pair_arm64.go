//go:build !purego

package regex

// skipBlocks returns a place that is not after the first pair; see indexPair.
//
//go:noescape
func skipBlocks(xs, ys []byte, x, y byte) int
