//go:build !purego

package regex

import "golang.org/x/sys/cpu"

//go:generate go run -C ../asmgen ./pair -out ../regex/pair_amd64.s -pkg regex

// skipBlocks returns a place that is not after the first pair; see indexPair.
func skipBlocks(xs, ys []byte, x, y byte) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return skipBlocksAVX2(xs, ys, x, y)
}

//go:noescape
func skipBlocksAVX2(xs, ys []byte, x, y byte) int
