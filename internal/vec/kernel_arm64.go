//go:build !purego

package vec

// Every arm64 CPU has NEON.
func bestKernel() kernel { return neon }

func (kernel) scoreSIMD(out *batch, tables, codes *byte, groups, blocks, threshold int) {
	scoreNEON(&out.scores[0][0], &out.passed[0], tables, codes, groups, blocks, threshold)
}

//go:noescape
func dotSIMD(a, b *int8, n int) int32

//go:noescape
func scoreNEON(scores *uint16, passed *uint64, tables, codes *byte, groups, blocks, threshold int)
